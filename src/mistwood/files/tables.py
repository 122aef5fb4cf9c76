"""`read_table`: the one door for table files. It picks the reader by the file's content."""

import os
from typing import Literal, overload

import polars as pl

from mistwood.errors import InputError
from mistwood.files.arff import read_arff
from mistwood.files.arff_header import is_arff
from mistwood.files.delimited import read_delimited
from mistwood.files.excel import WORKBOOK_SIGNATURES, read_excel
from mistwood.files.keel import is_keel, read_keel
from mistwood.files.parquet import PARQUET_SIGNATURE, read_parquet
from mistwood.files.source import read_bytes, source_name, to_utf8
from mistwood.files.table_file import LineError, TableFile


@overload
def read_table(
    path: str | os.PathLike[str],
    *,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    sheet: str | int | None = None,
    details: Literal[False] = False,
) -> pl.DataFrame: ...
@overload
def read_table(
    path: str | os.PathLike[str],
    *,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    sheet: str | int | None = None,
    details: Literal[True],
) -> TableFile: ...
def read_table(
    path: str | os.PathLike[str],
    *,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    sheet: str | int | None = None,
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
        table = _read(read_bytes(path), name, encoding, separator, decimal, sheet)
        if table.frame.is_empty():
            raise InputError("it has a header but no rows")
    except InputError as error:
        joint = ", " if isinstance(error, LineError) else ": "
        raise InputError(f"{name}{joint}{error}") from None
    return table if details else table.frame


def _read(
    content: bytes,
    name: str,
    encoding: str | None,
    separator: str | None,
    decimal: str | None,
    sheet: str | int | None,
) -> TableFile:
    if content.startswith(WORKBOOK_SIGNATURES):
        return read_excel(content, name, sheet, decimal)
    if sheet is not None:
        raise InputError("it is not a workbook, so it has no sheets; leave out --sheet")
    if content.startswith(PARQUET_SIGNATURE):
        return read_parquet(content)
    text = to_utf8(content, encoding, name)
    if not is_arff(text):
        return read_delimited(text, name, separator, decimal)
    return read_keel(text, name) if is_keel(text) else read_arff(text)
