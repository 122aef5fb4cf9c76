"""`read_table`: the one door for table files. It picks the reader by the file's content."""

import os
from collections.abc import Iterator, Mapping
from functools import partial
from typing import IO, Any, Literal, overload

import polars as pl

from mistwood.errors import InputError, NoRowsError, notify
from mistwood.files.tables.arff import read_arff
from mistwood.files.tables.arff_header import is_arff
from mistwood.files.tables.delimited.chunks import delimited_pieces
from mistwood.files.tables.delimited.layout import find_layout
from mistwood.files.tables.delimited.reader import read_delimited
from mistwood.files.tables.excel import WORKBOOK_SIGNATURES, read_excel
from mistwood.files.tables.keel import is_keel, read_keel
from mistwood.files.tables.parquet import PARQUET_SIGNATURE, parquet_pieces, read_parquet
from mistwood.files.tables.source import (
    named_errors,
    open_source,
    opening,
    read_all,
    source_name,
    stream_encoding,
    to_utf8,
    utf8_blocks,
)
from mistwood.files.tables.table_file import ReadOptions, TableFile

PathName = str | os.PathLike[str]

PIECE_BYTES = 2**23
_OPENING_BYTES = 2**20


@overload
def read_table(path: PathName, *, details: Literal[True], **options: Any) -> TableFile: ...
@overload
def read_table(path: PathName, **options: Any) -> pl.DataFrame: ...
def read_table(  # type: ignore[misc]
    path: PathName,
    *,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    sheet: str | int | None = None,
    columns: Mapping[Any, Any] | None = None,
    details: bool = False,
) -> pl.DataFrame | TableFile:
    """Read a CSV, TSV, Excel, Parquet, ARFF or KEEL file into a frame that any estimator takes.

    Columns of plain numbers come as numbers. Any other column stays text, so that a cell such as
    `<0.05` or `007` keeps its meaning.

    Parameters
    ----------
    path
        The file, or `"-"` for standard input.
    encoding
        A Python codec name. UTF-8, UTF-16 and Windows-1252 need none.
    separator, decimal
        For CSV and TSV: the character between cells, and `"."` or `","`. By default, the ones
        that the file shows.
    sheet
        For a workbook: a sheet's name, or its position from 1. By default, the first with cells.
    columns
        Declarations, as the estimators take them. A categorical column stays text, just as it is
        written, and `"decimal"` settles a column's mark.
    details
        Return a `TableFile`, which has the `frame`, the row `weights`, the declared `target`,
        the stored `index` and the `lines` that the rows are on.

    Raises
    ------
    InputError
        If the file is malformed or ambiguous. The message names the file, the line and the cause.
    """
    name = source_name(path)
    with named_errors(name), open_source(path) as stream:
        table = _read(
            read_all(stream), name, ReadOptions(encoding, separator, decimal, sheet, columns)
        )
        _check_rows(table.frame.height if table.frame.width else 0)
    if details:
        return table
    numbering = table.unmarked_row_numbers()
    for column in numbering:
        notify(
            f"{name}: the index {column!r} numbers the rows, and is left out; details=True keeps it"
        )
    return table.frame.drop(pl.selectors.by_name(numbering)) if numbering else table.frame


def read_pieces(path: PathName, **options: Any) -> Iterator[TableFile]:
    """The rows that `read_table` gives, about `PIECE_BYTES` at a time if it is CSV or Parquet."""
    name, n_rows = source_name(path), 0
    with named_errors(name), open_source(path) as stream:
        for piece in _pieces(stream, name, ReadOptions(**options)):
            if not piece.frame.is_empty():
                n_rows += piece.frame.height
                yield piece
        _check_rows(n_rows)


def _check_rows(count: int) -> None:
    if not count:
        raise NoRowsError("it has a header but no rows")


def _pieces(stream: IO[bytes], name: str, options: ReadOptions) -> Iterator[TableFile]:
    signature = opening(stream, 8)
    if options.sheet is None and signature.startswith(PARQUET_SIGNATURE):
        return parquet_pieces(stream, PIECE_BYTES)
    is_text = options.sheet is None and not signature.startswith(WORKBOOK_SIGNATURES)
    if is_text and len(opening(stream, PIECE_BYTES + 1)) > PIECE_BYTES:
        encoding = options.encoding or stream_encoding(stream, name)
        blocks = partial(utf8_blocks, stream, encoding)
        top = next(blocks(_OPENING_BYTES), b"")
        if not is_arff(top):
            layout = find_layout(top, options.separator)
            return delimited_pieces(partial(blocks, PIECE_BYTES), name, layout, options)
    return iter([_read(read_all(stream), name, options)])


def _read(content: bytes, name: str, options: ReadOptions) -> TableFile:
    if content.startswith(WORKBOOK_SIGNATURES):
        return read_excel(content, name, options)
    if options.sheet is not None:
        raise InputError("it is not a workbook, so it has no sheets; leave out --sheet")
    if content.startswith(PARQUET_SIGNATURE):
        return read_parquet(content)
    text = to_utf8(content, options.encoding, name)
    if not is_arff(text):
        return read_delimited(text, name, options)
    return read_keel(text, name) if is_keel(text) else read_arff(text)
