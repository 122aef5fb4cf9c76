import datetime as dt
from contextlib import contextmanager
from zipfile import ZipFile

import pytest
from xlsxwriter import Workbook

from mistwood import InputNotice, read_table


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table"


@contextmanager
def sheet_of(path, rows, top=0):
    with Workbook(path) as book:
        sheet = book.add_worksheet()
        for at, row in enumerate(rows):
            sheet.write_row(top + at, 0, row)
        yield sheet, lambda pattern: book.add_format({"num_format": pattern})


def test_merged_cells_each_hold_the_value_but_titles_and_notes_stay_so(path):
    rows = [["site", "a", "b", "y"], [None, 1, 2, "p"], [None, 3, 4, "q"], ["S", None, None, "p"]]
    with sheet_of(path, rows, top=3) as (sheet, _):
        sheet.merge_range("A2:D3", "Survey")
        sheet.merge_range("A5:A6", "N")
        sheet.merge_range("B7:C7", 7)
        sheet.merge_range("A8:D8", "Source: our own survey")
    with pytest.warns(InputNotice, match="header is on line 4|from line 8"):
        table = read_table(path, details=True)
    assert table.frame.columns == rows[0]
    assert table.frame.rows() == [("N", 1, 2, "p"), ("N", 3, 4, "q"), ("S", 7, 7, "p")]
    assert table.lines.tolist() == [5, 6, 7]


def test_a_merged_heading_over_the_names_is_a_title(path):
    with sheet_of(path, [[None, "Pb", "Cd"], ["a", 1, 2], ["b", 3, 4]], top=1) as (sheet, _):
        sheet.merge_range("A1:A2", "site")
        sheet.merge_range("B1:C1", "Metals")
    with pytest.warns(InputNotice, match="header is on line 2"):
        assert read_table(path).columns == ["site", "Pb", "Cd"]


def test_the_header_is_a_row_of_the_sheet(path):
    with sheet_of(path, [["p", "q"], ["a", "b"], [1, 2]], top=2):
        pass
    assert read_table(path, header=4).to_dicts() == [{"a": 1, "b": 2}]
    assert read_table(path, header="none")["x0"].to_list() == ["p", "a", "1"]


def test_formulas_without_a_value_are_blank_and_counted(path):
    with sheet_of(path, [["n", "x"], [1], [2], [3], [4]]) as (sheet, _):
        for row, value in enumerate(["#DIV/0!", "", 2.5, "#N/A"], start=1):
            sheet.write_formula(row, 1, "=1/A1", None, value)
    with pytest.warns(InputNotice, match="read as blank: 3") as caught:
        assert read_table(path)["x"].to_list() == [None, None, 2.5, None]
    assert len(caught) == 1


def test_times_and_durations_come_as_in_a_csv(path):
    with sheet_of(path, [["at", "took", "when", "ok"], [None, None, None, True]]) as (sheet, style):
        sheet.write_datetime(1, 0, dt.time(8, 30), style("hh:mm"))
        sheet.write_number(1, 1, 1.5, style("[h]:mm:ss"))
        sheet.write_datetime(1, 2, dt.datetime(2024, 2, 1, 9), style("dd/mm/yyyy hh:mm"))
    assert read_table(path).rows() == [("08:30:00", "36:00:00", "2024-02-01 09:00:00", "true")]


def test_an_ods_file_with_merged_cells_and_times(path):
    def cell(text, more=""):
        return (
            f'<table:table-cell office:value-type="string" {more}><text:p>{text}</text:p>'
            "</table:table-cell>"
        )

    time = '<table:table-cell office:value-type="time" office:time-value="PT{}H30M00S"/>'.format
    rows = [
        cell("site") + cell("took"),
        cell("N", 'table:number-rows-spanned="2"') + time("08"),
        "<table:covered-table-cell/>" + time("36"),
    ]
    spaces = " ".join(
        f'xmlns:{each}="urn:oasis:names:tc:opendocument:xmlns:{each}:1.0"'
        for each in ("office", "table", "text")
    )
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="s">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    assert read_table(path).rows() == [("N", "08:30:00"), ("N", "36:30:00")]
