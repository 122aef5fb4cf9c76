"""`compare`: several models on the same tables, folds and damage. Here is what callers pass it."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Condition(NamedTuple):
    """Arguments for `degrade`. Scores always go by the true labels."""

    damage: Mapping[str, float]
    test_rows_only: bool = False
    train_rows_only: bool = False


class Contender(NamedTuple):
    """A classifier, and the transformer that gives it a table it can read, if it needs one.

    They are kept apart so that a fold is prepared once for all who share a `preparation`, and so
    that two preparations that happen to give the same arrays share one cached fit.
    """

    model: Any
    preparation: Any = None


CONDITIONS = {
    "clean": Condition({}),
    "missing": Condition({"missing": 0.3}),
    "missing-later": Condition({"missing": 0.3}, test_rows_only=True),
    "intervals": Condition({"intervals": 0.5}),
    "error-bars": Condition({"error_bars": 1.0}),
    "limits": Condition({"limits": 1.0}),
    "wrong-labels": Condition({"wrong_labels": 0.2}),
}
