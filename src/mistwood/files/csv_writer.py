"""Writing a frame as CSV that a spreadsheet shows, and `read_table` reads, as it was meant."""

from typing import BinaryIO

import polars as pl

from mistwood.files.formula_guard import guard

_ROWS_PER_WRITE = 100_000


def write_csv(frame: pl.DataFrame, file: BinaryIO) -> None:
    """Write UTF-8 with commas and decimal points. Formula-like names and cells are guarded."""
    names = guard(pl.Series(frame.columns, dtype=pl.String))
    columns = [_guarded(column).alias(name) for column, name in zip(frame, names, strict=True)]
    for start in range(0, max(frame.height, 1), _ROWS_PER_WRITE):
        block = pl.DataFrame(columns).slice(start, _ROWS_PER_WRITE)
        file.write(block.write_csv(include_header=start == 0).encode())


def _guarded(column: pl.Series) -> pl.Series:
    is_text = column.dtype in (pl.String, pl.Enum, pl.Categorical)
    return guard(column.cast(pl.String)) if is_text else column
