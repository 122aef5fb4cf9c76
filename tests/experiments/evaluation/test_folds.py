import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from mistwood import InputError
from mistwood.experiments.evaluation.folds import make_folds, table_groups
from mistwood.parsing.frames.frame import take_rows
from mistwood.parsing.targets.read import read_labels


def test_classes_are_spread_evenly():
    codes = np.repeat([0, 1], [40, 10])
    assert [np.bincount(codes[test]).tolist() for _, test in make_folds(codes, 5, 0)] == [
        [8, 2]
    ] * 5


@pytest.mark.parametrize("n_classes", [2, 7, 40])
@pytest.mark.parametrize("grouped", [False, True])
def test_each_row_is_tested_once_and_groups_never_straddle(n_classes, grouped):
    codes = np.arange(40) % n_classes
    groups = np.random.default_rng(0).integers(0, 9, 40) if grouped else np.arange(40)
    folds = make_folds(codes, 5, 3, groups if grouped else None)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(40))
    for train, test in folds:
        assert len(train) + len(test) == 40
        assert not set(groups[train]) & set(groups[test])


def test_too_few_groups_are_refused():
    with pytest.raises(InputError, match="at least 5 groups, and the table has 2"):
        make_folds(np.arange(10) % 2, 5, 0, np.arange(10) // 5)


@pytest.mark.parametrize(
    "keys", [["a", None, "a", None, "a"], pl.Series([1.0, None, 1.0, None, 1.0])]
)
def test_blank_keys_are_groups_of_their_own(keys):
    numbers, _ = table_groups(None, read_labels([0] * 5), None, keys)
    assert numbers[0] == numbers[2]
    assert len(set(numbers)) == 3


@pytest.mark.parametrize(
    "table",
    [
        np.array([[10], [11], [12]]),
        [[10], [11], [12]],
        pl.DataFrame({"x": [10, 11, 12]}),
        pa.table({"x": [10, 11, 12]}),
        pd.DataFrame({"x": [10, 11, 12]}, index=[2, 0, 1]),
        pd.Series([10, 11, 12], index=[2, 0, 1]),
    ],
)
def test_rows_are_taken_by_position(table):
    taken = take_rows(table, np.array([0, 2]))
    assert type(taken) is type(table)
    assert np.ravel(np.asarray(taken)).tolist() == [10, 12]
