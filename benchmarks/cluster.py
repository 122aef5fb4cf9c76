"""Fits on a cluster of two one-thread worker processes, against local fits.

python benchmarks/cluster.py sorted --data FOLDER
python benchmarks/cluster.py speed
python benchmarks/cluster.py memory --trees 20
"""

import argparse
import resource
import tempfile
import time
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client
from suites import load_table

import mistwood.dask
from mistwood import FuzzyForestClassifier
from mistwood.dask.connection import local_cluster
from mistwood.dask.sizes import size_of

FILE_CELLS = 1_000_000


def forest(trees):
    return FuzzyForestClassifier(trees, random_state=0, n_jobs=2)


def generate(n_rows, n_columns, seed):
    """A curved boundary in four quantities, which more rows keep sharpening.

    Every column is a noisy reading of one of those four, or of one of four that do not matter.
    """
    random = np.random.default_rng(seed)
    hidden = random.normal(size=(n_rows, 8))
    X = hidden[:, np.arange(n_columns) % 8] + 0.02 * random.normal(size=(n_rows, n_columns))
    margin = hidden[:, 0] + hidden[:, 1] * hidden[:, 2] + np.sin(3 * hidden[:, 3])
    return pd.DataFrame(X).add_prefix("x").assign(y=(margin > 0).astype(int))


def write_files(folder, n_files, n_rows, n_columns):
    for at in range(n_files):
        table = generate(n_rows, n_columns, at + 1)
        table.to_parquet(f"{folder}/{at:05}.parquet", compression=None, use_dictionary=False)


def read_lean(files):
    """As pd.read_parquet, without its second copy of the table."""
    first = pd.read_parquet(files[0]).drop(columns="y")
    X, y = np.empty((len(files), *first.shape)), np.empty((len(files), len(first)), int)
    for at, table in enumerate(map(pd.read_parquet, files)):
        X[at], y[at] = table[first.columns], table.y
    table = pd.DataFrame(X.reshape(y.size, -1), columns=first.columns, copy=False)
    return table.assign(y=y.ravel())


def fit_here(table, trees):
    return forest(trees).fit(table.drop(columns="y"), table.y)


def percent(model, test):
    return f"{100 * model.score(test.drop(columns='y'), test.y):.2f}%"


def sorted_tables(options, client):
    for name in ("letter", "adult", "skin"):
        X, y = load_table(options.data, name)
        table = X.to_pandas().assign(y=y).sample(frac=1, random_state=0)
        test, train = table[: len(table) // 4], table[len(table) // 4 :].sort_values("y")
        frame = dd.from_pandas(train.reset_index(drop=True), npartitions=8)
        print(name, "local", percent(fit_here(train, options.trees), test), end="")
        for label, rows in (
            ("default", None),
            ("a quarter", len(train) // 4),
            ("a 16th", len(train) // 16),
        ):
            model = mistwood.dask.fit(forest(options.trees), frame, "y", shard_rows=rows)
            print(f", {label}", percent(model, test), end="")
        print(flush=True)


def speed(options, client):
    warm = generate(20_000, 20, 0)
    fit_here(warm, 20)
    mistwood.dask.fit(forest(40), dd.from_pandas(warm, npartitions=4), "y", shard_rows=2000)
    for n_columns in (8, 20, 50):
        with tempfile.TemporaryDirectory() as folder:
            write_files(folder, 10, 100_000, n_columns)
            began = time.perf_counter()
            fit_here(pd.read_parquet(folder), options.trees)
            between = time.perf_counter()
            mistwood.dask.fit(forest(options.trees), dd.read_parquet(folder), "y")
            local, spread = between - began, time.perf_counter() - between
        times = f"local {local:.1f} s, cluster {spread:.1f} s"
        print(f"{n_columns} columns: {times}, {spread / local:.2f}×")


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1000  # Linux counts kilobytes


def memory(options, client):
    n_columns, trees = options.columns, options.trees
    n_files, test = options.limit_mb * 10**6 // FILE_CELLS, generate(50_000, n_columns, 0)
    with tempfile.TemporaryDirectory() as folder:
        write_files(folder, n_files, FILE_CELLS // n_columns, n_columns)  # 8 bytes a cell: 2 × 4
        size = sum(path.stat().st_size for path in Path(folder).iterdir())
        frame, workers = dd.read_parquet(folder), set(client.nthreads())
        print(f"{len(frame):,} rows, {size / 1e9:.2f} GB in {frame.npartitions} parts", flush=True)
        began = time.perf_counter()
        model = mistwood.dask.fit(forest(trees), frame, "y")
        print(f"cluster {percent(model, test)}, {time.perf_counter() - began:.0f} s")
        print(f"model {size_of(model.model_) // 10**6} MB, client's peak {peak_megabytes()} MB")
        print("workers' peaks", *client.run(peak_megabytes).values(), flush=True)
        began = time.perf_counter()
        counts = mistwood.dask.predict(model, frame).value_counts().compute()
        print(f"predicted {counts.sum():,} rows, {time.perf_counter() - began:.0f} s")
        print("workers' peaks", *client.run(peak_megabytes).values())
        print("workers lost:", len(workers - set(client.nthreads())), flush=True)
        files = sorted(Path(folder).iterdir())
        for share in (16, 4, 1):
            model = fit_here(read_lean(files[: n_files // share]), trees)
            print(f"in memory, on 1/{share} of the rows", percent(model, test), flush=True)


def main():
    cases = {"sorted": sorted_tables, "speed": speed, "memory": memory}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", choices=cases)
    parser.add_argument("--data", type=Path, help="folder that holds uci/ and large/")
    parser.add_argument("--trees", type=int, default=100)
    parser.add_argument("--columns", type=int, default=200)
    parser.add_argument("--limit-mb", type=int, default=1000, help="of each worker")
    options = parser.parse_args()
    limit = options.limit_mb * 10**6 if options.case == "memory" else "auto"
    with local_cluster(2, memory_limit=limit) as cluster, Client(cluster) as client:
        cases[options.case](options, client)


if __name__ == "__main__":
    main()
