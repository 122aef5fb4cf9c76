"""Grow a forest from a third of its training rows in batches of 1%, and compare with a refit."""

import argparse
import warnings
from itertools import pairwise, product
from statistics import mean
from typing import Any

import numpy as np
import racers
import suites
from markdown_tables import print_table
from racers import OURS, PUBLISHED, WARM_UP_ROWS, Split
from speed import timed

import mistwood

TABLES = ("letter", "covertype-slice", "adult")
CASES = ("plain", "missing", "sorted", "small-start", "late-class")
HEADER = ("", "update, s", "refit, s", "ratio", "updated", "refitted", "gap, points")
BATCH_SHARE = 0.01
MISSING_SHARE = 0.3
LATE_SHARE = 0.02
SMALL_START = 20


def arrange(table: suites.Table, case: str) -> Split:
    """The training rows in the order that they arrive, and the rows to score."""
    X, y = table
    if case == "missing":
        X = mistwood.degrade(X, missing=MISSING_SHARE)
    split = racers.split_for(OURS, (X, y))
    if case == "sorted":
        return train_on(split, np.argsort(split.train_labels, kind="stable"))
    return with_late_class(split) if case == "late-class" else split


def train_on(split: Split, rows: np.ndarray) -> Split:
    return split._replace(train=split.train[rows], train_labels=split.train_labels[rows])


def with_late_class(split: Split) -> Split:
    """Drop a class from all but the last rows, and test only on it, so that accuracy is recall."""
    labels = split.train_labels
    counts = np.bincount(labels)
    late = np.argsort(counts, kind="stable")[(len(counts) - 1) // 2]  # of middling size
    start = len(labels) - int(LATE_SHARE * (len(labels) - counts[late]))
    rows = np.flatnonzero((labels != late) | (np.arange(len(labels)) >= start))
    test = np.flatnonzero(split.test_labels == late)
    return train_on(split, rows)._replace(
        test=split.test[test], test_labels=split.test_labels[test]
    )


def grow(learner: str, split: Split, first: int, step: int) -> tuple[float, Any]:
    """The mean seconds of an update after the first batch, and the forest at the end."""
    X, y = split.train, split.train_labels
    forest = racers.make_forest(learner).set_params(incremental=True)
    forest.partial_fit(X[:first], y[:first])
    batches = pairwise([*range(first, len(y), step), len(y)])
    return mean(timed(forest.partial_fit, X[a:b], y[a:b])[0] for a, b in batches), forest


def warm_up(learner: str, split: Split) -> None:
    few = train_on(split, np.random.default_rng(0).permutation(len(split.train))[:WARM_UP_ROWS])
    grow(learner, few, WARM_UP_ROWS // 2, WARM_UP_ROWS // 10)
    racers.make_forest(learner).fit(few.train, few.train_labels)


def measure(learner: str, split: Split, case: str) -> list[str]:
    n_rows = len(split.train_labels)
    first = SMALL_START if case == "small-start" else n_rows // 3
    warm_up(learner, split)
    update, grown = grow(learner, split, first, max(1, round(BATCH_SHARE * n_rows)))
    refit, fresh = timed(racers.make_forest(learner).fit, split.train, split.train_labels)
    ours, theirs = (np.mean(f.predict(split.test) == split.test_labels) for f in (grown, fresh))
    times = [f"{update:.3f}", f"{refit:.2f}", f"{refit / update:.1f}×"]
    return [*times, f"{ours:.2%}", f"{theirs:.2%}", f"{100 * (ours - theirs):+.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    suites.add_arguments(parser)
    parser.add_argument("--learners", nargs="+", choices=(OURS, PUBLISHED), default=[OURS])
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", mistwood.InputNotice)
    tables = {name: suites.load_table(arguments.data, name) for name in arguments.tables or TABLES}
    rows = (
        [f"{name}, {learner}, {case}", *measure(learner, arrange(tables[name], case), case)]
        for learner, case, name in product(arguments.learners, arguments.cases, tables)
    )
    print_table("Updates against a refit: accuracy, or the late class's recall", HEADER, rows)


if __name__ == "__main__":
    main()
