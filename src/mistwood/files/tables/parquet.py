"""The Parquet reader. Columns keep the types that the file gives them."""

import io
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

import numpy as np
import polars as pl

from mistwood.errors import InputError
from mistwood.files.tables.source import read_all
from mistwood.files.tables.table_file import TableFile, check_cell_count, checked_name
from mistwood.parsing.inference.identifiers import UNNAMED_INDEX

PARQUET_SIGNATURE = b"PAR1\x15"


def read_parquet(content: bytes) -> TableFile:
    """Read the table without an unnamed index. Its lines are its row numbers."""
    with _parquet_errors():
        scan, n_rows, index = _scan(io.BytesIO(content))
        check_cell_count(len(scan.collect_schema()) * n_rows)
        return _rows(scan, 0, n_rows, index)


def parquet_pieces(stream: IO[bytes], size: int) -> Iterator[TableFile]:
    """The same rows, in pieces of about `size` bytes of numbers."""
    # polars moves the file's position, which a buffer in between would not notice.
    source = stream.raw if isinstance(stream, io.BufferedReader) else io.BytesIO(read_all(stream))
    with _parquet_errors():
        scan, n_rows, index = _scan(source)
        step = size // (8 * len(scan.collect_schema()) or 1) + 1
        for start in range(0, n_rows, step):
            yield _rows(scan, start, step, index)


@contextmanager
def _parquet_errors() -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InputError(f"the Parquet data is damaged or cut short ({error})") from error


def _scan(source: IO[bytes]) -> tuple[pl.LazyFrame, int, tuple[str, ...]]:
    """The columns, the number of rows, and which columns are a named index."""
    stored = _stored_index(source)
    scan = pl.scan_parquet(source)
    schema = scan.collect_schema()
    for name, dtype in schema.items():
        _check_column(name, dtype)
    n_rows = scan.select(pl.len()).collect().item()
    scan = scan.drop(name for name in schema if UNNAMED_INDEX.fullmatch(name))
    return scan, n_rows, tuple(name for name in scan.collect_schema() if name in stored)


def _stored_index(source: IO[bytes]) -> list[object]:
    """What pandas' metadata lists as the index: names of columns, and ranges that have none."""
    source.seek(0)
    metadata = pl.read_parquet_metadata(source)
    source.seek(0)
    with suppress(LookupError, TypeError, ValueError):
        return list(json.loads(metadata["pandas"])["index_columns"])
    return []


def _rows(scan: pl.LazyFrame, start: int, count: int, index: tuple[str, ...]) -> TableFile:
    frame = scan.slice(start, count).collect()
    return TableFile(frame, np.arange(frame.height, dtype=np.int64) + start + 1, index=index)


def _check_column(name: str, dtype: pl.DataType) -> None:
    checked_name(name, 1)
    if dtype.is_nested() or dtype == pl.Binary:
        raise InputError(f"column {name!r} holds {dtype} values; flatten it or save it as text")
