"""`read_table`: the one door for table files. It picks the reader by the file's content."""

import io
import os
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import IO, Any, Literal, overload

import polars as pl

from mistwood.errors import InputError, NoRowsError, notify
from mistwood.files.tables.arff import read_arff
from mistwood.files.tables.arff_header import is_arff
from mistwood.files.tables.delimited.chunks import delimited_pieces
from mistwood.files.tables.delimited.layout import find_layout
from mistwood.files.tables.delimited.reader import is_tidy_file, read_delimited
from mistwood.files.tables.excel import WORKBOOK_SIGNATURES, read_excel
from mistwood.files.tables.keel import is_keel, read_keel
from mistwood.files.tables.parquet.folder import (
    joined_pieces,
    names_many,
    partition_pieces,
    partitions,
)
from mistwood.files.tables.parquet.reader import PARQUET_SIGNATURE, parquet_pieces
from mistwood.files.tables.source import (
    is_normal,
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
from mistwood.parsing.frames.forks import refuse_after_fork

PathName = str | os.PathLike[str]

PIECE_BYTES = 2**23
_OPENING_BYTES = 2**20
_OPENING_LINES = 1000  # more than the layout is judged by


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
    header: int | str | None = None,
    columns: Mapping[Any, Any] | None = None,
    details: bool = False,
) -> pl.DataFrame | TableFile:
    """Read a CSV, TSV, Excel, Parquet, ARFF or KEEL file into a frame that any estimator takes.

    Columns of plain numbers come as numbers. Any other column stays text, so that a cell such as
    `<0.05` or `007` keeps its meaning.

    Parameters
    ----------
    path
        The file, `"-"` for standard input, or a folder or pattern of Parquet files.
    encoding
        A Python codec name. UTF-8, UTF-16 and Windows-1252 need none.
    separator, decimal
        For CSV and TSV: the character between cells, and `"."` or `","`. By default, the ones
        that the file shows.
    sheet
        For a workbook: a sheet's name, or its position from 1. By default, the first with cells.
    header
        For CSV, TSV and workbooks: the header's line or row, from 1. With `"none"`, 0 or False
        there is none, and the columns are called x0, x1 and so on. By default, it is found.
    columns
        Declarations, as the estimators take them. A categorical column stays text, just as it is
        written, and `"decimal"` settles a column's mark.
    details
        Return a `TableFile`, which has the `frame`, the row `weights`, the declared `target`,
        the stored `index`, the `columns` that it declares and the `lines` that the rows are on.

    Raises
    ------
    InputError
        If the file is malformed or ambiguous. The message names the file, the line and the cause.
    """
    name = source_name(path)
    options = ReadOptions(encoding, separator, decimal, sheet, columns, header)
    with named_errors(name):
        [table] = _tables(path, name, options, None)
        _check_rows(table.frame.height if table.frame.width else 0)
    if details:
        return table
    if ordered := [key for key in table.columns if "order" not in options.declared([key])[key]]:
        notify(
            f"{name}: a polars frame cannot hold the order of {', '.join(map(repr, ordered))}; to "
            "keep it, read with details=True and pass the result's columns to the estimator's"
        )
    numbering = table.unmarked_row_numbers()
    for column in numbering:
        notify(
            f"{name}: the index {column!r} numbers the rows, and is left out; details=True keeps it"
        )
    return table.frame.drop(pl.selectors.by_name(numbering)) if numbering else table.frame


def read_pieces(path: PathName, **options: Any) -> Iterator[TableFile]:
    """The rows that `read_table` gives, about `PIECE_BYTES` at a time if it is CSV or Parquet."""
    name, n_rows = source_name(path), 0
    with named_errors(name):
        for piece in _tables(path, name, ReadOptions(**options), PIECE_BYTES):
            if not piece.frame.is_empty():
                n_rows += piece.frame.height
                yield piece
        _check_rows(n_rows)


def _check_rows(count: int) -> None:
    if not count:
        raise NoRowsError("it has a header but no rows")


def _tables(
    path: PathName, name: str, options: ReadOptions, size: int | None
) -> Iterator[TableFile]:
    """The whole table, or with a `size` its pieces, if the format can be read in pieces."""
    refuse_after_fork()
    if parts := partitions(path):
        pieces = partition_pieces(parts, options, size)
        yield from pieces if size else [joined_pieces(pieces)]
    elif names_many(os.fspath(path)):
        raise InputError(
            "it is not a folder or pattern of Parquet files, and no file has this name"
        )
    else:
        with open_source(path) as stream:
            yield from _stream_tables(stream, name, options, size)


def _stream_tables(
    stream: IO[bytes], name: str, options: ReadOptions, size: int | None
) -> Iterable[TableFile]:
    signature = opening(stream, 8)
    if signature.startswith(WORKBOOK_SIGNATURES):
        return [read_excel(read_all(stream), name, options)]
    if signature.startswith(PARQUET_SIGNATURE):
        options.refuse_layout("Parquet")
        return parquet_pieces(stream, size)
    options.refuse_sheet()
    if size and len(opening(stream, size + 1)) > size:
        options = options._replace(encoding=options.encoding or stream_encoding(stream, name))
        blocks = partial(utf8_blocks, stream, str(options.encoding))
        top = next(blocks(_OPENING_BYTES), b"")
        if not is_arff(top):
            layout = find_layout(top, options)
            return delimited_pieces(partial(blocks, size), name, layout, options)
    if isinstance(stream, io.BufferedReader) and not options.encoding:
        stream.seek(0)
        top = stream.read(_OPENING_BYTES) + stream.readline()
        n_lines = top.count(b"\n") - (options.header_line or 0)
        is_long = len(top) > _OPENING_BYTES and n_lines > _OPENING_LINES
        is_long_table = is_long and is_normal(top) and not is_arff(top)
        if is_long_table and is_tidy_file(stream, layout := find_layout(top, options)):
            return [read_delimited(stream, name, options, layout)]
    return [_read_text(to_utf8(read_all(stream), options.encoding, name), name, options)]


def _read_text(text: bytes, name: str, options: ReadOptions) -> TableFile:
    if not is_arff(text):
        return read_delimited(text, name, options)
    options.refuse_layout("ARFF or KEEL")
    return read_keel(text, name) if is_keel(text, name) else read_arff(text)
