"""How well a model does on rows that it has not seen."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted

from mistwood.arrays import Floats, Indices
from mistwood.cells.labels import Labels
from mistwood.errors import InputError, InputNotice, renumbering_rows
from mistwood.estimators.validation import read_weights
from mistwood.experiments.evaluation.folds import (
    Fold,
    check_lengths,
    forward_folds,
    make_folds,
    read_if_table,
    read_times,
    require_count,
    stream_batches,
    table_groups,
)
from mistwood.experiments.evaluation.outcomes import (
    Outcomes,
    learnable,
    mark_repeats,
    pool,
    seeded_clone,
    try_model,
)
from mistwood.experiments.evaluation.scorecard import Scorecard, score, with_repeats
from mistwood.experiments.flattening import table_reader
from mistwood.parsing.frames.frame import take_rows
from mistwood.parsing.inference.columns_file import with_found_words
from mistwood.parsing.read import learn_cells
from mistwood.parsing.targets.matching import among_known
from mistwood.parsing.targets.read import read_labels
from mistwood.progress import track

Weights = Floats | None


def evaluate(
    model: Any,
    X: Any,
    y: Any,
    *,
    folds: int = 5,
    repeats: int = 1,
    seed: int = 0,
    groups: Any = None,
    time: Any = None,
    batch_size: int | None = None,
    sample_weight: Any = None,
    fitted: bool = False,
    progress: bool = False,
) -> Scorecard:
    """Cross-validate a copy of any scikit-learn classifier, or score a fitted one on new rows.

    Where a label is a set such as `{a, b}`, a prediction earns the share that the label gives it.

    Parameters
    ----------
    folds, repeats
        Stratified folds, and how many times to draw them afresh.
    seed
        Draws the folds, and seeds a model whose `random_state` is None.
    groups
        A key for each row. Rows with the same key stay in one fold. By default, the group column
        that the model's `columns` declare, if any. Copies of a row stay in one fold too.
    time
        A column's name, or a number or date for each row. Each fold then tests one period after
        training on the earlier ones, and the first period is never tested.
    batch_size
        Use no folds: predict this many rows, learn them with `partial_fit`, and go on, in the
        order of `time` or else of the rows. The first batch is never tested.
    sample_weight
        A weight for each row, in training and in the scores.
    fitted
        Score `model` as it is, with no folds and no training.
    progress
        Show a bar on standard error when the folds take a while.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> evaluate(GaussianNB(), *load_iris(return_X_y=True)).accuracy > 0.9
    True
    """
    labels, y = read_labels(y), y if fitted else learnable(model, y)
    check_lengths(X, y=labels.codes, groups=groups, sample_weight=sample_weight)
    check_lengths(X, time=None if isinstance(time, str) else time)
    if time is not None and (fitted or repeats != 1):
        raise InputError("time gives one fixed set of folds, so it excludes repeats and fitted")
    if batch_size is not None and (fitted or repeats != 1 or groups is not None):
        raise InputError("batch_size makes one pass, so it excludes repeats, groups and fitted")
    weights = _read_weights(sample_weight)
    if fitted:
        return _score_fitted(model, X, labels, weights)
    require_count("repeats", repeats, least=1)
    require_count("seed", seed, least=0)
    reader = table_reader(model)
    columns = getattr(reader, "columns", None)
    table = read_if_table(X) if reader is None else learn_cells(X, columns)
    if reader is not None and table is not None:
        model = clone(model)
        table_reader(model).set_params(columns=with_found_words(columns, table[0]))
    if batch_size is not None:
        times = None if time is None else read_times(X, time, columns)
        with _warnings_once(drop_notices=reader is not None):
            copy = seeded_clone(model, seed)
            return _score_stream(copy, X, y, labels, weights, times, batch_size, progress)
    numbers, is_keyed = table_groups(X, labels, table, groups)
    if time is None:
        seeds = range(seed, seed + repeats)
        plan = [fold for each in seeds for fold in make_folds(labels.codes, folds, each, numbers)]
    else:
        plan = forward_folds(read_times(X, time, columns), folds, numbers)
    with _warnings_once(drop_notices=reader is not None):
        done = Parallel(return_as="generator")(
            delayed(_run_fold)(seeded_clone(model, seed), X, y, labels, weights, fold)
            for fold in plan
        )
        parts = list(track(done, len(plan), "Cross-validating", progress))
    method = _describe(folds, repeats, grouped=is_keyed, timed=time is not None)
    outcomes = _weigh(pool(parts), weights)
    card = score(outcomes, labels.classes.tolist(), method, _rare_classes(labels, folds), repeats)
    seen = mark_repeats(X, table[0].needed if table and reader is not None else None, plan, parts)
    return with_repeats(card, outcomes, seen)


def _read_weights(sample_weight: Any) -> Weights:
    if sample_weight is None:
        return None
    weights: Floats = read_weights(sample_weight, len(sample_weight))
    if not weights.any():
        raise InputError("every sample_weight is 0, so there is nothing to score")
    return weights


def _weigh(outcomes: Outcomes, weights: Weights) -> Outcomes:
    if weights is None:
        return outcomes
    return outcomes._replace(weight=outcomes.weight * weights[outcomes.row])


def _score_fitted(model: Any, X: Any, labels: Labels, weights: Weights) -> Scorecard:
    check_is_fitted(model)
    labels = among_known(labels, np.asarray(model.classes_), warn=True)
    classes = labels.classes.tolist()
    unknown = list(map(repr, classes[len(model.classes_) :]))
    notes = [f"Classes that the model never learnt: {', '.join(unknown)}."] if unknown else []
    with _warnings_once(drop_notices=False):
        outcomes = try_model(model, X, np.arange(len(labels.codes)), labels, classes)
    return score(_weigh(outcomes, weights), classes, "The model as fitted", notes)


def _score_stream(
    model: Any,
    X: Any,
    y: Any,
    labels: Labels,
    weights: Weights,
    times: Floats | None,
    batch_size: int,
    progress: bool,
) -> Scorecard:
    """Predict each batch but the first, and then learn it."""
    if not hasattr(model, "partial_fit"):
        hint = "; give it incremental=True" if hasattr(model, "incremental") else ""
        raise InputError(f"batch_size needs partial_fit, which {type(model).__name__} lacks{hint}")
    places = np.arange(len(labels.codes))
    counted = places if weights is None else places[weights > 0]
    order = places.astype(np.float64) if times is None else times
    steps = list(pairwise(stream_batches(order, counted, batch_size)))
    parts = []
    for past, coming in track(steps, len(steps), "Predicting, then learning", progress):
        options = _weight_options(model, weights, past)
        with renumbering_rows(past):
            batch = take_rows(X, past), take_rows(y, past)
            model.partial_fit(*batch, classes=labels.classes, **options)
        parts.append(_test_rows(model, X, labels, coming))
    by = "row" if times is None else "time"
    method = f"Predict-then-learn in {by} order, in batches of {batch_size:,}"
    return score(_weigh(pool(parts), weights), labels.classes.tolist(), method, [])


def _run_fold(model: Any, X: Any, y: Any, labels: Labels, weights: Weights, fold: Fold) -> Outcomes:
    options = _weight_options(model, weights, fold.train)
    with renumbering_rows(fold.train):
        model.fit(take_rows(X, fold.train), take_rows(y, fold.train), **options)
    return _test_rows(model, X, labels, fold.test)


def _test_rows(model: Any, X: Any, labels: Labels, rows: Indices) -> Outcomes:
    with renumbering_rows(rows):
        return try_model(model, take_rows(X, rows), rows, labels, labels.classes.tolist())


def _weight_options(model: Any, weights: Weights, rows: Indices) -> dict[str, Any]:
    return {} if weights is None else {_weight_parameter(model): weights[rows]}


def _weight_parameter(model: Any) -> str:
    if isinstance(model, Pipeline) and not get_config()["enable_metadata_routing"]:
        name, last = model.steps[-1]
        return f"{name}__{_weight_parameter(last)}"
    return "sample_weight"


@contextmanager
def _warnings_once(drop_notices: bool) -> Iterator[None]:
    """Hold warnings back, and then give each distinct one once."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("ignore" if drop_notices else "always", InputNotice)
        yield
    for warning in {str(warning.message): warning for warning in caught}.values():
        warnings.warn_explicit(warning.message, warning.category, warning.filename, warning.lineno)


def _rare_classes(labels: Labels, folds: int) -> list[str]:
    counts = np.bincount(labels.codes, minlength=len(labels.classes))
    pairs = zip(labels.classes.tolist(), counts, strict=True)
    rare = ", ".join(f"{label!r} ({count})" for label, count in pairs if count < folds)
    return [f"Classes with fewer rows than folds, so with rough scores: {rare}."] if rare else []


def _describe(folds: int, repeats: int, grouped: bool, timed: bool) -> str:
    kind = " ".join(["time-ordered"] * timed + ["grouped"] * grouped) or "stratified"
    times = f", repeated {repeats} times" if repeats > 1 else ""
    return f"{folds}-fold {kind} cross-validation{times}"
