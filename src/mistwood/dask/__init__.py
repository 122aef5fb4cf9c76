"""Training and predicting on a Dask cluster. Nothing else in mistwood imports Dask."""

from importlib.util import find_spec

if not all(map(find_spec, ("dask", "distributed", "pandas", "pyarrow"))):
    raise ModuleNotFoundError("A cluster needs Dask: install mistwood with [dask]", name="dask")

from mistwood.dask.fitting import fit
from mistwood.dask.prediction import predict, predict_proba

__all__ = ["fit", "predict", "predict_proba"]
