"""The CSV and TSV reader."""

import csv
import io
import re
from collections import Counter
from itertools import pairwise

import numpy as np
import polars as pl
from numpy.typing import NDArray

from mistwood.errors import notify
from mistwood.files.decimal_marks import with_decimal_points
from mistwood.files.delimited_layout import Layout, find_layout, records
from mistwood.files.formula_guard import unguard
from mistwood.files.plain_numbers import as_plain_numbers
from mistwood.files.table_file import LineError, TableFile

_NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?")
_PLAIN_FLOAT = re.compile(r"(-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?)?")
_SURE_POINT = re.compile(r"-?(0\.\d+|\d+\.(\d\d?|\d{4,}))([eE].*)?")


def read_delimited(text: bytes, name: str, separator: str | None, decimal: str | None) -> TableFile:
    """Read UTF-8 `text`. `name` is what notices call the file."""
    layout = find_layout(text, separator)
    names = _column_names(layout)
    if layout.titles:
        notify(f"{name}: the header is on line {layout.header.line}; the text above it is left out")
    floats = set() if decimal == "," else _float_positions(layout)
    table = _read_regular(text, layout, names, floats) or _read_irregular(text, layout, names)
    table = _without_blanks(table, layout)
    frame = with_decimal_points(table, decimal, layout.separator)
    return TableFile(pl.DataFrame([as_plain_numbers(column) for column in frame]), table.lines)


def _column_names(layout: Layout) -> list[str]:
    header = layout.header
    if _looks_like_a_row(layout):
        problem = "this looks like a row of data; add a header line that names the columns"
        raise LineError(header.line, problem)
    written = unguard(pl.Series(header.cells).str.strip_chars())
    names = [name or f"Unnamed: {position}" for position, name in enumerate(written)]
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise LineError(header.line, f"{count} columns are named {name!r}; rename all but one")
    return names


def _looks_like_a_row(layout: Layout) -> bool:
    """Whether the header has only numbers, and words that come again further down their columns."""
    numbers = []
    for position, cell in enumerate(layout.header.cells):
        if _NUMBER.fullmatch(cell.strip()):
            numbers.append(float(cell.replace(",", ".")))
        elif cell.strip() and cell not in _sampled(layout, position):
            return False
    # Positions and wavelengths are common names for columns, and they rise from left to right.
    rising = len(numbers) == len(layout.header.cells) and all(a < b for a, b in pairwise(numbers))
    return bool(numbers) and (bool(layout.titles) or not rising)


def _sampled(layout: Layout, position: int) -> list[str]:
    return [row.cells[position] for row in layout.sample if position < len(row.cells)]


def _float_positions(layout: Layout) -> set[int]:
    """Columns that open with plain decimal-point numbers, which polars can parse as it reads."""
    columns = (_sampled(layout, position) for position in range(len(layout.header.cells)))
    return {
        position
        for position, cells in enumerate(columns)
        if all(map(_PLAIN_FLOAT.fullmatch, cells)) and any(map(_SURE_POINT.fullmatch, cells))
    }


def _parse(
    text: bytes, separator: str, names: list[str], floats: set[int], skip: int = 0
) -> pl.DataFrame:
    # Columns go by position here: polars reads a name such as `*` or `^a$` as a pattern.
    schema = {str(at): pl.Float64 if at in floats else pl.String for at in range(len(names))}
    frame = pl.read_csv(
        text,
        has_header=False,
        separator=separator,
        schema=schema,
        skip_lines=skip,
        raise_if_empty=False,
    )
    frame.columns = names
    return frame


def _read_regular(
    text: bytes, layout: Layout, names: list[str], floats: set[int]
) -> TableFile | None:
    """Read a file that has one full row on each line. Any other file gives None."""
    skip, separator = layout.header.last_line, layout.separator
    if separator == " " or (b'"' in text and f'{separator} "'.encode() in text):
        return None
    try:
        frame = _parse(text, separator, names, floats, skip)
    except pl.exceptions.PolarsError:
        return _read_regular(text, layout, names, set()) if floats else None
    # polars pads a short row with nulls, and lets a quoted cell run over a line end.
    if frame.to_series(-1).has_nulls() or b'"' in text:
        body = b"".join(text.split(b"\n", skip)[skip:]).removesuffix(b"\n")
        if body.count(b"\n") + 1 != frame.height or _has_short_rows(body, separator, frame):
            return None
    return TableFile(frame, np.arange(frame.height, dtype=np.int64) + skip + 1)


def _has_short_rows(body: bytes, separator: str, frame: pl.DataFrame) -> bool:
    inside_cells = sum(
        column.str.count_matches(separator, literal=True).sum()
        for column in frame
        if column.dtype == pl.String
    )
    return body.count(separator.encode()) - inside_cells != frame.height * (frame.width - 1)


def _read_irregular(text: bytes, layout: Layout, names: list[str]) -> TableFile:
    """Go record by record, to name a ragged row or else to hand polars a regular file."""
    regular, lines, width = io.StringIO(), [], len(names)
    writer = csv.writer(regular, lineterminator="\n")
    named = max(at for at, cell in enumerate(layout.header.cells) if cell.strip()) + 1
    for line, _, cells in records(text, layout.separator):
        if line <= layout.header.line:
            continue
        if len(cells) < named or "".join(cells[width:]).strip():
            raise LineError(line, _ragged(len(cells), named, layout.separator))
        writer.writerow(cells[:width] + [""] * (width - len(cells)))
        lines.append(line)
    starts: NDArray[np.int64] = np.array(lines, dtype=np.int64)
    return TableFile(_parse(regular.getvalue().encode(), ",", names, set()), starts)


def _ragged(found: int, expected: int, separator: str) -> str:
    advice = (
        f"put quotes around any cell that holds {separator!r}, or name the --separator"
        if found > expected
        else "complete the row or remove it"
    )
    return f"the header has {expected} columns but this row has {found}; {advice}"


def _without_blanks(table: TableFile, layout: Layout) -> TableFile:
    """Trim cells, and drop empty rows and the empty columns that have no name."""
    columns = [_trimmed(column) if column.dtype == pl.String else column for column in table.frame]
    frame = pl.DataFrame(
        column
        for column, heading in zip(columns, layout.header.cells, strict=True)
        if heading.strip() or column.count()
    )
    filled = frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
    return TableFile(frame, table.lines).filter(filled)


def _trimmed(column: pl.Series) -> pl.Series:
    return unguard(column.str.strip_chars()).replace("", None)
