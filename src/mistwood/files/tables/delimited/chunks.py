"""A CSV or TSV file in pieces: one pass settles the columns' types, and a second gives the rows."""

import io
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

import polars as pl

from mistwood.files.tables.delimited.layout import Layout
from mistwood.files.tables.delimited.notes import without_notes
from mistwood.files.tables.delimited.reader import (
    column_sums,
    ends_with_totals,
    has_tidy_quotes,
    read_heading,
    read_rows,
    without_totals,
)
from mistwood.files.tables.delimited.records import records
from mistwood.files.tables.numbers import FileDeclarations, as_plain_numbers
from mistwood.files.tables.table_file import LineError, ReadOptions, TableFile

_WIDENING = (pl.Null(), pl.Int64(), pl.Float64(), pl.String())


def delimited_pieces(
    blocks: Callable[[], Iterable[bytes]], name: str, layout: Layout, options: ReadOptions
) -> Iterator[TableFile]:
    """The rows of a file whose UTF-8 lines `blocks` gives, from the top each time it is called."""
    reader = _Reader(layout, options.declared(read_heading(layout, name)))
    first_pass = reader.pieces(without_notes(blocks(), layout, name))
    types, last_line = _scan_types(first_pass, name, reader.declared)
    texts = {column for column, dtype in types.items() if dtype == pl.String}
    for piece in reader.pieces(without_notes(blocks(), layout, None), texts):
        rows = piece.filter(pl.Series(piece.lines <= last_line))
        columns = [
            _column(rows.frame, each, types[each]) for each in reader.declared if each in types
        ]
        yield TableFile(pl.DataFrame(columns), rows.lines)


@dataclass
class _Reader:
    layout: Layout
    declared: FileDeclarations
    proven: Collection[str] = ()

    def pieces(self, blocks: Iterable[bytes], texts: Collection[str] = ()) -> Iterator[TableFile]:
        above = 0
        for text in _whole_records(blocks, self.layout.separator):
            heading = max(self.layout.last_heading_line - above, 0)
            n_lines = text.count(b"\n")
            if n_lines > heading:
                piece = self._read(text, above, heading, texts)
                if not piece.frame.is_empty():
                    yield piece
            above += n_lines

    def _read(self, text: bytes, above: int, heading: int, texts: Collection[str]) -> TableFile:
        """Read `text`, which has `above` lines before it and opens with `heading` to skip."""
        layout = self.layout._replace(last_heading_line=heading)
        try:
            table, self.proven = read_rows(text, layout, self.declared, self.proven, texts)
        except LineError as error:
            raise type(error)(error.line + above, error.problem, error.column) from None
        return TableFile(table.frame, table.lines + above)


def _whole_records(blocks: Iterable[bytes], separator: str) -> Iterator[bytes]:
    """The same text, with no cut inside a quoted cell."""
    rest = b""
    for block in blocks:
        text = rest + block
        end = _end_of_records(text, separator)
        yield text[:end]
        rest = text[end:]
    yield rest


def _end_of_records(text: bytes, separator: str) -> int:
    """Where the last record starts if its quote is still open, or else where the text ends."""
    try:
        if not has_tidy_quotes(text, separator):
            for _ in records(text, separator):
                pass
    except LineError as error:
        if "unexpected end of data" in error.problem:
            return sum(map(len, islice(io.BytesIO(text), error.line - 1)))
    return len(text)


def _scan_types(
    pieces: Iterable[TableFile], name: str, declared: FileDeclarations
) -> tuple[dict[str, pl.DataType], int]:
    """The type that holds all of each column, and the last line that is not one of totals."""
    types: dict[str, pl.DataType] = {}
    sums, n_rows, last = defaultdict[str, float](float), 0, None
    for piece in pieces:
        if last:
            _widen(types, last.frame)
        for column, amount in column_sums(piece.frame).items():
            sums[column] += amount
        n_rows, last = n_rows + piece.frame.height, piece
    if last is None:
        return types, 0
    last_line = int(last.lines[-1])
    if ends_with_totals(last.frame, n_rows, sums):
        last, last_line = without_totals(last, name, declared), last_line - 1
    _widen(types, last.frame)
    return types, last_line


def _widen(types: dict[str, pl.DataType], frame: pl.DataFrame) -> None:
    for column in frame:
        found = column.dtype if column.count() else pl.Null()
        types[column.name] = max(types.get(column.name, found), found, key=_WIDENING.index)


def _column(frame: pl.DataFrame, name: str, dtype: pl.DataType) -> pl.Series:
    """A piece's column in the whole file's type. An unnamed one may be blank here, and absent."""
    column = frame.get_column(name, default=pl.Series(name, dtype=pl.String).clear(frame.height))
    return as_plain_numbers(column).cast(dtype) if dtype.is_numeric() else column.cast(pl.String)
