"""The Parquet reader. Columns keep the types that the file gives them."""

import io
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import IO

import numpy as np
import polars as pl

from mistwood.errors import InputError, notify
from mistwood.files.tables.parquet.pandas_types import (
    Categories,
    as_in_pandas,
    stored_categories,
    stored_index,
)
from mistwood.files.tables.source import read_all
from mistwood.files.tables.table_file import TableFile, check_cell_count, checked_name
from mistwood.parsing.inference.identifiers import UNNAMED_INDEX

PARQUET_SIGNATURE = b"PAR1\x15"


def parquet_pieces(
    stream: IO[bytes], size: int | None, categories: Mapping[str, Categories] | None = None
) -> Iterator[TableFile]:
    """The table without an unnamed index, whole or about `size` bytes of numbers at a time.

    Its lines are its row numbers. `categories` are given if the file is one of several.
    """
    # polars moves the file's position, which a buffer in between would not notice.
    source = stream.raw if isinstance(stream, io.BufferedReader) else io.BytesIO(read_all(stream))
    with parquet_errors():
        categories = stored_categories(source) if categories is None else categories
        scan, n_rows, index = _scan(source)
        names = scan.collect_schema().names()
        orders = _orders({name: categories[name] for name in names if name in categories})
        if size is None:
            check_cell_count(len(names) * n_rows)
        step = n_rows + 1 if size is None else size // (8 * len(names) or 1) + 1
        for start in range(0, n_rows or 1, step):
            stored = scan.slice(start, step).collect()
            frame = pl.DataFrame([as_in_pandas(c, categories.get(c.name)) for c in stored])
            lines = np.arange(frame.height, dtype=np.int64) + start + 1
            yield TableFile(frame, lines, index=index, columns=orders)


@contextmanager
def parquet_errors() -> Iterator[None]:
    """Turn what a library raises about the data into an `InputError`."""
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InputError(f"the Parquet data is damaged or cut short ({error})") from error


def _scan(source: IO[bytes]) -> tuple[pl.LazyFrame, int, tuple[str, ...]]:
    """The columns, the number of rows, and which columns are a named index."""
    stored = stored_index(source)
    scan = pl.scan_parquet(source)
    schema = scan.collect_schema()
    for name, dtype in schema.items():
        _check_column(name, as_in_pandas(pl.Series(name, dtype=dtype), None).dtype)
    n_rows = scan.select(pl.len()).collect().item()
    scan = scan.drop(name for name in schema if UNNAMED_INDEX.fullmatch(name))
    return scan, n_rows, tuple(name for name in scan.collect_schema() if name in stored)


def _orders(categories: Mapping[str, Categories]) -> dict[str, dict[str, list[str]]]:
    ordered = {name: own for name, own in categories.items() if own.is_ordered and own.values}
    if lost := ", ".join(repr(name) for name, own in ordered.items() if not own.has_order):
        notify(f"the order of the levels of {lost} is lost; install pyarrow, or declare it")
    return {name: {"order": own.levels(name)} for name, own in ordered.items() if own.has_order}


def _check_column(name: str, dtype: pl.DataType) -> None:
    checked_name(name, 1)
    if dtype.is_nested() or dtype == pl.Binary:
        raise InputError(f"column {name!r} holds {dtype} values; flatten it or save it as text")
