"""The Parquet reader. Columns keep the types that the file gives them."""

import io

import numpy as np
import polars as pl

from mistwood.errors import InputError
from mistwood.files.table_file import TableFile, check_cell_count, checked_name

PARQUET_SIGNATURE = b"PAR1\x15"
_PANDAS_INDEX = "__index_level_"


def read_parquet(content: bytes) -> TableFile:
    """Read the table without pandas' unnamed index. Its lines are its row numbers."""
    try:
        scan = pl.scan_parquet(io.BytesIO(content))
        schema = scan.collect_schema()
        for name, dtype in schema.items():
            _check_column(name, dtype)
        check_cell_count(len(schema) * scan.select(pl.len()).collect().item())
        frame = scan.drop(name for name in schema if name.startswith(_PANDAS_INDEX)).collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InputError(f"the Parquet data is damaged or cut short ({error})") from error
    return TableFile(frame, np.arange(1, frame.height + 1, dtype=np.int64))


def _check_column(name: str, dtype: pl.DataType) -> None:
    checked_name(name, 1)
    if dtype.is_nested() or dtype == pl.Binary:
        raise InputError(f"column {name!r} holds {dtype} values; flatten it or save it as text")
