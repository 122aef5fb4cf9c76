"""`read_table`: the one door for table files. It picks the reader by the file's content."""

import os
from typing import Literal, overload

import polars as pl

from mistwood.errors import InputError
from mistwood.files.arff import read_arff
from mistwood.files.arff_header import is_arff
from mistwood.files.delimited import read_delimited
from mistwood.files.source import read_bytes, source_name, to_utf8
from mistwood.files.table_file import LineError, TableFile

_BINARY_FORMATS = {
    b"PK\x03\x04": "a workbook or a zip archive",
    b"\xd0\xcf\x11\xe0": "an Excel workbook",
    b"PAR1\x15": "a Parquet file",
}


@overload
def read_table(
    path: str | os.PathLike[str],
    *,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    details: Literal[False] = False,
) -> pl.DataFrame: ...
@overload
def read_table(
    path: str | os.PathLike[str],
    *,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    details: Literal[True],
) -> TableFile: ...
def read_table(
    path: str | os.PathLike[str],
    *,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    details: bool = False,
) -> pl.DataFrame | TableFile:
    """Read a CSV, TSV or ARFF file, plain or gzipped, into a frame that any estimator takes.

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
    details
        Return a `TableFile`, which has the `frame`, the row `weights`, the declared `target`
        and the `lines` that the rows are on.

    Raises
    ------
    InputError
        If the file is malformed or ambiguous. The message names the file, the line and the cause.
    """
    name = source_name(path)
    try:
        table = _read(read_bytes(path), name, encoding, separator, decimal)
    except InputError as error:
        joint = ", " if isinstance(error, LineError) else ": "
        raise InputError(f"{name}{joint}{error}") from None
    return table if details else table.frame


def _read(
    content: bytes, name: str, encoding: str | None, separator: str | None, decimal: str | None
) -> TableFile:
    for signature, kind in _BINARY_FORMATS.items():
        if content.startswith(signature):
            raise InputError(f"it is {kind}, which mistwood does not read; save it as CSV")
    text = to_utf8(content, encoding, name)
    table = read_arff(text) if is_arff(text) else read_delimited(text, name, separator, decimal)
    if table.frame.is_empty():
        raise InputError("it has a header but no rows")
    return table
