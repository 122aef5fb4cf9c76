"""Turning a text column into numbers, where that loses nothing."""

import polars as pl

# `007` is a code, and a whole number this long would be rounded as a float.
_CODE = r"^(?:0\d+|[+-]?\d{17,})$"


def as_plain_numbers(column: pl.Series) -> pl.Series:
    """`column` as integers or floats if every filled cell is a plain number, else unchanged."""
    if column.dtype != pl.String or not column.count():
        return column
    if column.head(100).cast(pl.Float64, strict=False).count() < column.head(100).count():
        return column
    for dtype in (pl.Int64, pl.Float64):
        numbers = column.cast(dtype, strict=False)
        if numbers.count() == column.count():
            suspects = column.filter(column.str.starts_with("0")) if dtype == pl.Int64 else column
            return column if suspects.str.contains(_CODE).any() else numbers
    return column
