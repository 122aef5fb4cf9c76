"""Follow drifting streams with 10 trees on one thread: predict 50 rows, then learn them."""

import argparse
import warnings
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import suites
from markdown_tables import print_table
from speed import timed

import mistwood
from mistwood.experiments.flattening import Flatten

STREAMS = (
    "electricity",
    *("sea-abrupt", "agrawal-abrupt", "agrawal-gradual", "hyperplane-gradual"),
    "agrawal-steady",
)
CONTENDERS = ("window", "no-window", "river")
TREES = 10
BATCH = 50
WARM_UP_ROWS = 500


class RiverForest:
    """River's adaptive random forest, given a batch at a time."""

    def __init__(self) -> None:
        from river.forest import ARFClassifier

        self.forest = ARFClassifier(n_models=TREES, seed=0)

    def partial_fit(self, X: list[dict], y: np.ndarray) -> None:
        for row, label in zip(X, y.tolist(), strict=True):
            self.forest.learn_one(row, label)

    def predict(self, X: list[dict]) -> np.ndarray:
        return np.array([self.forest.predict_one(row) for row in X])


def concepts(family: str) -> list[Any]:
    """Four concepts of a generator, in the order that they hold."""
    from river.datasets import synth

    if family == "sea":
        return [synth.SEA(variant=v, noise=0.1, seed=v) for v in (0, 3, 2, 1)]
    return [
        synth.Agrawal(classification_function=f, perturbation=0.05, seed=f) for f in (2, 4, 1, 6)
    ]


def drifting(sources: list[Any], n_rows: int, width: float) -> Iterator[tuple[dict, Any]]:
    """Each source holds for an equal stretch, and gives way to the next over `width` rows."""
    streams = [iter(source) for source in sources]
    blurred = np.arange(n_rows) + np.random.default_rng(0).uniform(-0.5, 0.5, n_rows) * width
    turns = np.clip(blurred * len(streams) // n_rows, 0, len(streams) - 1).astype(int)
    return (next(streams[turn]) for turn in turns)


def generate(name: str, n_rows: int) -> Iterator[tuple[dict, Any]]:
    from river.datasets import synth

    family, drift = name.split("-")
    if family == "hyperplane":
        return iter(synth.Hyperplane(seed=0, n_drift_features=5, mag_change=0.001))
    if drift == "steady":
        return iter(concepts(family)[0])
    return drifting(concepts(family), n_rows, n_rows / 10 if drift == "gradual" else 0)


def load_stream(data: Path, name: str, n_rows: int) -> suites.Table:
    """The first rows of a stream. Every contender gets the same numbers."""
    if name == "electricity":
        X, y = suites.load_table(data, name)
        return Flatten().fit_transform(X[:n_rows]), np.unique(y[:n_rows], return_inverse=True)[1]
    rows, labels = zip(*islice(generate(name, n_rows), n_rows), strict=True)
    return np.array([list(row.values()) for row in rows], float), np.array(labels, int)


def make_forest(contender: str, window: int) -> Any:
    if contender == "river":
        return RiverForest()
    return mistwood.FuzzyForestClassifier(
        n_estimators=TREES,
        incremental=True,
        window=window if contender == "window" else None,
        n_jobs=1,
        random_state=0,
    )


def follow(forest: Any, X: Any, y: np.ndarray) -> list[str]:
    """Accuracy after the first batch, and rows a second without and with predicting."""
    learning, _ = timed(forest.partial_fit, X[:BATCH], y[:BATCH])
    predicting, right = 0.0, 0
    for start in range(BATCH, len(y), BATCH):
        rows, labels = X[start : start + BATCH], y[start : start + BATCH]
        seconds, predicted = timed(forest.predict, rows)
        predicting += seconds
        right += np.sum(predicted == labels)
        learning += timed(forest.partial_fit, rows, labels)[0]
    rates = (len(y) / learning, len(y) / (learning + predicting))
    return [f"{right / (len(y) - BATCH):.2%}", *(f"{rate:,.0f}" for rate in rates)]


def measure(contender: str, stream: suites.Table, window: int) -> list[str]:
    X, y = stream
    if contender == "river":
        X = [dict(enumerate(row)) for row in X.tolist()]
    else:  # compile off the clock, with a window that overflows
        follow(make_forest(contender, WARM_UP_ROWS // 2), X[:WARM_UP_ROWS], y[:WARM_UP_ROWS])
    return follow(make_forest(contender, window), X, y)


def results(arguments: argparse.Namespace) -> Iterator[list[str]]:
    for name in arguments.streams:
        stream = load_stream(arguments.data, name, arguments.rows)
        usual = ("window", "no-window" if name.endswith("steady") else "river")
        for contender in arguments.contenders or usual:
            yield [f"{name}, {contender}", *measure(contender, stream, arguments.window)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="folder that holds large/")
    parser.add_argument("--streams", nargs="+", choices=STREAMS, default=STREAMS)
    parser.add_argument("--rows", type=int, default=10_000, help="rows of each stream")
    parser.add_argument("--window", type=int, default=2_000)
    parser.add_argument(
        "--contenders",
        nargs="+",
        choices=CONTENDERS,
        help="by default, window against river, or against no-window where nothing drifts",
    )
    arguments = parser.parse_args()
    if arguments.rows <= BATCH:
        parser.error(f"--rows must be above {BATCH}")
    warnings.simplefilter("ignore", mistwood.InputNotice)
    header = ("", "accuracy", "rows learnt/s", "rows predicted and learnt/s")
    print_table(f"Predict, then learn; a window of {arguments.window}", header, results(arguments))


if __name__ == "__main__":
    main()
