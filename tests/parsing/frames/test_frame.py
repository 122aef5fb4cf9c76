"""Whole tables: containers, refusals, rows taken and joined, and later batches."""

import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st

import mistwood
from mistwood.cells.table import Cells, append_entries
from mistwood.errors import CellError, InputError
from mistwood.parsing.extend import read_extending_schema, recode_cells
from mistwood.parsing.frames.frame import as_frame, column_names
from mistwood.parsing.read import learn_cells, read_cells

TABLE = pl.DataFrame(
    {
        "Pb [µg/L], total": ["<5", "2.5", None, "1-2", "ND", "3 ± 1"],
        "a<x": ["red", "{red, white}", "blue", None, "{0.2/blue, 0.8/red}", "white"],
        "温度": [1.5, None, 3.0, 4.0, 5.0, 6.0],
        "n": ["1", "[1, 2, 4]", "3", "4", "~5", "6"],
    }
)
SCHEMA, CELLS = learn_cells(TABLE)
quick = settings(derandomize=True, deadline=None, max_examples=25, database=None)


def assert_same(left, right):
    np.testing.assert_equal(*([c.values, *c.trapezoids, *c.mixtures] for c in (left, right)))


@pytest.mark.parametrize(
    "X",
    [
        TABLE.lazy(),
        TABLE.to_arrow(),
        TABLE.to_pandas(),
        TABLE.to_pandas().convert_dtypes(),
        TABLE.to_pandas(use_pyarrow_extension_array=True),
        TABLE.to_pandas().to_numpy(),
        TABLE.to_pandas().to_numpy(na_value=np.nan).astype(str),
        TABLE.cast(pl.String),
        TABLE.rows(),
    ],
)
def test_every_container_reads_alike(X):
    assert_same(learn_cells(X)[1], CELLS)
    assert_same(read_cells(X, SCHEMA), CELLS)
    assert_same(read_cells(as_frame(X), SCHEMA), CELLS)
    assert column_names(X) in (None, TABLE.columns)
    assert as_frame(X).columns == (column_names(X) or ["x0", "x1", "x2", "x3"])


def join(parts):
    whole = parts[0]
    for part in parts[1:]:
        shapes = append_entries(whole.trapezoids, part.trapezoids, len(whole))
        mixtures = append_entries(whole.mixtures, part.mixtures, len(whole))
        whole = Cells(np.vstack([whole.values, part.values]), shapes, mixtures)
    return whole


def test_a_long_table_reads_as_its_parts():
    numeric = {c.name: "numeric" for c in learn_cells(TABLE)[0].inputs if c.kind == "numeric"}
    long = pl.concat([TABLE] * 300)
    for X in (long, long.to_pandas()):
        assert_same(learn_cells(X, numeric)[1], join([CELLS] * 300))


@quick
@given(st.lists(st.integers(0, 5), min_size=1, unique=True))
def test_a_row_reads_the_same_in_any_batch(rows):
    assert_same(read_cells(TABLE[rows], SCHEMA), CELLS.take(rows))
    assert_same(join([CELLS.take(slice(row, row + 1)) for row in rows]), CELLS.take(rows))


def test_floats_pass_untouched():
    X = np.array([[0, 1e308, np.nan], [1e-7, 1.7e308, np.nan]])
    schema, cells = learn_cells(X)
    assert cells.values is X
    assert read_cells(X, schema).values is X
    assert [column.blank for column in schema.inputs] == [False, False, True]


def test_the_schema_decides_how_later_tables_are_read():
    schema, _ = learn_cells([[1.0, 2.0, None], [3.0, 4.0, None]])
    later = pl.DataFrame({"a": [None], "b": ["7"], "c": ["word"]})
    np.testing.assert_equal(read_cells(later, schema).values, [[np.nan, 7, np.nan]])
    for bad in ("7.2x", "12%", np.inf):
        with pytest.raises(CellError, match="x1"):
            read_cells([[1.0, bad, 1.0]], schema)
    with pytest.raises(InputError, match=r"X has 1 features, but \w+ is expecting 3 features"):
        read_cells(np.ones((2, 1)), schema)


@pytest.mark.parametrize(
    ("X", "error", "message"),
    [
        (scipy.sparse.csr_array((10**5, 10**4)), InputError, "limit is 250,000,000"),
        (np.ones((2, 2), complex), InputError, "Complex data not supported"),
        (np.ones((0, 3)), InputError, r"0 sample\(s\)"),
        (np.ones((3, 0)), InputError, r"0 feature\(s\) \(shape=\(3, 0\)\) while a minimum of 1"),
        (np.ones(3), InputError, "Reshape your data"),
        (np.ones((1, 100_001)), InputError, "limit is 100,000"),
        (np.array([[1, 2], [3, -np.inf]]), CellError, "row 2, column 'x1': -inf"),
        (np.array([[1.0], [{}]], object), TypeError, "argument must be .* string.* number"),
        ([[1, 2], [3]], InputError, "same number"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), InputError, "named 'a'"),
        (pl.DataFrame({"id": [1, 2]}), InputError, "No column is left"),
    ],
)
def test_refused_tables(X, error, message):
    with pytest.raises(error, match=message):
        learn_cells(X)


def test_growing_gives_what_learning_at_once_gives():
    first = {"blank": [None, None], "level": ["m", "{m, z}"], "lead": ["ND", "5"]}
    second = {"blank": ["b", "a"], "level": ["a", "z"], "lead": ["2", "ND"]}
    before, kept = learn_cells(pl.DataFrame(first))
    schema, new = read_extending_schema(pl.DataFrame(second), before)
    whole, cells = learn_cells(pl.DataFrame({name: first[name] + second[name] for name in first}))
    assert schema == whole
    assert_same(join([recode_cells(kept, before, schema), new]), cells)


def test_the_layer_is_light_and_reads_pandas_without_pyarrow():
    script = """
import sys
sys.modules["pyarrow"] = None
import mistwood.parsing.extend, mistwood.parsing.targets.read
from mistwood.parsing.inspection import inspect
assert not {"numba", "sklearn", "pandas"} & set(sys.modules)
import pandas as pd
frame = pd.DataFrame({"a": ["<1", None], "b": pd.Categorical(["x", None])})
frame["c"] = pd.array([1, None])
frame["d"] = pd.to_datetime(["2020-01-01", None], utc=True)
print(*(column.read_as for column in inspect(frame).columns))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.split() == ["numeric", "categorical", "numeric", "date"], done.stderr


@pytest.mark.parametrize(
    ("X", "message"),
    [({"a": 1.0}, "not dicts"), ([{"a": 1.0}], "not dicts"), ("a.csv", "read_table reads")],
)
def test_what_is_no_table_is_named(X, message):
    model = mistwood.RLID3Classifier().fit(pl.DataFrame({"a": [1.0, 2.0]}), [0, 1])
    with pytest.raises(mistwood.InputError, match=message):
        model.predict(X)
