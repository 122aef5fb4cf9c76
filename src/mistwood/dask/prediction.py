"""Lazy predictions for a Dask frame, from any fitted mistwood estimator."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mistwood.cells.reading import read_cells
from mistwood.dask.parts import check_columns, errors_of, part_of
from mistwood.dask.sizes import check_room
from mistwood.dask.tasks import held
from mistwood.errors import InputError
from mistwood.learners.model import Model
from mistwood.trees.jit import Array

if TYPE_CHECKING:  # workers are spared the 50 MB of scikit-learn
    from mistwood.estimators.base import TableClassifier

Layout = Callable[[Array, Array, Any], Any]  # from probabilities, classes and an index


def predict(estimator: "TableClassifier", frame: Any, *, origin: str | None = None) -> Any:
    """A lazy series of each row's class. Columns go by name, and `origin` is as in `fit`."""
    return _map(estimator, frame, origin, _as_classes)


def predict_proba(estimator: "TableClassifier", frame: Any, *, origin: str | None = None) -> Any:
    """A lazy frame with a column of probabilities for each class."""
    return _map(estimator, frame, origin, _as_probabilities)


def _as_classes(chances: Array, classes: Array, index: Any) -> Any:
    kind = "str" if isinstance(classes[0], str) else classes.dtype
    return pd.Series(classes[chances.argmax(axis=1)], index, kind, "prediction")


def _as_probabilities(chances: Array, classes: Array, index: Any) -> Any:
    return pd.DataFrame(chances, index, classes.tolist())


def _map(estimator: "TableClassifier", frame: Any, origin: str | None, layout: Layout) -> Any:
    from mistwood.estimators.base import TableClassifier

    if not isinstance(estimator, TableClassifier):
        raise InputError(f"{type(estimator).__name__} is not a mistwood estimator.")
    model = replace(estimator.current_model(), memory=None)
    check_room(model)
    named = hasattr(estimator, "feature_names_in_")
    check_columns(frame, [*(model.schema.needed if named else ()), origin])
    if not named and len(frame.columns) - (origin is not None) != len(model.schema.names):
        raise InputError(
            f"The model takes {len(model.schema.names)} columns by position, since their names "
            "were not all text. Drop the others, such as the target."
        )
    meta = layout(np.empty((0, len(model.classes))), model.classes, frame._meta.index)
    options = named, estimator.unknown_levels, origin, layout
    return frame.map_partitions(_answer, held(model), *options, meta=meta)


def _answer(
    partition: Any,
    model: Model,
    named: bool,
    unknown_levels: str,
    origin: str | None,
    layout: Layout,
    partition_info: Any = None,
) -> Any:
    chances = np.empty((0, len(model.classes)))
    if len(partition):
        part = part_of(partition, partition_info["number"], None, None, origin)
        X = part.X.reindex(columns=list(model.schema.names)) if named else part.X
        with errors_of(part):
            chances = model.probabilities(read_cells(X, model.schema, unknown_levels))
    return layout(chances, model.classes, partition.index)
