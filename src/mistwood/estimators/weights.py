"""Checks on `sample_weight` and `class_weight`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mistwood.errors import InputError
from mistwood.trees.jit import Array

NO_WEIGHT = "Every sample weight is zero, so there is nothing to learn from."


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


def check_class_weight(class_weight: Any, classes: list[Any]) -> None:
    """A fold may lack a class, so an unknown one is a mistake only if another has no weight."""
    if isinstance(class_weight, Mapping):
        strangers = [label for label in class_weight if label not in classes]
        if strangers and any(label not in class_weight for label in classes):
            raise InputError(f"class_weight names {strangers[0]!r}, but the classes are {classes}.")
