"""Generated tables that several test files use."""

import os
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from mistwood import read_table
from mistwood.trees import layout


def lab_table(n_rows, seed=0, n_classes=2):
    """Every kind of cell. The label follows lead, ph and site; `noise` is unrelated."""
    rng = np.random.default_rng(seed)
    lead, ph = rng.uniform(0, 10, n_rows).round(2), rng.uniform(4, 10, n_rows).round(2)
    site = rng.choice(["lake", "river", "tap", "well"], n_rows)
    risk = lead + 1.5 * ph + 4 * np.isin(site, ["river", "well"])
    grades = np.searchsorted(np.quantile(risk, np.arange(1, n_classes) / n_classes), risk)

    def spell(value):
        low, high = round(value - 0.5, 2), round(value + 0.7, 2)
        forms = [None, f"[{low}, {high}]", f"{value} ± 0.3", f"[{low}, {value}, {high}]"]
        forms += [f"[{low}, {value}, {high}, {high + 1:.2f}]", "<2" if value < 2 else f">{low}"]
        return forms[rng.integers(6)] if rng.random() < 0.3 else str(value)

    def blur(level):
        forms = [None, f"{{{level}, sea}}", f"{{0.7/{level}, 0.3/sea}}"]
        return forms[rng.integers(3)] if rng.random() < 0.15 else str(level)

    columns = {"lead": list(map(spell, lead)), "ph": ph, "site": list(map(blur, site))}
    frame = pl.DataFrame({**columns, "noise": rng.normal(size=n_rows).round(2)})
    return frame, np.array([f"grade {grade}" for grade in grades])


def nominal_table(n_rows, seed, n_columns=5, n_classes=3):
    """Levels only. The label follows three columns, with noise."""
    rng = np.random.default_rng(seed)
    codes = rng.integers(rng.integers(2, 5, n_columns), size=(n_rows, n_columns))
    labels = (codes[:, 0] * codes[:, 1] + codes[:, -1] + (rng.random(n_rows) < 0.1)) % n_classes
    return pl.DataFrame(np.array(list("abcd"))[codes]), labels


def real_table(name):
    """A public table and its labels, if MISTWOOD_DATA names their folder."""
    if "MISTWOOD_DATA" not in os.environ:
        pytest.skip("MISTWOOD_DATA is not set")
    frame = read_table(Path(os.environ["MISTWOOD_DATA"], name))
    return frame[:, :-1], frame[:, -1]


def stump(*shares):
    """One multiway test on feature 0. Each leaf weighs 1, and has one of `shares` for class 0."""
    count, leaves = len(shares), [(share, 1 - share) for share in shares]
    weights = [np.sum(leaves, axis=0), *leaves]
    nodes, splits = np.zeros(count + 2, layout.NODE), np.zeros(1, layout.SPLIT)
    nodes["split"][1:], nodes["depth"][1:-1] = layout.LEAF, 1
    nodes["first_count"], nodes["weight"][:-1] = 2 * np.arange(count + 2), np.sum(weights, axis=1)
    splits["kind"], splits["child"], splits["stop_branch"] = layout.MULTIWAY, 1, count
    class_counts = np.array(
        [tally for node in weights for tally in enumerate(node)], layout.CLASS_WEIGHT
    )
    branches = np.array([(level, level) for level in range(count)], layout.BRANCH)
    return layout.Tree(nodes, splits, class_counts, branches)
