"""How the processor time of `fit` grows with ten times the rows, columns, classes or levels."""

import argparse
import time
import warnings

import numpy as np
import polars as pl
import suites
from markdown_tables import print_table

import mistwood
from mistwood.estimators.registry import KINDS, estimator_class


def generate(rows: int, columns: int, classes: int, levels: int) -> suites.Table:
    """Half numbers and half categories. The class follows two of each, and some noise."""
    random = np.random.default_rng(0)
    values = random.random((rows, columns))
    score = values[:, :4].sum(axis=1) + random.normal(0, 0.2, rows)
    X = pl.DataFrame(values).with_columns(
        ("level " + (pl.nth(at) * levels).cast(pl.Int32).cast(pl.String)).alias(f"column_{at}")
        for at in range(0, columns, 2)
    )
    return X, score.argsort().argsort() * classes // rows


def fit_seconds(kind: str, table: suites.Table, trees: int, repeats: int) -> float:
    model, times = estimator_class(kind)(), []
    params = {"n_estimators": trees, "n_jobs": 1, "random_state": 0}
    model.set_params(**{name: params[name] for name in params.keys() & model.get_params().keys()})
    for _ in range(repeats):
        began = time.process_time()
        model.fit(*table)
        times.append(time.process_time() - began)
    return min(times)  # The least leaves out compilation.


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    parser.add_argument("--rows", type=int, default=2000, help="of the smallest table")
    parser.add_argument("--trees", type=int, default=20)
    parser.add_argument("--repeats", type=int, default=2, help="runs to take the least of")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", mistwood.InputNotice)
    base = {"rows": arguments.rows, "columns": 10, "classes": 3, "levels": 4}
    tables = [generate(**base), *(generate(**base | {size: 10 * base[size]}) for size in base)]
    rows = []
    for kind in arguments.kinds:
        first, *grown = (fit_seconds(kind, t, arguments.trees, arguments.repeats) for t in tables)
        rows.append([kind, f"{first:.3f}", *(f"{seconds / first:.1f}×" for seconds in grown)])
    sizes = ", ".join(f"{count:,} {size}" for size, count in base.items())
    title = f"`fit` on {sizes}, with {arguments.trees} trees in a forest"
    print_table(title, ["learner", "seconds", *(f"10× {size}" for size in base)], rows)


if __name__ == "__main__":
    main()
