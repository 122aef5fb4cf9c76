import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from mistwood import InputError, InputNotice, read_table
from mistwood.files.tables import read
from mistwood.parsing.frames.frame import as_frame, ordered_levels

GRADES = ["low", "mid", "unused", "high"]


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(read, "PIECE_BYTES", 2**14)


def in_pieces(path):
    return pl.concat(piece.frame for piece in read.read_pieces(path))


def typed(n_rows):
    turn = np.arange(n_rows) * 3 // n_rows
    return pd.DataFrame(
        {
            "month": pd.period_range("1969-01", periods=n_rows, freq="M"),
            "span": pd.arrays.IntervalArray.from_tuples([(0.5, 1), None, (2, 3)])[turn],
            "whole": pd.interval_range(0, n_rows, closed="left"),
            "grade": pd.Categorical.from_codes(np.array([3, -1, 0])[turn], GRADES, ordered=True),
            "stage": pd.Categorical(np.array([10, 2, 1])[turn], ordered=True),
            "ward": pd.Categorical.from_codes(turn - 1, [7, 30]),
        }
    )


@pytest.mark.parametrize("n_rows", [3, 3000])
def test_pandas_types_read_as_in_the_frame(n_rows):
    frame = typed(n_rows)
    frame.to_parquet("t", row_group_size=700)
    table = read_table("t", details=True)
    assert_frame_equal(table.frame, as_frame(frame))
    assert_frame_equal(in_pieces("t"), table.frame)
    assert {name: own["order"] for name, own in table.columns.items()} == ordered_levels(frame)


@pytest.mark.parametrize("frequency", ["Y", "Y-JUN", "Q", "Q-FEB", "W", "W-WED", "2D", "h", "min"])
def test_a_period_is_its_start(frequency):
    frame = pd.DataFrame({"p": pd.PeriodIndex(["1960-03-09", None, "2024-11-30"], freq=frequency)})
    frame.to_parquet("t")
    assert_frame_equal(read_table("t"), as_frame(frame))


def test_an_order_is_kept_unless_the_user_says_otherwise():
    typed(3)[["grade"]].to_parquet("t")
    with pytest.warns(InputNotice, match="cannot hold the order of 'grade'.*details=True"):
        read_table("t")
    table = read_table("t", details=True)
    assert table.declarations({"grade": {"missing": "x"}})["grade"]["order"] == GRADES
    assert table.declarations({"grade": "ordered"})["grade"]["order"] == GRADES
    assert table.declarations({"grade": "categorical"}) == {"grade": "categorical"}


def test_without_pyarrow_only_the_order_of_text_is_lost(monkeypatch):
    typed(3).to_parquet("t")
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    with pytest.warns(InputNotice, match="'grade' is lost; install pyarrow"):
        table = read_table("t", details=True)
    assert table.frame["grade"].to_list() == ["high", None, "low"]
    assert table.columns == {"stage": {"order": ["1", "2", "10"]}}


@pytest.mark.parametrize("path", ["d", "d/*", "d/**/*.parquet", "d/site=*/year=*/*"])
def test_a_folder_or_pattern_is_one_table(path, tmp_path):
    keys = {"site": ["007", "a b/c", None], "year": [2020, 2021, 2021]}
    frame = typed(3).assign(**keys)
    frame.to_parquet("d", partition_cols=[*keys])
    (tmp_path / "d/_SUCCESS").touch()
    table = read_table(path, details=True)
    expected = as_frame(frame).select(*keys, pl.exclude(*keys))
    assert_frame_equal(table.frame, expected, check_row_order=False)
    assert_frame_equal(in_pieces(path), table.frame)
    assert table.columns["stage"] == {"order": ["1", "2", "10"]}
    assert table.lines.tolist() == [1, 2, 3]


def test_files_may_hold_their_keys_or_differ_in_width_of_type():
    pl.DataFrame({"x": [1], "site": ["a"]}).write_parquet("d", partition_by="site")
    pl.DataFrame({"site": ["b"], "x": [2.5]}).write_parquet("d", partition_by="site")
    assert read_table("d").rows() == [(1, "a"), (2.5, "b")]


def test_mistakes(tmp_path):
    with pytest.raises(InputError, match="not a folder or pattern of Parquet files"):
        read_table(tmp_path)
    pl.DataFrame({"x": [1]}).write_parquet("a.parquet")
    for path in ("a.parquet", "*.parquet"):
        with pytest.raises(InputError, match=r"names its own columns; leave out --header"):
            read_table(path, header="none")
    pl.DataFrame({"z": [1]}).write_parquet("b.parquet")
    with pytest.raises(InputError, match=r"b\.parquet: the column 'x' is not in every file"):
        read_table("*.parquet")
    (tmp_path / "b.parquet").write_bytes(b"PAR1")
    with pytest.raises(InputError, match=r"b\.parquet: the Parquet data is damaged"):
        read_table("*.parquet")
