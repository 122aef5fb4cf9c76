"""Whole processes: the command line against a pandas and scikit-learn script."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import numpy as np
import polars as pl

MISTWOOD = ("-m", "mistwood.cli")
TRAIN = (*MISTWOOD, "train", "train.csv", "--target", "label", "-o", "model")
PREDICT = (*MISTWOOD, "predict", "model", "new.csv", "-o", "out.csv")
TRAIN_SCRIPT = """
import pickle, pandas as pd
from sklearn.ensemble import RandomForestClassifier
X = pd.read_csv("train.csv")
y = X.pop("label")
with open("pickle", "wb") as file:
    pickle.dump(RandomForestClassifier(n_jobs=2).fit(X, y), file)
"""
PREDICT_SCRIPT = """
import pickle, pandas as pd
with open("pickle", "rb") as file:
    forest = pickle.load(file)
pd.DataFrame(forest.predict_proba(pd.read_csv("new.csv"))).to_csv("out.csv")
"""


def seconds(folder: str, *arguments: str, **environment: str) -> float:
    began = time.perf_counter()
    # An installed package has its bytecode, even where the environment forbids writing any.
    bytecode = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(Path(folder, "bytecode"))}
    command, settings = [sys.executable, *arguments], os.environ | bytecode | environment
    done = subprocess.run(command, cwd=folder, env=settings, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    return time.perf_counter() - began


def median_ratio(above: Callable[[], float], below: Callable[[], float], repeats: int) -> float:
    """The ratio of the medians of two measurements that take turns."""
    aboves, belows = zip(*((above(), below()) for _ in range(repeats)), strict=True)
    return median(aboves) / median(belows)


def prepare(folder: str) -> None:
    """1,000 rows of ten numbers to train on, 100 to predict, and the script's pickle."""
    numbers = np.random.default_rng(0).normal(size=(1100, 10)).round(3)
    X, y = pl.DataFrame(numbers), np.where(numbers[:, :3].prod(axis=1) > 0, "yes", "no")
    X.with_columns(label=y).head(1000).write_csv(Path(folder, "train.csv"))
    X.tail(100).write_csv(Path(folder, "new.csv"))
    for script in (TRAIN_SCRIPT, "from mistwood import FuzzyForestClassifier, cli, read_table"):
        seconds(folder, "-c", script)


def predict_speed(repeats: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        prepare(folder)
        for command in (TRAIN, PREDICT):
            seconds(folder, *command)
        return median_ratio(
            lambda: seconds(folder, "-c", PREDICT_SCRIPT),
            lambda: seconds(folder, *PREDICT),
            repeats,
        )


def first_train_time(repeats: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        prepare(folder)
        return median_ratio(
            lambda: seconds(folder, *TRAIN, NUMBA_CACHE_DIR=tempfile.mkdtemp(dir=folder)),
            lambda: seconds(folder, "-c", PREDICT_SCRIPT),
            repeats,
        )


def help_time(repeats: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        return median_ratio(
            lambda: seconds(folder, *MISTWOOD, "--help"),
            lambda: seconds(folder, "-c", ""),
            5 * repeats,
        )
