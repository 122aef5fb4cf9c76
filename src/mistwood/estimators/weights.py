"""`sample_weight` and `class_weight` as one weight per row."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mistwood.cells.labels import Labels
from mistwood.errors import InputError
from mistwood.trees.jit import Array


def read_weights(sample_weight: Any, n_rows: int) -> Array:
    if sample_weight is None:
        return np.ones(n_rows)
    weights = np.array(np.asarray(sample_weight), np.float64)
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise InputError(f"sample_weight has the shape {weights.shape}, for {n_rows} rows.")
    bad = np.flatnonzero(~np.isfinite(weights) | (weights < 0))
    if len(bad):
        raise InputError(
            f"sample_weight must be finite, from 0 up; row {bad[0] + 1} has {weights[bad[0]]}."
        )
    return weights


def weigh_classes(weights: Array, labels: Labels, class_weight: Any) -> Array:
    """A row with a set of classes gets the mean of their weights, by its shares."""
    if class_weight is None:
        return weights
    if isinstance(class_weight, Mapping):
        factors = _declared(class_weight, labels.classes.tolist())
    else:
        totals = np.bincount(labels.code, weights[labels.row] * labels.share, len(labels.classes))
        factors = np.divide(totals.mean(), totals, out=np.zeros_like(totals), where=totals > 0)
    return weights * np.bincount(labels.row, factors[labels.code] * labels.share)


def _declared(class_weight: Mapping[Any, float], classes: list[Any]) -> Array:
    strangers = [label for label in class_weight if label not in classes]
    # A fold may lack a class, so a stranger is a mistake only if some class then has no weight.
    if strangers and any(label not in class_weight for label in classes):
        raise InputError(f"class_weight names {strangers[0]!r}, but the classes are {classes}.")
    return np.array([class_weight.get(label, 1) for label in classes], np.float64)
