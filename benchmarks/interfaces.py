"""Every speed and memory target in one table, through Python and the command line."""

import argparse
import sys
import timeit
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from statistics import geometric_mean
from typing import Any

import memory
import numpy as np
import polars as pl
import processes
import racers
import speed
import suites
from markdown_tables import print_table
from processes import median_ratio
from racers import OURS
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder
from threadpoolctl import threadpool_limits

import mistwood

Rows = Iterator[tuple[str, str, str, str]]  # work, measured, must reach, goal


def race_suite(arguments: argparse.Namespace, suite: str, peer: str) -> pl.DataFrame:
    known = suites.table_names(arguments.data, suite)
    only = [name for name in arguments.tables or () if name in known]
    runs = [
        {"table": name, **result}
        for name, table in suites.load_suite(arguments.data, suite, only)
        for result in speed.race(table, [OURS, peer], arguments.repeats)
    ]
    return pl.DataFrame(runs).group_by("table", "contender", maintain_order=True).median()


def speed_ups(medians: pl.DataFrame, call: str) -> str:
    wide = speed.by_table(medians, call)
    ratios = wide.to_series(2) / wide[OURS]
    worst = wide["table"][ratios.arg_min()]
    return f"{geometric_mean(ratios):.2f}×, least {ratios.min():.2f}× ({worst})"


def accuracies(medians: pl.DataFrame) -> str:
    ours, theirs = speed.by_table(medians, "accuracy").drop("table").mean().row(0)
    return f"accuracy {ours:.1%} against {theirs:.1%}"


def large(arguments: argparse.Namespace) -> Rows:
    medians = race_suite(arguments, "large", "onedal")
    fit = f"{speed_ups(medians, 'fit')}; {accuracies(medians)}"
    yield "`fit`, large suite", fit, "2.5× oneDAL, no table under 1.2×", "4×"
    yield "`predict_proba`, large suite", speed_ups(medians, "predict_proba"), "1× oneDAL", "2×"
    yield "`predict`, large suite", speed_ups(medians, "predict"), "1.5× oneDAL", "3×"


def small(arguments: argparse.Namespace) -> Rows:
    medians = race_suite(arguments, "small", "scikit-learn")
    fit = f"{speed_ups(medians, 'fit')}; {accuracies(medians)}"
    yield "`fit`, small suite", fit, "5× scikit-learn", "10×"


def one_row_speed(peer: Any, X: Any, y: np.ndarray, repeats: int, **ours: Any) -> str:
    def timer(model: Any) -> Callable[[], float]:
        call = partial(model.fit(X, y).predict_proba, X[:1])
        call()
        return lambda: float(np.median(timeit.repeat(call, number=1, repeat=50)))

    forest = racers.make_forest(OURS).set_params(**ours)
    return f"{median_ratio(timer(peer), timer(forest), repeats):.1f}×"


def one_row(arguments: argparse.Namespace) -> Rows:
    X, y = make_classification(2000, 20, n_informative=10, random_state=0)
    measured = one_row_speed(racers.make_forest("onedal"), X, y, arguments.repeats)
    yield "`predict_proba` on one NumPy row", measured, "10× oneDAL", "30×"


def one_text_row(arguments: argparse.Namespace) -> Rows:
    X, y = suites.load_table(arguments.data, "credit-g")
    texts = [column.name for column in X if not column.dtype.is_numeric()]
    encoder = make_column_transformer((OrdinalEncoder(), texts), non_numeric="passthrough")
    peer = make_pipeline(encoder, racers.make_forest("scikit-learn"))
    frame = X.cast(dict.fromkeys(texts, pl.String)).to_pandas()
    columns = dict.fromkeys(texts, "categorical")  # Some levels look like limits.
    measured = one_row_speed(peer, frame, y, arguments.repeats, columns=columns)
    yield "The same on a pandas row with text", measured, "10× a scikit-learn pipeline", "30×"


def threads(arguments: argparse.Namespace) -> Rows:
    X, y = make_classification(30_000, 30, n_informative=15, random_state=0)

    def fit(n_jobs: int, rows: int | None = None) -> float:
        forest = racers.make_forest(OURS).set_params(n_jobs=n_jobs)
        return speed.timed(forest.fit, X[:rows], y[:rows])[0]

    fit(2, racers.WARM_UP_ROWS)
    ratio = median_ratio(partial(fit, 1), partial(fit, 2), arguments.repeats)
    yield "Two threads against one, `fit` on 30,000 × 30", f"{ratio:.2f}×", "1.8×", ""


def predict_command(arguments: argparse.Namespace) -> Rows:
    measured = f"{processes.predict_speed(arguments.repeats):.2f}×"
    yield "`mistwood predict`, 100 rows", measured, "1× a pandas and scikit-learn script", "2×"


def first_train(arguments: argparse.Namespace) -> Rows:
    measured = f"{processes.first_train_time(arguments.repeats):.1f}×"
    yield "The first `train`, compiling", measured, "at most 15× that script's time", "at most 5×"


def help_command(arguments: argparse.Namespace) -> Rows:
    measured = f"{processes.help_time(arguments.repeats):.1f}×"
    yield "`mistwood --help`", measured, "at most 10× an empty Python start", ""


def peak_memory(arguments: argparse.Namespace) -> Rows:
    n_rows, trees = arguments.memory_rows, arguments.memory_trees
    table = make_classification(n_rows * 4 // 3, 30, n_informative=15, random_state=0)
    memory.measure_apart(OURS, suites.cap(table, 1000), trees)  # compiles
    ours, theirs = (memory.measure_apart(name, table, trees)[0] for name in (OURS, "scikit-learn"))
    work = f"Peak memory of `fit` on {n_rows:,} × 30, {trees} trees each"
    measured = f"{ours / theirs:.2f} ({ours:.0f} against {theirs:.0f} MiB)"
    yield work, measured, "at most 0.5 of scikit-learn's", "0.25"


ROWS = {
    "large": large,
    "small": small,
    "one-row": one_row,
    "text-row": one_text_row,
    "threads": threads,
    "predict": predict_command,
    "first-train": first_train,
    "help": help_command,
    "memory": peak_memory,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    suites.add_arguments(parser)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--skip", nargs="+", choices=ROWS, default=[], help="rows to leave out")
    parser.add_argument("--repeats", type=int, default=3, help="runs to take the median of")
    parser.add_argument("--memory-rows", type=int, default=1_000_000)
    parser.add_argument("--memory-trees", type=int, default=10, help="100 take scikit-learn long")
    arguments = parser.parse_args()
    speed.check_arguments(parser, arguments)
    warnings.simplefilter("ignore", mistwood.InputNotice)
    rows = []
    with threadpool_limits(racers.THREADS):
        for name in arguments.rows:
            for row in () if name in arguments.skip else ROWS[name](arguments):
                print(*row[:2], sep=": ", file=sys.stderr)
                rows.append(row)
    print_table("Speed and memory", ["Work", "Measured", "Must reach", "Goal"], rows)


if __name__ == "__main__":
    main()
