"""Which estimators read a table themselves, and what the others need before they can."""

from typing import Any

from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils import get_tags

from mistwood.experiments.flattening import Flatten


def table_reader(model: Any) -> Any:
    """The estimator of ours that is handed the table as it stands, if there is one."""
    return next((step for step in _entrances(model) if hasattr(step, "columns")), None)


def with_columns(model: Any, columns: Any) -> Any:
    """A copy of `model` that reads its table under `columns`, unless it has its own."""
    if columns is None or table_reader(model) is None:
        return model
    copy = clone(model)
    if (reader := table_reader(copy)).columns is None:
        reader.set_params(columns=columns)
    return copy


def preparation_for(model: Any) -> Any:
    """The transformer that gives `model` a table it can read, or None if it needs none."""
    picks_columns = any(isinstance(step, ColumnTransformer) for step in _entrances(model))
    if picks_columns or table_reader(model) is not None:
        return None
    if _takes_blanks(model):
        return Flatten()
    return make_pipeline(Flatten(), SimpleImputer(strategy="median", keep_empty_features=True))


def _entrances(model: Any) -> list[Any]:
    """`model` and, outermost first, the estimators inside it that get its input untouched."""
    if model is None:
        return []
    inner = model.steps[0][1] if isinstance(model, Pipeline) else getattr(model, "estimator", None)
    return [model, *_entrances(inner)]


def _takes_blanks(model: Any) -> bool:
    if isinstance(model, Pipeline):
        steps = [step for _, step in model.steps if step not in (None, "passthrough")]
        imputes = any(type(step).__name__.endswith("Imputer") for step in steps)
        return imputes or all(map(_takes_blanks, steps))
    if hasattr(model, "cv") and hasattr(model, "estimator"):  # a search hides its estimator's tags
        return _takes_blanks(model.estimator)
    return hasattr(model, "__sklearn_tags__") and bool(get_tags(model).input_tags.allow_nan)
