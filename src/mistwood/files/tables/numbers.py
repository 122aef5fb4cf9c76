"""Plain numbers in a text column, and the decimal and thousands marks of a file."""

import polars as pl

from mistwood.errors import InputError
from mistwood.files.tables.table_file import TableFile, refuse_cells

# `007` is a code, and a whole number this long would be rounded as a float.
_CODE = r"^(?:0\d+|[+-]?\d{17,})$"


def as_whole_numbers(column: pl.Series) -> pl.Series:
    """`column` as integers if every filled cell is a plain one, else unchanged."""
    numbers = _cast_all(column, pl.Int64())
    if numbers is None or column.filter(column.str.starts_with("0")).str.contains(_CODE).any():
        return column
    return numbers


def as_plain_numbers(column: pl.Series) -> pl.Series:
    """`column` as integers or floats if every filled cell is a plain number, else unchanged."""
    column = as_whole_numbers(column)
    numbers = _cast_all(column, pl.Float64())
    return column if numbers is None or column.str.contains(_CODE).any() else numbers


def as_numbers(text: pl.Series) -> pl.Series:
    """A column declared numeric: integers if all are written whole. Other text becomes null."""
    whole = text.cast(pl.Int64, strict=False)
    return whole if 0 < whole.count() == text.count() else text.cast(pl.Float64, strict=False)


def _cast_all(column: pl.Series, dtype: pl.DataType) -> pl.Series | None:
    if column.dtype != pl.String or not column.count():
        return None
    for cells in (column.head(100), column):  # The first few rule out most text at no cost.
        numbers = cells.cast(dtype, strict=False)
        if numbers.count() < cells.count():
            return None
    return numbers


_SPACERS = "'’ \u00a0\u202f\u2009"
_THOUSANDS = {".": f"[,{_SPACERS}]", ",": f"[.{_SPACERS}]"}
_JUDGED_CELLS = 10_000
_ADVICE = "say which mark is decimal with --decimal point or --decimal comma (decimal= in Python)"


def _notation(decimal: str) -> str:
    """A pattern for cells made of numbers written with this decimal mark.

    Brackets and braces count only where a space or a semicolon parts their members: `[1,2]` is an
    interval in any file.
    """
    whole = rf"(?:[1-9]\d{{0,2}}(?:{_THOUSANDS[decimal]}\d{{3}})+|\d+)"
    fraction = rf"[{decimal}]\d+"
    number = rf"[-+−]?(?:{whole}(?:{fraction})?|{fraction})(?:[eE][-+−]?\d+)?"
    amount = rf"{number}\s*(?:[%‰+]|[\pL°][\pL\d°/²³·^]*)?"
    opening = r"(?i:nd|about|ca\.?)?\s*[<>≤≥＜＞~≈$€£]?=?\s*"
    link = r"\s*(?:±|\+/?-|[-–—]|\.\.|to)\s*"
    then = r"\s*(?:;|,\s)\s*"
    member = rf"{number}\s*/[^,;{{}}]+"
    return (
        rf"^(?:{opening}{amount}(?:{link}{amount})?"
        rf"|[\[(]\s*{number}(?:{then}{number})+\s*[\])]"
        rf"|\{{\s*{member}(?:{then}{member})*\}})$"
    ).replace(r"\d", "[0-9]")


NOTATION = {decimal: _notation(decimal) for decimal in ".,"}


def with_decimal_points(
    table: TableFile, decimal: str | None, separator: str, proven: str | None = None
) -> tuple[pl.DataFrame, str | None]:
    """The frame with its numbers and notations in decimal points and without thousands marks.

    With it comes the mark that is now proven, if any. `proven` is that of the file's other rows.
    """
    if decimal not in (None, ".", ","):
        raise InputError(f"the decimal mark must be '.' or ',', not {decimal!r}")
    texts = [column for column in table.frame if column.dtype == pl.String]
    # Semicolons are what decimal-comma spreadsheets write, so there `1.234` is in doubt as well.
    doubtful = "[.,]" if separator == ";" or decimal == "," else ","
    marked = rf"[0-9]{doubtful}[0-9]|^{doubtful}[0-9]|[0-9][{_SPACERS}][0-9]{{3}}"
    numeric = [column for column in texts if _is_numeric(column)]
    if not any(column.str.contains(marked).any() for column in numeric):
        return table.frame, proven or ("." if pl.Float64 in table.frame.dtypes else None)
    mark = decimal or _shown_mark(table, numeric, doubtful, proven)
    return table.frame.with_columns(_respelled(column, mark or ".") for column in numeric), mark


def _is_numeric(column: pl.Series) -> bool:
    """Whether most of the cells with a digit in them are numbers or notations."""
    for rows in (column.head(4 * _JUDGED_CELLS), column):  # The top usually has enough of them.
        cells = rows.filter(rows.str.contains("[0-9]")).head(_JUDGED_CELLS)
        if len(cells) == _JUDGED_CELLS or len(rows) == len(column):
            break
    fits = cells.str.contains(NOTATION["."]) | cells.str.contains(NOTATION[","])
    return fits.sum() > len(cells) / 2


def _shown_mark(
    table: TableFile, numeric: list[pl.Series], doubtful: str, proven: str | None
) -> str | None:
    """The decimal mark that some cell proves and none contradicts."""
    fits = [(c, c.str.contains(NOTATION["."]), c.str.contains(NOTATION[","])) for c in numeric]
    shows_point = (
        proven == "."
        or pl.Float64 in table.frame.dtypes
        or any((point & ~comma).any() for _, point, comma in fits)
    )
    if proven == ",":
        problem = f"has a decimal point, but other cells have decimal commas; {_ADVICE}"
        for column, point, comma in fits:
            refuse_cells(column, point & ~comma, table.lines, problem)
        return ","
    if shows_point:
        problem = f"has a decimal comma, but other cells have decimal points; {_ADVICE}"
        for column, point, comma in fits:
            refuse_cells(column, comma & ~point, table.lines, problem)
        return "."
    if any((comma & ~point).any() for _, point, comma in fits):
        return ","
    for column, point, _ in fits:
        in_doubt = point & column.str.contains(rf"[0-9]{doubtful}[0-9]{{3}}")
        refuse_cells(column, in_doubt, table.lines, f"can be read in two ways; {_ADVICE}")
    return None


def _respelled(column: pl.Series, decimal: str) -> pl.Series:
    cells = column
    for _ in range(2):  # Matches cannot overlap, so one pass takes every other mark.
        cells = cells.str.replace_all(rf"([0-9]){_THOUSANDS[decimal]}([0-9]{{3}})", "${1}${2}")
    if decimal == ",":
        cells = cells.str.replace_all(r",([0-9])", ".${1}")
    cells = cells.str.replace_all(r"\s*;\s*", ", ")
    return cells.zip_with(column.str.contains(NOTATION[decimal]).fill_null(False), column)
