"""A model's answers and the true labels, numbered by the same classes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from mistwood.arrays import Bools, Floats, Indices
from mistwood.cells.labels import Labels
from mistwood.errors import InputError
from mistwood.estimators.classifier import TableClassifier
from mistwood.experiments.evaluation.folds import Fold
from mistwood.parsing.frames.frame import as_frame
from mistwood.parsing.targets.read import read_labels


class Outcomes(NamedTuple):
    """What was true and what was answered, as class numbers.

    There is an entry for each tested row. A label that is a set has one for each of its classes,
    and they share the row's weight. `probabilities` is None for a model that gives none.
    """

    row: Indices  # (n_entries,)
    truth: Indices  # (n_entries,)
    weight: Floats  # (n_entries,)
    predicted: Indices  # (n_entries,)
    probabilities: Floats | None  # (n_entries, n_classes)


def seeded_clone(model: Any, seed: int) -> Any:
    """An unfitted copy, with `seed` for every `random_state` that was left open."""
    copy = clone(model)
    unset = [
        name
        for name, value in copy.get_params().items()
        if name.rpartition("__")[2] == "random_state" and value is None
    ]
    return copy.set_params(**dict.fromkeys(unset, seed))


def learnable(model: Any, y: Any) -> Any:
    """`y`, but with each set replaced by its heaviest class for a model that is not one of ours."""
    if any(isinstance(part, TableClassifier) for part in (model, *model.get_params().values())):
        return y
    labels = read_labels(y)
    return y if len(labels.row) == len(labels) else labels.classes[labels.codes]


def try_model(
    model: Any, X: Any, rows: Indices, labels: Labels, classes: Sequence[Any]
) -> Outcomes:
    """Ask a fitted model about `X`, which is `rows` of the table that `labels` describe.

    `classes` starts with those of `labels` and includes all of the model's.
    """
    tested = labels.take(rows)
    answer = tested.row
    proba = model.predict_proba(X) if hasattr(model, "predict_proba") else None
    predicted = _numbers(_predict(model, X, proba), classes)[answer]
    probabilities = None
    if proba is not None:
        probabilities = np.zeros((len(answer), len(classes)))
        probabilities[:, _numbers(model.classes_, classes)] = proba[answer]
    return Outcomes(rows[answer], tested.code, tested.share, predicted, probabilities)


def _predict(model: Any, X: Any, proba: Any) -> Any:
    """Our learners answer the most probable class, so they need no second pass over `X`."""
    if type(model).predict is TableClassifier.predict:
        return model.classes_[proba.argmax(axis=1)]
    return np.ravel(model.predict(X))


def pool(parts: Sequence[Outcomes]) -> Outcomes:
    """The outcomes of several folds as one."""
    fields: list[Any] = [
        None if field[0] is None else np.concatenate(field) for field in zip(*parts, strict=True)
    ]
    return Outcomes(*fields)


def _numbers(names: Any, classes: Sequence[Any]) -> Indices:
    distinct, inverse = np.unique(names, return_inverse=True)
    index = {label: at for at, label in enumerate(classes)}
    return np.array([index[label] for label in distinct.tolist()], np.int64)[inverse]


def mark_repeats(
    X: Any, names: Sequence[str] | None, plan: Sequence[Fold], parts: Sequence[Outcomes]
) -> Bools | None:
    """Mark the pooled outcomes whose row equals a training row in the columns `names`, or in all.

    Labels play no part: leaving out only the copies that agree would bias the remaining score.
    The answer is None if `X` is not a table, such as a list of documents.
    """
    try:
        frame = as_frame(X)
    except (InputError, TypeError):
        return None
    keys = (frame if names is None else frame[list(names)]).hash_rows().to_numpy()
    pairs = zip(plan, parts, strict=True)
    return np.concatenate([np.isin(keys[part.row], keys[fold.train]) for fold, part in pairs])
