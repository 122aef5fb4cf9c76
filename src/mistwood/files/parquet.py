"""The Parquet reader. Columns keep the types that the file gives them."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

import numpy as np
import polars as pl

from mistwood.errors import InputError
from mistwood.files.source import read_all
from mistwood.files.table_file import TableFile, check_cell_count, checked_name

PARQUET_SIGNATURE = b"PAR1\x15"
_PANDAS_INDEX = "__index_level_"


def read_parquet(content: bytes) -> TableFile:
    """Read the table without pandas' unnamed index. Its lines are its row numbers."""
    with _parquet_errors():
        scan, n_rows = _scan(io.BytesIO(content))
        check_cell_count(len(scan.collect_schema()) * n_rows)
        return _rows(scan, 0, n_rows)


def parquet_pieces(stream: IO[bytes], size: int) -> Iterator[TableFile]:
    """The same rows, in pieces of about `size` bytes of numbers."""
    source = stream if isinstance(stream, io.BufferedReader) else io.BytesIO(read_all(stream))
    with _parquet_errors():
        scan, n_rows = _scan(source)
        step = size // (8 * len(scan.collect_schema()) or 1) + 1
        for start in range(0, n_rows, step):
            yield _rows(scan, start, step)


@contextmanager
def _parquet_errors() -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InputError(f"the Parquet data is damaged or cut short ({error})") from error


def _scan(source: IO[bytes]) -> tuple[pl.LazyFrame, int]:
    scan = pl.scan_parquet(source)
    schema = scan.collect_schema()
    for name, dtype in schema.items():
        _check_column(name, dtype)
    n_rows = scan.select(pl.len()).collect().item()
    return scan.drop(name for name in schema if name.startswith(_PANDAS_INDEX)), n_rows


def _rows(scan: pl.LazyFrame, start: int, count: int) -> TableFile:
    frame = scan.slice(start, count).collect()
    return TableFile(frame, np.arange(frame.height, dtype=np.int64) + start + 1)


def _check_column(name: str, dtype: pl.DataType) -> None:
    checked_name(name, 1)
    if dtype.is_nested() or dtype == pl.Binary:
        raise InputError(f"column {name!r} holds {dtype} values; flatten it or save it as text")
