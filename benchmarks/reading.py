"""Time from a CSV file to cells ready to train, against `polars.read_csv` on the same file."""

import argparse
import multiprocessing
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl

from mistwood import read_table
from mistwood.parsing.read import learn_cells

COLUMNS = 10
TARGETS = {"plain": 1.5, "notation": 10}


def write_table(path, kind, rows):
    random = np.random.default_rng(0)
    frame = pl.DataFrame(random.uniform(1, 100, (rows, COLUMNS)).round(4))
    if kind == "notation":
        frame = frame.select(notation(name, at) for at, name in enumerate(frame.columns))
    frame.with_columns(label=pl.Series(["no", "yes"])[random.integers(2, size=rows)]).write_csv(
        path
    )


def notation(name, shift):
    """Five forms in turn down the column."""
    low, high = pl.col(name), (pl.col(name) + 1).round(4)
    forms = [
        pl.format("[{}, {}]", low, high),
        pl.format("<{}", low),
        pl.format("{} ± 0.3", low),
        pl.format("{}-{}", low, high),
        pl.format("~{}", low),
    ]
    turn = (pl.int_range(pl.len()) + shift) % len(forms)
    return pl.coalesce(pl.when(turn == at).then(form) for at, form in enumerate(forms)).alias(name)


def ready_to_train(path):
    return learn_cells(read_table(path).drop("label"))


def seconds(work, path):
    start = time.perf_counter()
    work(path)
    return time.perf_counter() - start


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def measure(path, warm_up, repeats):
    """The best times of mistwood and polars, and the memory that reading added."""
    ready_to_train(warm_up)
    before = peak_megabytes()
    times = [(seconds(ready_to_train, path), seconds(pl.read_csv, path)) for _ in range(repeats)]
    return *np.min(times, axis=0), peak_megabytes() - before


def in_new_process(work, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def report(kind, sizes, repeats, folder):
    path, warm_up = folder / "table.csv", folder / "small.csv"
    write_table(warm_up, kind, 1000)
    for rows in sizes:
        in_new_process(write_table, path, kind, rows)
        ours, theirs, memory = in_new_process(measure, path, warm_up, repeats)
        print(
            f"{kind}, {rows:,} rows: {ours:.3f} s, {memory:.0f} MB; polars {theirs:.3f} s; "
            f"ratio {ours / theirs:.2f} (target {TARGETS[kind]} at a million rows)"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kinds", nargs="+", choices=TARGETS, default=list(TARGETS))
    parser.add_argument("--rows", nargs="+", type=int, default=[100_000, 1_000_000])
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for kind in options.kinds:
            report(kind, options.rows, options.repeats, Path(folder))


if __name__ == "__main__":
    main()
