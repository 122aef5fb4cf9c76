import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from mistwood import InputError
from mistwood.experiments.flattening import Flatten

TABLE = pl.DataFrame(
    {
        "size": ["[1, 3]", "5 ± 0.5", "7", None],
        "lead": ["<0.5", "2", ">9", "3"],
        "colour": pl.Series(["red", "blue", None, "red"], dtype=pl.Enum(["blue", "red"])),
    }
)
MIDPOINTS = [[2, 0.5, 1], [5, 2, 0], [7, 9, np.nan], [np.nan, 3, 1]]


def test_midpoints():
    assert_array_equal(Flatten().fit_transform(TABLE), MIDPOINTS)


def test_bounds_add_lows_highs_and_flags():
    extras = [[1, 3, -1], [4.5, 5.5, 0], [7, 7, 1], [np.nan, np.nan, 0]]
    assert_array_equal(Flatten("bounds").fit_transform(TABLE), np.hstack([MIDPOINTS, extras]))


def test_a_row_alone_gets_the_columns_of_training():
    flatten = Flatten("bounds").fit(TABLE)
    assert_array_equal(flatten.transform(TABLE[3]), flatten.transform(TABLE)[3:])


def test_plain_numbers_pass_through_either_form():
    X = np.random.default_rng(0).normal(size=(5, 3))
    assert_array_equal(Flatten("bounds").fit_transform(X), X)


def test_an_unknown_form_is_refused():
    with pytest.raises(InputError, match="midpoints, bounds"):
        Flatten("centres").fit(TABLE)
