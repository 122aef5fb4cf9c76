"""The CSV and TSV reader."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Collection, Mapping
from typing import IO

import numpy as np
import polars as pl

from mistwood.errors import notify
from mistwood.files.tables.delimited.layout import Layout, find_layout
from mistwood.files.tables.delimited.notes import TAIL_BYTES, notes_size, without_notes
from mistwood.files.tables.delimited.records import records
from mistwood.files.tables.delimited.writer import unguard
from mistwood.files.tables.numbers import (
    FileDeclarations,
    as_plain_numbers,
    as_whole_numbers,
    keeps_text,
    with_decimal_points,
)
from mistwood.files.tables.source import is_normal, read_all
from mistwood.files.tables.table_file import LineError, ReadOptions, TableFile, checked_name
from mistwood.parsing.columns.source import map_columns
from mistwood.parsing.inference.words import MAX_SPELLINGS

Text = bytes | io.BufferedReader  # UTF-8, or an open file that `is_tidy_file`

_BLOCK_BYTES = 2**18  # stay in the processor's cache
_LONG = 10_000  # cells, from which it pays to look at the distinct ones first
_TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt):?", re.IGNORECASE)
_PLAIN_FLOAT = re.compile(r"(-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?)?")
_SURE_POINT = re.compile(r"-?(0\.\d+|\d+\.(\d\d?|\d{4,}))([eE].*)?")
_OTHER_HEADER = "If the header is elsewhere or absent, use --header LINE or --header none"


def read_delimited(
    text: Text, name: str, options: ReadOptions, layout: Layout | None = None
) -> TableFile:
    """`name` is what notices call the file."""
    layout = layout or find_layout(_content(text), options)
    declared = options.declared(read_heading(layout, name))
    if isinstance(text, bytes):
        [text] = without_notes([text], layout, name)
    table, _ = read_rows(text, layout, declared)
    if ends_with_totals(table.frame, table.frame.height):
        return without_totals(table, name, declared)
    return table


def is_tidy_file(file: IO[bytes], layout: Layout) -> bool:
    """Whether polars can map the file as it is, which spares a copy of it."""
    file.seek(max(0, file.seek(0, io.SEEK_END) - TAIL_BYTES))
    tail = file.read()
    file.seek(0)
    while block := file.read(_BLOCK_BYTES) + file.readline():
        if not is_normal(block) or not has_tidy_quotes(block, layout.separator):
            return False
    return not notes_size(tail, layout)


def _content(text: Text) -> bytes:
    return text if isinstance(text, bytes) else read_all(text)


def read_heading(layout: Layout, name: str) -> list[str]:
    """The names of the columns, with a notice of any line around them that is left out."""
    names = _column_names(layout)
    for notice in layout.notices:
        notify(f"{name}: {notice}")
    return names


def read_rows(
    text: Text,
    layout: Layout,
    declared: FileDeclarations,
    proven: Collection[str] = (),
    texts: Collection[str] = (),
) -> tuple[TableFile, set[str]]:
    """The rows below the heading, and the decimal marks that are proven.

    Where `text` is part of a file, the rest may have `proven` marks, and columns to be `texts`.
    """
    names, texts = list(declared), {*texts, *_texts(declared)}
    floats = {at for at in _float_positions(layout) if names[at] not in texts}
    floats = {at for at in floats if declared[names[at]]["decimal"] != "," not in proven}
    table = _read_regular(text, layout, names, floats) or _read_irregular(text, layout, names)
    table = _without_blanks(table, layout, texts)
    frame, proven = with_decimal_points(table, declared, layout.separator, proven)
    return _with_numbers(TableFile(frame, table.lines), texts), proven


def _texts(declared: FileDeclarations) -> set[str]:
    return {name for name, keys in declared.items() if keeps_text(keys) or "words" in keys}


def _column_names(layout: Layout) -> list[str]:
    header = layout.header
    if not layout.has_header:
        return [f"x{position}" for position in range(len(header.cells))]
    written = unguard(pl.Series(header.cells).str.strip_chars())
    names = [name or f"Unnamed: {position}" for position, name in enumerate(written)]
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        advice = f"rename all but one. {_OTHER_HEADER}"
        raise LineError(header.line, f"{count} columns are named {name!r}; {advice}")
    return [checked_name(name, header.line) for name in names]


def _sampled(layout: Layout, position: int) -> list[str]:
    return [row.cells[position] for row in layout.sample if position < len(row.cells)]


def _float_positions(layout: Layout) -> set[int]:
    """Columns that open with many decimal-point numbers, which polars can parse as it reads."""
    columns = (_sampled(layout, position) for position in range(len(layout.header.cells)))
    return {
        position
        for position, cells in enumerate(columns)
        if all(map(_PLAIN_FLOAT.fullmatch, cells))
        and any(map(_SURE_POINT.fullmatch, cells))
        and len(set(cells)) > MAX_SPELLINGS + 1
    }


def _parse(
    text: Text, separator: str, names: list[str], floats: set[int], skip: int = 0
) -> pl.DataFrame:
    schema = {name: pl.Float64 if at in floats else pl.String for at, name in enumerate(names)}
    if not isinstance(text, bytes):
        text.seek(0)
    return pl.read_csv(
        text,
        has_header=False,
        separator=separator,
        schema=schema,
        skip_lines=skip,
        raise_if_empty=False,
    )


def _read_regular(
    text: Text, layout: Layout, names: list[str], floats: set[int]
) -> TableFile | None:
    """Read a file that has one full row on each line. Any other file gives None."""
    skip, separator = layout.last_heading_line, layout.separator
    if separator == " " or (isinstance(text, bytes) and not has_tidy_quotes(text, separator)):
        return None
    try:
        frame = _parse(text, separator, names, floats, skip)
    except pl.exceptions.PolarsError:
        return _read_regular(text, layout, names, set()) if floats else None
    if _has_short_rows(text, skip, separator, frame):
        return None
    return TableFile(frame, np.arange(frame.height, dtype=np.int64) + skip + 1)


def has_tidy_quotes(text: bytes, separator: str) -> bool:
    """Whether quotes only ever enclose a whole cell on one line. polars misreads stray ones."""
    if b'"' not in text:
        return True
    codes, start = np.frombuffer(text, np.uint8), 0
    may_touch = np.isin(np.arange(256), list(f'{separator}\n"'.encode()))
    while start < len(text):  # in blocks of whole lines
        stop = text.find(b"\n", start + _BLOCK_BYTES) + 1 or len(text)
        block, start = codes[start:stop], stop
        quotes, ends = np.flatnonzero(block == ord('"')), np.flatnonzero(block == ord("\n"))
        if block[-1] != ord("\n") or (np.searchsorted(quotes, ends) % 2).any():
            return False
        if not (may_touch[block[quotes[::2] - 1]] & may_touch[block[quotes[1::2] + 1]]).all():
            return False
    return True


def _has_short_rows(text: Text, skip: int, separator: str, frame: pl.DataFrame) -> bool:
    """Whether polars padded any row with nulls, which it does without a word."""
    if not frame.to_series(-1).has_nulls():
        return False
    body = _content(text).split(b"\n", skip)[-1]
    inside_cells = sum(
        column.str.count_matches(separator, literal=True).sum()
        for column in frame
        if column.dtype == pl.String
    )
    return body.count(separator.encode()) - inside_cells != frame.height * (frame.width - 1)


def _read_irregular(text: Text, layout: Layout, names: list[str]) -> TableFile:
    """Go record by record, to name a ragged row or else to hand polars a regular file."""
    regular, lines, width = io.StringIO(), [], len(names)
    writer = csv.writer(regular, lineterminator="\n")
    named = max(at for at, cell in enumerate(layout.header.cells) if cell.strip()) + 1
    for line, _, cells in records(_content(text), layout.separator, layout.last_heading_line):
        if len(cells) < named or "".join(cells[width:]).strip():
            raise LineError(line, _ragged(len(cells), named, layout))
        writer.writerow(cells[:width] + [""] * (width - len(cells)))
        lines.append(line)
    starts = np.array(lines, dtype=np.int64)
    return TableFile(_parse(regular.getvalue().encode(), ",", names, set()), starts)


def _ragged(found: int, expected: int, layout: Layout) -> str:
    advice = (
        f"put quotes around any cell that holds {layout.separator!r}, or name the --separator"
        if found > expected
        else "complete the row or remove it"
    )
    fitting = sum(len(row.cells) == len(layout.header.cells) for row in layout.sample)
    if layout.has_header and fitting <= len(layout.sample) / 2:
        advice += f". {_OTHER_HEADER}"
    first = "the header" if layout.has_header else "the first row"
    return f"{first} has {expected} columns but this row has {found}; {advice}"


def _without_blanks(table: TableFile, layout: Layout, texts: Collection[str]) -> TableFile:
    """Trim cells, and drop empty rows and the empty columns that have no name."""
    columns = map_columns(
        lambda c: _trimmed(c if c.name in texts else as_whole_numbers(c)),
        table.frame.get_columns(),
        len(table.lines),
    )
    headed = zip(columns, layout.header.cells, strict=True)
    frame = pl.DataFrame([c for c, heading in headed if heading.strip() or c.count()])
    filled = frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
    return TableFile(frame, table.lines).filter(filled)


def _trimmed(column: pl.Series) -> pl.Series:
    if column.dtype != pl.String:
        return column
    is_repetitive = len(column) > _LONG and column.head(_LONG).n_unique() < _LONG / 100
    if is_repetitive and _trimmed_text(distinct := column.unique()).equals(distinct):
        return column
    return _trimmed_text(column)


def _trimmed_text(column: pl.Series) -> pl.Series:
    cells = unguard(column.str.strip_chars())
    return cells.replace("", None) if (cells == "").any() else cells


def _with_numbers(table: TableFile, texts: Collection[str]) -> TableFile:
    columns = [c if c.name in texts else as_plain_numbers(c) for c in table.frame]
    return TableFile(pl.DataFrame(columns), table.lines)


def column_sums(frame: pl.DataFrame) -> dict[str, float]:
    """The sum of each column of numbers."""
    return {column.name: float(column.sum()) for column in frame if column.dtype.is_numeric()}


def ends_with_totals(
    frame: pl.DataFrame, n_rows: int, sums: Mapping[str, float] | None = None
) -> bool:
    """Whether the last row calls itself a total, and in some column is the sum of the rest.

    `n_rows` and `sums` cover the whole table, which ends with `frame` or by default is it.
    """
    if n_rows < 3 or not any(_TOTAL.fullmatch(str(cell)) for cell in frame.row(-1)):
        return False
    sums = sums or column_sums(frame)
    ends = ((sums[column.name], column[-1]) for column in frame if column.dtype.is_numeric())
    return any(last and math.isclose(whole - last, last, rel_tol=1e-4) for whole, last in ends)


def without_totals(table: TableFile, name: str, declared: FileDeclarations) -> TableFile:
    """Leave out the last row, with a notice."""
    notify(f"{name}: line {table.lines[-1]} holds totals, and is left out")
    return _with_numbers(TableFile(table.frame.head(-1), table.lines[:-1]), _texts(declared))
