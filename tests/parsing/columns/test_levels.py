"""Categorical and ordered columns, and ids."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import mistwood
from mistwood.errors import CellError, InputError, InputNotice
from mistwood.parsing.read import learn_cells, read_cells

pytestmark = pytest.mark.filterwarnings("error")


def read(cells, **declared):
    return learn_cells(pl.DataFrame({"x": cells}), {"x": declared})


@pytest.mark.parametrize("copies", [1, 700])
@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (pl.Series(["mild", "None", "NA", "?", "", None]), ("NA", "None", "mild")),
        (pl.Series(["2nd", "1st", "3rd"]), ("1st", "2nd", "3rd")),
        (pl.Series(["+", "-"]), ("+", "-")),
        (pl.Series(["a", "b", "1"]), ("1", "a", "b")),
        (pl.Series(["?", "1-2"], dtype=pl.Enum(["unused", "?", "1-2"])), ("1-2", "?")),
        (pl.Series(["yes", "Yes", None], dtype=pl.Categorical), ("Yes", "yes")),
    ],
)
def test_levels(cells, levels, copies):
    cells = pl.concat([cells] * copies)
    schema, found = read(cells)
    assert (schema.inputs[0].kind, schema.inputs[0].levels) == ("categorical", levels)
    assert schema.n_levels.tolist() == [len(levels)]
    shown = [schema.inputs[0].show(value) for value in found.values[:, 0]]
    assert shown == [cell if cell in levels else "missing" for cell in cells]


def test_spellings_of_a_word_merge():
    with pytest.warns(InputNotice, match="as 'yes'"):
        schema, cells = read(["Yes", "yes", "yes", "YES ", "No", "NO", "No"])
    assert schema.inputs[0].levels == ("No", "yes")
    assert cells.values[:, 0].tolist() == [1, 1, 1, 1, 0, 0, 0]
    assert read_cells([[" no"]], schema).values[0, 0] == 0


@pytest.mark.parametrize("codes", [["AA", "Aa", "aa"], ["hId", "hid"]])
def test_case_is_kept_in_codes(codes):
    with pytest.warns(InputNotice, match="merge_case"):
        assert read(codes)[0].inputs[0].levels == tuple(codes)
    with pytest.warns(InputNotice, match="read"):
        assert len(read(codes, merge_case=True)[0].inputs[0].levels) == 1


def test_sets_of_levels():
    schema, cells = read(["{white, red}", "red", "{0.6/red, 1.4/white}", "{white}", "{?}"])
    assert schema.inputs[0].levels == ("red", "white")
    np.testing.assert_equal(cells.values[:, 0], [0, 0, 1, 1, np.nan])
    assert cells.mixtures.row.tolist() == [0, 0, 2, 2]
    assert cells.mixtures.level.tolist() == [0, 1, 0, 1]
    assert cells.mixtures.share == pytest.approx([0.5, 0.5, 0.3, 0.7])
    with pytest.raises(CellError, match="weights"):
        read(["red", "{-1/red, 2/white}"])


def test_unknown_levels_are_counted_in_one_notice_or_refused():
    schema, _ = learn_cells([["A", "C"], ["B", "D"]])
    later = [["Z", "C"], ["{A, Z}", "Z"]]
    with pytest.warns(InputNotice, match="3 cells") as notices:
        np.testing.assert_equal(read_cells(later, schema).values, [[np.nan, 0], [0, np.nan]])
    assert len(notices) == 1
    with pytest.raises(CellError, match="'Z'"):
        read_cells(later, schema, "error")
    with pytest.raises(InputError, match="unknown_levels"):
        read_cells(later, schema, "eror")


def test_the_order_of_categories_does_not_matter():
    forward, backward = (
        pd.DataFrame({"x": pd.Categorical(["a", "b"], c)}) for c in (["a", "b"], ["b", "a"])
    )
    schema, cells = learn_cells(forward)
    assert learn_cells(backward)[0] == schema
    np.testing.assert_equal(read_cells(backward, schema).values, cells.values)


def test_ordered_levels():
    order = ["low", "mid", "high"]
    frame = pd.DataFrame({"x": pd.Categorical(["high", "low"], order, ordered=True)})
    schema, cells = learn_cells(frame)
    assert schema.inputs == read(["high", "low"], order=order)[0].inputs
    assert (schema.inputs[0].kind, schema.n_levels[0]) == ("ordered", 0)
    assert cells.values[:, 0].tolist() == [2, 0]
    assert read_cells([["{low, mid}"]], schema).trapezoids.corners.tolist() == [[0, 0, 1, 1]]
    with pytest.raises(CellError, match="declared order"):
        read(["low", "huge"], order=order)


def test_numbers_as_levels_match_in_any_dtype():
    schema, cells = read([1.0, 2.0, -9.0, np.nan], type="categorical", missing=[-9])
    assert schema.inputs[0].levels == ("1", "2")
    for same in ([[1], [2], [-9], [None]], [["1.0"], ["02"], ["-9"], [""]]):
        np.testing.assert_equal(read_cells(same, schema).values, cells.values)


NAMES = [f"patient {letter}{number}" for letter in "abc" for number in range(10)]


@pytest.mark.parametrize(
    "column",
    [
        pl.Series("who", NAMES),
        pl.Series("who", NAMES, pl.Enum(NAMES)),
        pl.Series("where", [f"{at} {'ab'[at % 2] * at}x Street" for at in range(30)]),
        *(pl.Series(name, range(30)) for name in ("id", "", "Unnamed: 0", "PassengerId", "row_id")),
    ],
)
def test_an_id_is_left_out_unless_declared(column):
    frame = pl.DataFrame({column.name: column, "valid": range(30)})
    with pytest.warns(InputNotice, match="as an id"):
        schema, cells = learn_cells(frame)
    assert schema.needed == ("valid",)
    assert cells.values.shape == (30, 1)
    assert "patient" not in repr(schema)
    assert len(learn_cells(frame, {column.name: "categorical"})[0].inputs) == 2


def test_a_few_rows_of_words_are_no_id():
    assert len(read(NAMES[:10])[0].inputs[0].levels) == 10


def test_an_unknown_notation_is_no_id():
    with pytest.raises(CellError, match="unknown notation"):
        read([f"{low}.0,{low + 2}.0" for low in range(150, 180)])


def test_a_few_whole_numbers_beside_sets_of_them_are_levels():
    [column] = mistwood.inspect([["0"], ["1"], ["4"], ["1"], ["{0,1}"], ["?"]]).columns
    assert (column.read_as, column.detail) == ("categorical", "0, 1, 4")
    assert (
        "is not a number" in mistwood.inspect([["0.5"], ["1"], ["4"], ["{0,1}"]]).problems.problem
    )


def test_an_accent_is_one_whether_joined_to_its_letter_or_not():
    with pytest.warns(mistwood.InputNotice, match="read"):
        [column] = mistwood.inspect([["caf\u00e9"], ["cafe\u0301"], ["tea"]]).columns
    assert (column.detail, column.counts) == ("caf\u00e9, tea", {"exact": 3})
