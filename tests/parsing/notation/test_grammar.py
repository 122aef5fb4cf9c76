"""What each way of writing a numeric cell means, and what is refused."""

import math

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mistwood.cells.table import ColumnCells
from mistwood.cells.trapezoids import expand, point_estimates
from mistwood.errors import CellError, InputError, InputNotice
from mistwood.parsing.read import learn_cells, read_cells

INF = math.inf
pytestmark = pytest.mark.filterwarnings("ignore:Read commas")
quick = settings(derandomize=True, deadline=None, max_examples=60, database=None)


def read(cells, **declared):
    return learn_cells(pl.DataFrame({"x": cells}), {"x": declared})


def meaning(cell, **declared):
    _, cells = read([cell], type="numeric", **declared)
    corners, deviation = expand(ColumnCells(cells.values[:, 0], cells.trapezoids))
    return [*corners[0], deviation[0]]


NUMBERS = {
    "5.2": 5.2, "1e-3": 0.001, "−5": -5, " 5.2 ": 5.2, "1,234.5": 1234.5, "1,234,567": 1234567,
    "12%": 0.12, "12.3 %": 0.123, "5.2 mg/L": 5.2, "$5": 5, "37°C": 37, "５": 5, "[6,6]": 6,
    "3 CFU/100mL": 3, "4 kg/m2": 4, "~0": 0, "= 4": 4, "==4": 4, "(25)": -25,
    "($1,250.50)": -1250.5,
    "$1,234": 1234, "-$5": -5, "$1.5M": 1_500_000, "1 234": 1234, "1:160": 160,
}  # fmt: skip
TRAPEZOIDS = {
    (1, 1, 2, 2): ["[1, 2]", "(1, 2]", "]1;2[", "1-2", "1–2", "1..2", "1 to 2", "1 mg - 2 mg"],
    (-5, -5, -2, -2): ["-5--2", "−5 – −2"],
    (0.001, 0.001, 0.002, 0.002): ["1e-3-2e-3"],
    (0.26, 0.26, 0.5, 0.5): ["26-50%", "26%-50%", "[26, 50]%"],
    (-INF, -INF, 0.05, 0.05): ["<0.05", "≤ 0.05", "<=0.05", "ND<0.05", "＜0.05", "<\xa00.05"],
    (-INF, -INF, 5, 5): ["(-inf, 5]", "less than 5", "ND (5)", "5 or fewer", "under 5"],
    (65, 65, INF, INF): [
        ">65",
        "65+",
        "≥65",
        "[65, ∞)",
        "65 or more",
        "65 and up",
        "65 or older",
        "more 65",
    ],
    (-INF, -INF, 1.5, 1.5): ["under 1,5"],
    (20_000, 20_000, 59_999, 59_999): ["$20,000 - $59,999"],
    (50_000, 50_000, 75_000, 75_000): ["$50k-75k", "$50-$75k"],
    (500, 500, 1000, 1000): ["$500-1k"],
    (1, 2, 2, 4): ["[1, 2, 4]"],
    (1, 2, 3, 5): ["[1, 2, 3, 5]"],
    (4.5, 5, 5, 5.5): ["~5", "about 5", "≈ 5"],
}


@pytest.mark.parametrize(("cell", "number"), NUMBERS.items())
def test_a_number_is_exact(cell, number):
    assert meaning(cell) == [number] * 4 + [0]


@pytest.mark.parametrize(("cell", "corners"), [(c, k) for k, v in TRAPEZOIDS.items() for c in v])
def test_trapezoids(cell, corners):
    assert meaning(cell) == [*corners, 0]


@pytest.mark.parametrize(
    ("cell", "centre", "deviation"),
    [
        ("5.2 ± 0.3", 5.2, 0.3),
        ("5.2 +/- 0.3", 5.2, 0.3),
        ("5.2 ± 5%", 5.2, 0.26),
        ("-4 mg ± 5%", -4, 0.2),
        ("12% ± 2%", 0.12, 0.02),
    ],
)
def test_an_error_is_a_deviation_unless_declared_a_bound(cell, centre, deviation):
    assert meaning(cell) == pytest.approx([centre] * 4 + [deviation])
    low, high = centre - deviation, centre + deviation
    assert meaning(cell, error_is="bound") == pytest.approx([low, low, high, high, 0])


@pytest.mark.parametrize("cell", ["", " ", "?", "<null>", "NaN", None, "NA", "n/a", "-", "{?}"])
def test_missing_numbers(cell):
    np.testing.assert_equal(read(["1", cell])[1].values[:, 0], [1, np.nan])


@pytest.mark.parametrize("cell", ["ND", "BDL", "<LOD"])
def test_a_nondetect_is_below_the_training_values_in_any_batch(cell):
    schema, cells = read(["3", cell, "0.5-1"])
    assert cells.trapezoids.corners[0, 0] == -INF
    assert 0.499 < cells.trapezoids.corners[0, 3] < 0.5
    later = read_cells([[cell], ["0.1"]], schema)
    np.testing.assert_equal(later.trapezoids.corners, cells.trapezoids.corners[:1])


def test_declared_sets_and_markers():
    declared = {"sets": {"warm": [15, 20, 25, 30], "hot": [25, 35, INF, INF]}, "cuts": [9, 2]}
    schema, cells = read(["Warm", "hot", "-999", " -999.0", "x"], missing=[-999, "x"], **declared)
    np.testing.assert_equal(cells.values[:, 0], [22.5, 30, np.nan, np.nan, np.nan])
    assert cells.trapezoids.corners.tolist() == list(declared["sets"].values())
    assert schema.inputs[0].cuts == (2, 9)


def test_pandas_intervals():
    _, cells = learn_cells(pd.DataFrame({"x": pd.arrays.IntervalArray.from_tuples([(1, 2), None])}))
    assert cells.trapezoids.corners.tolist() == [[1, 1, 2, 2]]
    assert np.isnan(cells.values[1, 0])


@pytest.mark.parametrize(
    ("cells", "problem"),
    [
        (["1", "2", "7.2x"], "bare numbers"),
        (["1", "2", "10²"], "not a number"),
        (["1", "2", "5 ± -1"], "not a number"),
        (["1", "2", "<1-2"], "not a number"),
        (["1", "2", "20-10"], "out of order"),
        (["1", "2", "[1, 3, 2]"], "out of order"),
        (["1", "2", "inf"], "infinite"),
        (["1", "2", "1,234"], "decimal"),
        (["1 mg", "2 mg", "3 mL"], "in mg"),
        (["1.5 g", "2.5 g", "3.5 s"], "in g"),
        (["1 mg", "2 mg", "3"], "in mg"),
        (["10%", "0.5", "30"], "no % sign"),
        (["10%", "20%", "<30"], "no % sign"),
        (["1", "2", "9" * 10_001 + "x"], "10,000 characters"),
    ],
)
def test_a_bad_cell_is_named(cells, problem):
    with pytest.raises(CellError, match=problem) as caught:
        read(cells)
    assert (caught.value.row, caught.value.column) == (2, "x")


def test_decimal_commas():
    texts, numbers = (
        ["5,2", "1.234,5", "<0,05", "[1,5; 2,5]", "1,234"],
        [5.2, 1234.5, 0.05, 2, 1.234],
    )
    assert read(texts, decimal=",")[1].values[:, 0].tolist() == numbers
    with pytest.warns(InputNotice, match="decimal marks"):
        assert read(texts)[1].values[:, 0].tolist() == numbers


def test_the_table_can_settle_a_comma():
    assert learn_cells([["1,234", 0.5]])[1].values[0, 0] == 1234
    with pytest.warns(InputNotice):
        assert learn_cells([["1,234", "0,5"]])[1].values[0, 0] == 1.234


@pytest.mark.parametrize(
    ("cells", "shown"),
    [
        (["2021-03-04", "2021-03-05"], "2021-03-04"),
        (["04/03/2021", "25/03/2021"], "2021-03-04"),
        (["3/4/21", "3/25/21"], "2021-03-04"),
        (["4 March 2021", "5 Mar 2021"], "2021-03-04"),
        (["Mar 4, 2021", "NA"], "2021-03-04"),
        (["2021-03", "2021-04"], "2021-03-01"),
        (["2021-03-04T12:30:00+02:00", "2021-03-05"], "2021-03-04 10:30:00"),
        (["9:05 am", "1:05 PM"], "09:05:00"),
        (np.array(["2021-03-04", "2022-01-01"], "M8[D]"), "2021-03-04"),
        (np.array([90_000, 100_000], "m8[ms]"), "0:01:30"),
        (["12%", "50%"], "12%"),
        (["5.2 mg/L", "6 mg/L"], "5.2 mg/L"),
        (["$5", "$6"], "$5"),
        ([False, True], "false"),
    ],
)
def test_values_keep_their_order_and_are_shown_as_written(cells, shown):
    schema, found = read(cells)
    assert schema.inputs[0].show(found.values[0, 0]) == shown
    assert not found.values[1, 0] <= found.values[0, 0]


def test_an_ambiguous_date_needs_a_format():
    with pytest.raises(InputError, match="day or the month"):
        read(["04/03/2021", "05/03/2021"])
    schema, cells = read(["04/03/2021"], dates="%d/%m/%Y")
    for same in ("2021-03-04", pd.Timestamp("2021-03-04")):
        assert read_cells([[same]], schema).values == cells.values
    assert read([20210304], dates="%Y%m%d")[1].values == cells.values
    with pytest.raises(CellError, match="not a date"):
        read_cells([["31/02/2021"]], schema)


@quick
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=4, max_size=4))
def test_written_corners_read_back_with_a_stand_in_between_them(corners):
    corners.sort()
    assert meaning(str(corners))[:4] == corners
    assert corners[0] <= point_estimates(np.array([corners]))[0] <= corners[3]


@quick
@given(st.lists(st.integers(-50, 50), min_size=4, max_size=4, unique=True))
def test_the_stand_in_is_the_centre_of_gravity(corners):
    corners.sort()
    grid = np.linspace(corners[0], corners[3], 20_001)
    expected = np.average(grid, weights=np.interp(grid, corners, [0, 1, 1, 0]))
    assert point_estimates(np.array([corners], float))[0] == pytest.approx(expected, abs=1e-3)


@quick
@given(st.lists(st.text("0129.,-<>±~%[]{}/ e:a", max_size=7), min_size=1, max_size=4))
@pytest.mark.filterwarnings("ignore::mistwood.errors.InputNotice")
def test_any_text_is_refused_clearly_or_reads_the_same_again(cells):
    try:
        schema, learnt = read(cells)
    except InputError:
        return
    np.testing.assert_equal(read_cells([[cell] for cell in cells], schema).values, learnt.values)
