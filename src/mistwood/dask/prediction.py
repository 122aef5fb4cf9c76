"""Lazy predictions for a Dask frame, from any fitted mistwood estimator."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mistwood.arrays import Array
from mistwood.dask.parts import check_columns, errors_of, part_of
from mistwood.dask.sizes import check_worker_memory
from mistwood.dask.tasks import held
from mistwood.errors import InputError
from mistwood.model.predictor import Predictor

if TYPE_CHECKING:  # workers are spared the 50 MB of scikit-learn
    from mistwood.estimators.classifier import TableClassifier

Formatter = Callable[[Array, Array, Any], Any]  # from probabilities, classes and an index


def predict(estimator: "TableClassifier", frame: Any, *, origin: str | None = None) -> Any:
    """A lazy series of each row's class. Columns go by name, and `origin` is as in `fit`."""
    return _map(estimator, frame, origin, _as_classes)


def predict_proba(estimator: "TableClassifier", frame: Any, *, origin: str | None = None) -> Any:
    """A lazy frame with a column of probabilities for each class."""
    return _map(estimator, frame, origin, _as_probabilities)


def _as_classes(proba: Array, classes: Array, index: Any) -> Any:
    kind = "str" if isinstance(classes[0], str) else classes.dtype
    return pd.Series(classes[proba.argmax(axis=1)], index, kind, "prediction")


def _as_probabilities(proba: Array, classes: Array, index: Any) -> Any:
    return pd.DataFrame(proba, index, classes.tolist())


def _map(estimator: "TableClassifier", frame: Any, origin: str | None, formatter: Formatter) -> Any:
    from mistwood.estimators.classifier import TableClassifier

    if not isinstance(estimator, TableClassifier):
        raise InputError(f"{type(estimator).__name__} is not a mistwood estimator.")
    model = replace(estimator.current_model(), state=None)
    check_worker_memory(model)
    named = hasattr(estimator, "feature_names_in_")
    check_columns(frame, [*(model.schema.needed if named else ()), origin])
    if not named and len(frame.columns) - (origin is not None) != len(model.schema.names):
        raise InputError(
            f"The model takes {len(model.schema.names)} columns by position, since their names "
            "were not all text. Drop the others, such as the target."
        )
    meta = formatter(np.empty((0, len(model.classes))), model.classes, frame._meta.index)
    predictor = held(Predictor(model, estimator.unknown_levels, threads=1))
    return frame.map_partitions(_answer, predictor, named, origin, formatter, meta=meta)


def _answer(
    partition: Any,
    predictor: Predictor,
    named: bool,
    origin: str | None,
    formatter: Formatter,
    partition_info: Any = None,
) -> Any:
    model = predictor.model
    proba = np.empty((0, len(model.classes)))
    if len(partition):
        part = part_of(partition, partition_info["number"], None, None, origin)
        X = part.X.reindex(columns=list(model.schema.names)) if named else part.X
        with errors_of(part):
            proba = predictor.predict_proba(predictor.read(X))
    return formatter(proba, model.classes, partition.index)
