"""The `columns=` argument, companion columns, and `inspect`."""

import json
from math import inf

import numpy as np
import polars as pl
import pytest

from mistwood.errors import CellError, InputError
from mistwood.parsing.inspection import inspect
from mistwood.parsing.read import learn_cells, read_cells


@pytest.mark.parametrize(
    ("table", "declared", "corners", "deviation"),
    [
        (
            {"lo": [1, None, 3, 4, None], "hi": [2, 5, None, 4, None]},
            {"low": "lo", "high": "hi"},
            [[1, 1, 2, 2], [-inf, -inf, 5, 5], [3, 3, inf, inf]],
            [0, 0, 0],
        ),
        (
            {"x": [2, None, 7], "lo": [1, 3, None], "hi": [4, 5, None]},
            {"low": "lo", "high": "hi"},
            [[1, 2, 2, 4], [3, 3, 5, 5]],
            [0, 0],
        ),
        ({"a": [1], "b": [2], "c": [3], "d": [5]}, {"corners": list("abcd")}, [[1, 2, 3, 5]], [0]),
        ({"x": [5, 6, None], "e": [2, None, 1]}, {"error": "e"}, [[5] * 4], [2]),
        ({"x": [5], "up": [3], "down": [-1]}, {"error": ["up", "down"]}, [[5] * 4], [2]),
        (
            {"x": [5], "up": [3], "down": [-1]},
            {"error": ["up", "down"], "error_is": "bound"},
            [[4, 4, 8, 8]],
            [0],
        ),
        (
            {"x": [1, 2, 3, 4], "q": ["<", ">", None, "="]},
            {"qualifier": "q"},
            [[-inf, -inf, 1, 1], [2, 2, inf, inf]],
            [0, 0],
        ),
    ],
)
def test_companions_make_one_input(table, declared, corners, deviation):
    frame = pl.DataFrame(table)
    schema, learnt = learn_cells(frame, {"x": declared})
    assert [column.name for column in schema.inputs] == ["x"]
    assert schema.needed == tuple(table)
    for cells in (learnt, read_cells(frame.cast(pl.String), schema)):
        assert cells.trapezoids.corners.tolist() == corners
        assert cells.trapezoids.deviation.tolist() == deviation


@pytest.mark.parametrize(
    ("table", "declared", "problem"),
    [
        ({"lo": [1, 3], "hi": [2, 2]}, {"low": "lo", "high": "hi"}, "rising order"),
        ({"x": [1, 9], "lo": [1, 1], "hi": [2, 2]}, {"low": "lo", "high": "hi"}, "outside"),
        ({"x": [1, 2], "e": ["1", "<1"]}, {"error": "e"}, "plain number"),
        ({"x": [1, 2], "q": ["<", "!"]}, {"qualifier": "q"}, "not a qualifier"),
    ],
)
def test_bad_companions_name_the_row(table, declared, problem):
    with pytest.raises(CellError, match=f"row 2.*{problem}"):
        learn_cells(pl.DataFrame(table), {"x": declared})


def test_positions_defaults_and_columns_left_out():
    X = np.array([[{}, "ward 7", -999, 4], [{}, "ward 8", 1, -999]], object)
    schema, cells = learn_cells(X, {0: "ignore", "x1": "group", "*": {"missing": [-999]}})
    assert (schema.group, schema.needed) == ("x1", ("x2", "x3"))
    assert "ward" not in repr(schema)
    np.testing.assert_equal(cells.values, [[np.nan, 4], [1, np.nan]])
    np.testing.assert_equal(read_cells(np.full((1, 4), -999.0), schema).values, [[np.nan] * 2])


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (["age"], "must map"),
        ({"agee": "numeric"}, "Did you mean 'age'"),
        ({7: "numeric"}, "not a column"),
        ({"age": "number"}, "Choose from"),
        ({"age": {"misisng": [1]}}, "Did you mean 'missing'"),
        ({"*": {"type": "numeric"}}, "unknown key"),
        ({"age": "numeric", 0: "ignore"}, "twice"),
        ({"age": "ordered"}, "order"),
        ({"age": {"order": [1, 1]}}, "distinct"),
        ({"age": {"type": "categorical", "cuts": [1]}}, "only a numeric"),
        ({"age": {"sets": {"old": [3, 2, 1]}}}, "rising"),
        ({"age": {"cuts": ["a"]}}, "numbers"),
        ({"age": {"dates": "dd/mm"}}, "format"),
        ({"new": {"low": "age"}}, "both"),
        ({"age": {"error": "sd"}, "sd": "ignore"}, "no other role"),
        ({"age": "group", "sd": "group"}, "as well as"),
    ],
)
def test_mistaken_declarations(columns, message):
    with pytest.raises(InputError, match=message):
        learn_cells(pl.DataFrame({"age": [1], "sd": [2]}), columns)


def test_inspect_counts_each_kind_of_cell():
    lead = ["1", None, "1-2", "<1", "ND", "2 ± 1", "~9"]
    frame = pl.DataFrame({"lead": lead, "hue": ["a"] * 6 + ["{a, b}"], "note": lead})
    found = inspect(frame, {"note": "ignore"})
    assert found.to_frame().rows() == [
        ("lead", "numeric", 1, 1, 1, 2, 1, 1, 0, 0, "1 to 9.9"),
        ("hue", "categorical", 6, 0, 0, 0, 0, 0, 1, 0, "a, b"),
        ("note", "ignored", 0, 0, 0, 0, 0, 0, 0, 0, ""),
    ]
    assert json.loads(json.dumps(found.to_dict()))["columns"][1]["counts"] == {"exact": 6, "set": 1}
    assert "6 exact, 1 set" in str(found)


def test_inspect_suggests_declarations_that_work():
    numbers = {"LB_p": 1, "UB_p": 2, "m": 5, "m_err1": 1, "m_err2": -1, "t_min": 9, "t_max": 1}
    frame = pl.DataFrame({**numbers, "pb": 3, "pb_flag": "<"})
    suggestions = inspect(frame).suggestions
    assert suggestions == {
        "p": {"low": "LB_p", "high": "UB_p"},
        "m": {"error": ["m_err1", "m_err2"]},
        "pb": {"qualifier": "pb_flag"},
    }
    assert inspect(frame, suggestions).suggestions == {}
