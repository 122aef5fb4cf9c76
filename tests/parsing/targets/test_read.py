"""Reading a target."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.exceptions import DataConversionWarning

from mistwood.errors import InputError, InputNotice
from mistwood.parsing.targets.read import read_labels, tidy_levels


@pytest.mark.parametrize(
    "y",
    [
        ["pos", "neg", "pos"],
        np.array([1, -1, 1], np.int8),
        np.array([5, 0, 2**40]),
        np.array([True, False]),
        np.array([2.0, 1.0], np.float32),
        np.array([2, 1], object),
        np.array(["Yes", "yes", "YES "], object),
        pd.Series(["b", "a"]),
        pd.Series(pd.Categorical([0.5, 2.5], [2.5, 9, 0.5])),
        pl.Series(["b", "a"] * 600),
        pl.Series(["b", "a"] * 600, dtype=pl.Enum(["unused", "b", "a"])),
    ],
)
def test_the_original_labels_come_back(y):
    labels, original = read_labels(y), np.asarray(y)
    assert labels.classes.tolist() == sorted(set(original.tolist()))
    assert labels.classes[labels.codes].tolist() == original.tolist()
    assert labels.classes.dtype == original.dtype or isinstance(y, pl.Series)
    assert labels.share.tolist() == [1] * len(labels)


def test_sets_of_classes():
    y = ["b", "{b, a}", "{0.6/a, 1.4/c}", "{a}"]
    labels = read_labels(y)
    assert labels.classes.tolist() == ["a", "b", "c"]
    assert labels.codes.tolist() == [1, 0, 2, 0]
    taken = labels.take([2, 0, 1])
    assert (taken.row.tolist(), taken.code.tolist()) == ([0, 0, 1, 2, 2], [0, 2, 1, 0, 1])
    assert taken.share == pytest.approx([0.3, 0.7, 1, 0.5, 0.5])
    assert read_labels(y, sets=False).classes.tolist() == sorted(y)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (None, "requires y to be passed"),
        ([0.5, 1.0], "Unknown label type.*continuous"),
        (np.array([0.5, 1], object), "continuous"),
        ([1.0, np.nan], "row 2.*missing"),
        (["a", None], "row 2.*missing"),
        (["a", np.nan], "row 2.*missing"),
        (["a", "{?}"], "row 2.*missing"),
        (pd.Series(["a", None], dtype="string"), "row 2.*missing"),
        (pd.Categorical(["a", None]), "row 2.*missing"),
        (pl.Series([1, None]), "row 2.*missing"),
        ([1.0, np.inf], "infinite"),
        (["a", 1], "all text or all numbers"),
        ([1j], "Complex data not supported"),
        (np.ones((2, 2)), "1d array"),
        (np.arange(10_001), "limit is 10,000"),
    ],
)
def test_refused_targets(y, message):
    with pytest.raises(InputError, match=message):
        read_labels(y)


@pytest.mark.parametrize("container", [np.array, pd.DataFrame, lambda y: pl.DataFrame(np.array(y))])
def test_a_column_vector_warns(container):
    with pytest.warns(DataConversionWarning, match="column-vector"):
        assert read_labels(container([[3], [1]])).codes.tolist() == [1, 0]


def test_tidy_levels():
    with pytest.warns(InputNotice):
        tidied = tidy_levels(pl.Series(["Yes", "YES ", "Yes", None, "no"]))
    assert tidied.to_list() == ["Yes", "Yes", "Yes", None, "no"]
