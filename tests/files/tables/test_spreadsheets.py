from datetime import date

import polars as pl
import pytest
from xlsxwriter import Workbook

from mistwood import InputError, read_table
from mistwood.errors import InputNotice


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table"


def save(path, **sheets):
    with Workbook(path, {"default_date_format": "dd/mm/yyyy"}) as book:
        for title, rows in sheets.items():
            sheet = book.add_worksheet(title)
            for at, row in enumerate(rows):
                sheet.write_row(at, 0, row)
    return path


def test_an_untidy_sheet_gives_the_clean_table(path):
    rows = [[1 / 3, 1e-12, "007", date(2024, 2, 1)], [], [2, "<0.05", "8", date(2024, 3, 1)]]
    save(path, data=[[], ["Survey"], [], ["x", "Pb\nlevel", "code", "day"], *rows])
    with pytest.warns(InputNotice, match="header is on line 4"):
        table = read_table(path, details=True)
    assert table.frame.to_dict(as_series=False) == {
        "x": [1 / 3, 2],
        "Pb level": ["1e-12", "<0.05"],
        "code": ["007", "8"],
        "day": ["2024-02-01", "2024-03-01"],
    }
    assert table.lines.tolist() == [5, 7]


def test_a_decimal_comma_leaves_stored_numbers_alone(path):
    save(path, data=[["x", "y"], [1.234, "a"], ["<0,05", "b"]])
    assert read_table(path, decimal=",")["x"].to_list() == ["1.234", "<0.05"]


def test_choosing_a_sheet(path):
    save(path, blank=[], one=[["a"], [1]], two=[["b"], [2]])
    with pytest.warns(InputNotice, match="read the sheet 'one'.*'two'"):
        assert read_table(path).columns == ["a"]
    assert read_table(path, sheet="two").columns == read_table(path, sheet=3).columns == ["b"]
    with pytest.raises(InputError, match="its sheets are 'blank', 'one', 'two'"):
        read_table(path, sheet="three")
    with pytest.raises(InputError, match="'blank' is empty"):
        read_table(path, sheet="blank")


def test_parquet_keeps_its_types(path):
    frame = pl.DataFrame({"x": [1.5, None], "y": pl.Series(["b", "a"], dtype=pl.Enum(["b", "a"]))})
    frame.with_row_index("__index_level_0__").write_parquet(path)
    assert read_table(path).schema == frame.schema
    assert read_table(path).equals(frame)
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match="cut short"):
        read_table(path)


@pytest.mark.parametrize("units", ["mg/L,cm,", "(-),[m],-", ",°C,class", "-,-,"])
def test_a_units_row_is_left_out(path, units):
    path.write_text(f"a,b,y\n{units}\n1.5,2,p\n2.5,3,q\n", encoding="utf-8")
    with pytest.warns(InputNotice, match="line 2 holds units"):
        assert read_table(path).rows() == [(1.5, 2, "p"), (2.5, 3, "q")]


@pytest.mark.parametrize("first", ["n/a,ND,r", "5%,<2,r", "m,,p"])
def test_an_odd_first_row_is_kept(path, first):
    path.write_text(f"a,b,y\n{first}\n1.5,2,p\n2.5,3,q\n")
    assert read_table(path).height == 3
