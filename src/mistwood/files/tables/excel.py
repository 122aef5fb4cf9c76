"""The workbook reader. A sheet becomes text, so that it is read by the rules of a CSV file."""

import datetime as dt
import io
from collections.abc import Iterable
from functools import partial
from typing import Any
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile

import polars as pl
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from mistwood.errors import InputError, notify
from mistwood.files.tables.delimited.layout import find_layout
from mistwood.files.tables.delimited.notes import notes_size
from mistwood.files.tables.delimited.reader import read_delimited
from mistwood.files.tables.excel_xml import Merge, count_unsaved_formulas, ods_merges
from mistwood.files.tables.source import check_unpacked_size
from mistwood.files.tables.table_file import ReadOptions, TableFile, check_cell_count

_ZIP = b"PK\x03\x04"
WORKBOOK_SIGNATURES = (_ZIP, b"\xd0\xcf\x11\xe0")
# How calamine gives a duration of a day or more in an .ods file.
_ODS_DURATION = r"^PT(\d+)H(\d\d)M(\d\d(?:\.\d+)?)S$"


def read_excel(content: bytes, name: str, options: ReadOptions) -> TableFile:
    """Read one sheet. The table's lines are the sheet's row numbers."""
    try:
        sheet, merges, n_unsaved = _load(content, name, options.sheet)
    except (CalamineError, BadZipFile, ParseError, KeyError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"it is not a readable workbook ({cause}); save it as CSV") from error
    if sheet.start is None:
        raise InputError(f"the sheet {sheet.name!r} is empty; --sheet picks another")
    check_cell_count(sheet.height * sheet.width)
    rows = sheet.to_python(preserve_errors=True, empty_as_none=True)
    columns: list[list[Any]] = [list(column) for column in zip(*rows, strict=True)]
    if n_blank := n_unsaved + sum(list(map(type, cells)).count(CellError) for cells in columns):
        notify(f"{name}: formulas with an error or no saved value are read as blank: {n_blank:,}")
    top, left = sheet.start
    merges = [((a - top, b - left), (c - top, d - left)) for (a, b), (c, d) in merges]
    # Spread sideways, a title or a note would look like a row, so the table is found first.
    _fill(columns, [(first, (last[0], first[1])) for first, last in merges])
    text = _text(columns, top, options.decimal)
    layout = find_layout(text, options._replace(separator="\t"))
    if wide := [(first, last) for first, last in merges if last[1] > first[1]]:
        end = text.count(b"\n", 0, len(text) - notes_size(text, layout))
        _fill(columns, [m for m in wide if layout.last_heading_line <= m[0][0] + top < end])
        text = _text(columns, top, options.decimal)
    return read_delimited(text, name, options, layout)


def _load(
    content: bytes, name: str, wanted: str | int | None
) -> tuple[CalamineSheet, list[Merge], int]:
    """The sheet, its merged cells, and how many of its formulas have no saved value."""
    archive = ZipFile(io.BytesIO(content)) if content.startswith(_ZIP) else None
    check_unpacked_size(sum(member.file_size for member in archive.infolist()) if archive else 0)
    is_ods = archive is not None and "content.xml" in archive.namelist()
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    load = partial(book.get_sheet_by_name, load_merged_cells=not is_ods)
    if wanted is None:
        sheet = _first_filled(map(load, _worksheets(book)), name)
    else:
        sheet = load(_named(book.sheet_names, wanted))
    if archive and is_ods:
        return sheet, ods_merges(archive, sheet.name), 0
    n_unsaved = count_unsaved_formulas(archive, sheet.name) if archive else 0
    return sheet, sheet.merged_cell_ranges, n_unsaved


def _worksheets(book: CalamineWorkbook) -> list[str]:
    """Their titles, with the visible ones first."""
    sheets = (each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet)
    return [s.name for s in sorted(sheets, key=lambda s: s.visible != SheetVisibleEnum.Visible)]


def _first_filled(sheets: Iterable[CalamineSheet], name: str) -> CalamineSheet:
    filled = (sheet for sheet in sheets if sheet.start is not None)
    if (first := next(filled, None)) is None:
        raise InputError("every sheet is empty")
    if others := [sheet.name for sheet in filled]:
        notify(f"{name}: read the sheet {first.name!r}; --sheet picks another: {_listed(others)}")
    return first


def _named(titles: list[str], sheet: str | int) -> str:
    """The sheet with this title, or else at this position, counting from 1."""
    if sheet in titles:
        return str(sheet)
    if str(sheet).isdecimal() and 1 <= int(sheet) <= len(titles):
        return titles[int(sheet) - 1]
    raise InputError(f"it has no sheet {sheet!r}; its sheets are {_listed(titles)}")


def _listed(titles: list[str]) -> str:
    return ", ".join(map(repr, titles))


def _fill(columns: list[list[Any]], merges: list[Merge]) -> None:
    """Overwrite the cells of each merge with its first, as far as the sheet has cells."""
    for (top, left), (bottom, right) in merges:
        if 0 <= left < len(columns) and 0 <= top < len(columns[left]):
            for cells in columns[left : right + 1]:
                cells[top : bottom + 1] = [columns[left][top]] * len(cells[top : bottom + 1])


def _text(columns: list[list[Any]], top: int, decimal: str | None) -> bytes:
    """The sheet as TSV with one line for each row, of which `top` are above `columns`."""
    frame = pl.DataFrame({str(at): _spelled(cells, decimal) for at, cells in enumerate(columns)})
    return b"\n" * top + frame.write_csv(include_header=False, separator="\t").encode()


def _spelled(cells: list[Any], decimal: str | None) -> pl.Series:
    numbers = pl.Series([c if type(c) is float else None for c in cells], dtype=pl.Float64)
    others = [None if c is None or type(c) is float else _cell_text(c) for c in cells]
    text = numbers.cast(pl.String).str.strip_suffix(".0")
    text = text.zip_with(numbers.is_not_null(), pl.Series(others, dtype=pl.String))
    if decimal == ",":
        is_number = text.cast(pl.Float64, strict=False).is_not_null()
        text = text.str.replace(".", ",", literal=True).zip_with(is_number, text)
    text = text.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "${1}")
    text = text.str.replace(_ODS_DURATION, "${1}:${2}:${3}")
    return text.str.replace_all(r"\s*[\r\n]\s*", " ")


def _cell_text(cell: object) -> str | None:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, dt.timedelta):
        hours, rest = divmod(abs(cell), dt.timedelta(hours=1))
        return f"{'-' * (cell.days < 0)}{hours:02}:{str(rest).partition(':')[2]}"
    return None if isinstance(cell, CellError) else str(cell).lower()
