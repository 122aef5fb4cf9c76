from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from mistwood import InputError, degrade
from mistwood.parsing.read import learn_cells

N = 2000
RANDOM = np.random.default_rng(0)
NUMBERS = RANDOM.normal(size=(N, 2)) * [1, 300]
TABLE = pl.DataFrame(
    {
        "a": NUMBERS[:, 0],
        "b": NUMBERS[:, 1],
        "colour": pl.Series(RANDOM.choice(["red", "blue"], N), dtype=pl.Enum(["red", "blue"])),
    }
)
SPREAD = NUMBERS.std(axis=0)


def read(frame):
    return learn_cells(frame, None)[1]


def test_no_damage_changes_nothing():
    assert_frame_equal(degrade(TABLE), TABLE)


def test_missing_blanks_its_share_and_keeps_the_rest():
    damaged = degrade(TABLE, missing=0.3)
    assert damaged.null_count().row(0) == (600, 600, 600)
    assert damaged.schema == TABLE.schema
    assert all((damaged[name] == TABLE[name]).all() for name in TABLE.columns)
    assert (damaged["a"].is_null() & damaged["b"].is_null()).mean() == pytest.approx(0.09, abs=0.02)


def test_intervals_hold_the_true_value_anywhere_and_other_cells_stay_exact():
    cells = read(degrade(TABLE, intervals=0.5))
    row, column, corners, _ = cells.trapezoids
    assert np.bincount(column).tolist() == [1000, 1000]
    width = corners[:, 3] - corners[:, 0]
    place = (NUMBERS[row, column] - corners[:, 0]) / width
    assert 0 <= place.min() <= place.max() <= 1
    assert np.quantile(place, [0.1, 0.5, 0.9]) == pytest.approx([0.1, 0.5, 0.9], abs=0.03)
    assert np.quantile(width / SPREAD[column], [0, 0.5, 1]) == pytest.approx([1, 2.5, 4], rel=0.03)
    exact = np.ones((N, 2), bool)
    exact[row, column] = False
    assert np.array_equal(cells.values[:, :2][exact], NUMBERS[exact])


def test_error_bars_state_the_size_of_their_noise():
    row, column, corners, deviation = read(degrade(TABLE, error_bars=1)).trapezoids
    assert len(row) == 2 * N
    roots = np.sqrt(deviation / SPREAD[column])
    assert np.quantile(roots, [0, 0.5, 1]) == pytest.approx([0, 0.625, 1.25], abs=0.03)
    assert np.std((corners[:, 0] - NUMBERS[row, column]) / deviation) == pytest.approx(1, abs=0.05)


def test_each_row_is_censored_by_one_of_three_labs():
    row, column, corners, _ = read(degrade(TABLE, limits=1)).trapezoids
    limit = corners[:, 3]
    assert np.all(np.isneginf(corners[:, 0]) & (NUMBERS[row, column] < limit))
    assert len(row) / (2 * N) == pytest.approx(0.3, abs=0.02)
    percentile = np.full((N, 2), np.nan)
    percentile[row, column] = (NUMBERS[:, column] < limit).mean(axis=0).round(2)
    assert set(percentile[row, column]) == {0.1, 0.3, 0.5}
    twice = percentile[~np.isnan(percentile).any(axis=1)]
    assert np.array_equal(twice[:, 0], twice[:, 1])


def test_a_fuzzy_set_is_the_one_of_five_that_the_value_belongs_to_most():
    row, column, corners, _ = read(degrade(TABLE, fuzzy_sets=0.5)).trapezoids
    assert np.bincount(column).tolist() == [1000, 1000]
    assert np.isfinite(corners).all()
    _, counts = np.unique(corners[column == 0], axis=0, return_counts=True)
    assert counts == pytest.approx([200] * 5, rel=0.2)
    value, rounding = NUMBERS[row, column], SPREAD[column] / 1000
    assert np.all(corners[:, :2].mean(axis=1) - rounding <= value)
    assert np.all(corners[:, 2:].mean(axis=1) + rounding >= value)


@pytest.mark.parametrize("severity", [0, 1.5, 6])
def test_an_outlier_is_one_cell_of_its_row_just_beyond_the_fence(severity):
    values = read(degrade(TABLE, outliers=0.1, outlier_severity=severity)).values[:, :2]
    row, column = np.nonzero(values != NUMBERS)
    assert len(row) == len(set(row)) == 200
    first, third = np.percentile(NUMBERS, [25, 75], axis=0)[:, column]
    distance = (values[row, column] - third) / (third - first)
    assert severity < distance.min() < distance.max() < severity + 1


def test_outliers_pass_over_blanks_and_work_without_an_iqr():
    table = pl.DataFrame({"x": [0.0] * 18 + [1.0, None], "y": [None] * 18 + [1.0, 2.0]})
    values = read(degrade(table, outliers=1)).values
    assert np.array_equal(np.isnan(values), np.isnan(table.to_numpy()))
    assert values[:18, 0].min() > 0.6


@pytest.mark.parametrize(("pattern", "unit"), [("{} mg/L", "mg/L"), ("${}", "$"), ("{}%", "%")])
def test_a_unit_is_kept_and_changes_no_cell(pattern, unit):
    numbers = np.arange(200) / 4
    damage = {"intervals": 0.2, "error_bars": 0.2, "limits": 0.2, "fuzzy_sets": 0.2}
    written = pl.DataFrame({"x": [pattern.format(number) for number in numbers]})
    damaged = degrade(written, **damage)
    schema, cells = learn_cells(damaged, None)
    bare = read(degrade(pl.DataFrame({"x": read(written).values[:, 0]}), **damage))
    assert schema.inputs[0].unit == unit
    assert damaged["x"].str.contains(unit, literal=True).all()
    assert np.array_equal(cells.trapezoids.corners, bare.trapezoids.corners)
    assert cells.values == pytest.approx(bare.values, rel=1e-12)
    assert cells.trapezoids.deviation == pytest.approx(bare.trapezoids.deviation, rel=1e-12)


@pytest.mark.parametrize("columns", [None, dict.fromkeys(["day", "text", "at"], "numeric")])
def test_dates_are_never_blurred(columns):
    days = [date(2020, 1, 1) + timedelta(3 * (day % 7)) for day in range(20)]
    table = pl.DataFrame({"day": days, "text": list(map(str, days))})
    table = table.with_columns(wait=pl.col("day") - days[0], at=pl.col("day").cast(pl.Datetime))
    assert_frame_equal(degrade(table, intervals=1, outliers=1, columns=columns), table)


def test_wrong_labels_go_evenly_to_the_other_classes():
    y = np.array(["a", "bb", "ccc", "a"] * (N // 4))
    frame, labels = degrade(TABLE, y, wrong_labels=0.2)
    assert_frame_equal(frame, TABLE)
    assert np.sum(labels != y) == 400
    assert np.mean(labels[(y == "a") & (labels != y)] == "ccc") == pytest.approx(0.5, abs=0.1)


def test_a_seed_repeats_and_kinds_do_not_disturb_each_other():
    alone = degrade(TABLE, intervals=0.3, seed=4)
    assert_frame_equal(alone, degrade(TABLE, intervals=0.3, seed=4))
    assert not alone.equals(degrade(TABLE, intervals=0.3, seed=5))
    both = degrade(TABLE, intervals=0.3, missing=0.2, seed=4)
    assert (both["a"] == alone["a"]).all()
    assert both["a"].is_null().equals(degrade(TABLE, missing=0.2, seed=4)["a"].is_null())


@pytest.mark.parametrize("scale", [1e-12, 1.0, 1e200])
def test_any_scale_reads_back(scale):
    cells = read(degrade(NUMBERS[:200] * scale, intervals=0.3, error_bars=1, limits=0.2))
    assert len(cells.trapezoids.row) == 400
    assert (cells.values / scale).std(axis=0) == pytest.approx(SPREAD, rel=0.4)


def test_blank_imprecise_and_constant_cells_are_left_alone():
    table = pd.DataFrame({"x": ["<1", None, "2", "5"], "y": [np.nan, 1, 2, 3], "same": [7] * 4})
    damaged = degrade(table, intervals=1)
    assert damaged["x"].to_list()[:2] == ["<1", None]
    assert damaged["y"].str.starts_with("[").to_list() == [None, True, True, True]
    assert damaged["same"].to_list() == [7] * 4


def test_cells_that_were_imprecise_keep_their_meaning():
    cells = [">9", "[1, 2, 4]", "[1, 2, 3, 5]", "[1.5, 2]", "5.2 ± 0.3", "1", "2"]
    table = pl.DataFrame({"x": cells, "share": ["<5%", *["10%", "20%"] * 3]})
    damaged = degrade(table, intervals=1)
    assert damaged["x"].to_list()[:5] == cells[:5]
    assert damaged["share"][0] == "<5%"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"missing": 30}, "missing must be a share"),
        ({"limits": float("nan")}, "limits must be a share"),
        ({"outliers": 2}, "outliers must be a share"),
        ({"outlier_severity": -1}, "outlier_severity must be"),
        ({"seed": -1}, "seed must be"),
        ({"wrong_labels": 0.1}, "needs the labels"),
        ({"y": ["a", "b"]}, "but has 2"),
        ({"y": ["a"] * N, "wrong_labels": 0.1}, "two classes"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        degrade(TABLE, **arguments)
