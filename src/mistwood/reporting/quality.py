"""Scores and doubts, always from trees that did not learn the row they judge."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from mistwood.arrays import Array
from mistwood.cells.labels import Labels
from mistwood.errors import InputError
from mistwood.estimators.validation import read_weights
from mistwood.experiments.evaluation.evaluate import evaluate
from mistwood.experiments.evaluation.outcomes import Outcomes
from mistwood.experiments.evaluation.scorecard import Scorecard, score
from mistwood.insight.importance import rank_doubts, unseen_probabilities
from mistwood.parsing.targets.matching import among_known
from mistwood.parsing.targets.read import read_labels

_REFITTED = (
    "The model may have learnt these rows, so it was not scored on them. Its settings were fitted "
    "afresh to this table, and each row was judged by trees that did not learn it."
)
_NEW = (
    "These rows were declared new, so the model was scored as it is. "
    "If it learnt any of them, the scores are too high."
)


class Quality(NamedTuple):
    """`basis` tells the reader where the scores come from."""

    card: Scorecard
    basis: str
    doubts: pl.DataFrame | None


def score_quality(
    model: Any, X: Any, y: Any, weights: Any, *, new_rows: bool, doubts: bool
) -> Quality:
    """Score the model itself on new rows, and otherwise refitted copies of it."""
    labels, proba = read_labels(y), None
    if new_rows:
        card = evaluate(model, X, y, sample_weight=weights, fitted=True)
        labels = among_known(labels, model.classes_)
        unlearnt = len(labels.classes) - len(model.classes_)
        proba = np.pad(model.predict_proba(X), ((0, 0), (0, unlearnt))) if doubts else None
    elif weights is not None or model.schema_.group is not None:
        card = evaluate(model, X, y, sample_weight=weights)
        weights = read_weights(weights, len(labels))
        proba = unseen_probabilities(model, X, y, weights) if doubts else None
    else:
        proba = unseen_probabilities(model, X, y)
        method = "Out-of-bag vote" if hasattr(model, "oob_score") else "Cross-validation"
        card = _score_probabilities(proba, labels, method)
    ranked = rank_doubts(labels, proba) if doubts and proba is not None else None
    return Quality(card, _NEW if new_rows else _REFITTED, ranked)


def _score_probabilities(proba: Array, labels: Labels, method: str) -> Scorecard:
    voted = ~np.isnan(proba[labels.row, 0])
    if not voted.any():
        raise InputError("every tree learnt every row, so none can be judged out of bag")
    rows = labels.row[voted]
    answers = proba[rows]
    outcomes = Outcomes(rows, labels.code[voted], labels.share[voted], answers.argmax(1), answers)
    return score(outcomes, labels.classes.tolist(), method, [])
