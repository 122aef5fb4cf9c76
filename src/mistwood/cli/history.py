"""How a model did on batches before it learnt them."""

import warnings
from typing import Any

import mistwood
from mistwood.cli.target import Labelled
from mistwood.errors import InputError, InputNotice

_BATCHES_SHOWN = 6


def recent_batches(model: Any) -> list[dict[str, Any]]:
    """The end of the model's history, oldest first. Only the fuzzy forests keep one."""
    if not hasattr(model, "history_"):
        return []
    return list(model.history_.tail(_BATCHES_SHOWN).fill_nan(None).to_dicts())


def score_and_learn(model: Any, rows: Labelled) -> float | None:
    """Learn `rows`, and return the accuracy on them beforehand, if they could be predicted."""
    accuracy = None if hasattr(model, "history_") else _accuracy(model, rows)
    model.partial_fit(rows.X, rows.y, sample_weight=rows.table.weights, score=True)
    history = recent_batches(model)
    return history[-1]["accuracy"] if history else accuracy


def _accuracy(model: Any, rows: Labelled) -> float | None:
    """A model may learn cells that it refuses to predict, and learning reports what is amiss."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", InputNotice)
        try:
            weights = rows.table.weights
            card = mistwood.evaluate(model, rows.X, rows.y, sample_weight=weights, fitted=True)
        except InputError:
            return None
    return card.accuracy
