"""The workbook reader. A sheet becomes text, so that it is read by the rules of a CSV file."""

import io
import zipfile
from functools import partial

import fastexcel
import polars as pl

from mistwood.errors import InputError, notify
from mistwood.files.tables.delimited.reader import read_delimited
from mistwood.files.tables.source import check_unpacked_size
from mistwood.files.tables.table_file import ReadOptions, TableFile

_ZIP = b"PK\x03\x04"
WORKBOOK_SIGNATURES = (_ZIP, b"\xd0\xcf\x11\xe0")


def read_excel(content: bytes, name: str, options: ReadOptions) -> TableFile:
    """Read one sheet. The table's lines are the sheet's row numbers."""
    sheet, decimal = options.sheet, options.decimal
    try:
        if content.startswith(_ZIP):
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                check_unpacked_size(sum(member.file_size for member in archive.infolist()))
        book = fastexcel.read_excel(content)
        chosen = _first_filled(book, name) if sheet is None else _named(book.sheet_names, sheet)
        cells = _cells(book, chosen, decimal)
    except (fastexcel.FastExcelError, zipfile.BadZipFile) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"it is not a readable workbook ({cause}); save it as CSV") from error
    if cells.is_empty():
        raise InputError(f"the sheet {chosen!r} is empty; --sheet picks another")
    text = cells.write_csv(include_header=False, separator="\t")
    return read_delimited(text.encode(), name, options._replace(separator="\t"))


def _first_filled(book: fastexcel.ExcelReader, name: str) -> str:
    top = partial(book.load_sheet, header_row=None, n_rows=1, dtypes="string")
    sheets = map(top, book.sheet_names)
    filled = sorted((s for s in sheets if s.width), key=lambda s: s.visible != "visible")
    if not filled:
        raise InputError("every sheet is empty")
    first, *others = (sheet.name for sheet in filled)
    if others:
        notify(f"{name}: read the sheet {first!r}; --sheet picks another: {_listed(others)}")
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


def _cells(book: fastexcel.ExcelReader, title: str, decimal: str | None) -> pl.DataFrame:
    texts = book.load_sheet(title, header_row=None, skip_rows=0, dtypes="string").to_polars()
    numbers = book.load_sheet(title, header_row=None, skip_rows=0, dtypes="float").to_polars()
    return pl.DataFrame([_spelled(*pair, decimal) for pair in zip(texts, numbers, strict=True)])


def _spelled(text: pl.Series, numbers: pl.Series, decimal: str | None) -> pl.Series:
    """A column's cells, each on one line. fastexcel's own text rounds numbers to nine places."""
    shown = text.cast(pl.Float64, strict=False)
    text = numbers.cast(pl.String).zip_with((shown != numbers).fill_null(False), text)
    if decimal == ",":
        text = text.str.replace(".", ",", literal=True).zip_with(shown.is_not_null(), text)
    text = text.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "${1}")
    return text.str.replace_all(r"\s*[\r\n]\s*", " ")
