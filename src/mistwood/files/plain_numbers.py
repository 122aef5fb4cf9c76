"""Turning a text column into numbers, where that loses nothing."""

import polars as pl

# `007` is a code, and a whole number this long would be rounded as a float.
_CODE = r"^(?:0\d+|[+-]?\d{17,})$"


def as_whole_numbers(column: pl.Series) -> pl.Series:
    """`column` as integers if every filled cell is a plain one, else unchanged."""
    numbers = _cast_all(column, pl.Int64())
    if numbers is None or column.filter(column.str.starts_with("0")).str.contains(_CODE).any():
        return column
    return numbers


def as_plain_numbers(column: pl.Series) -> pl.Series:
    """`column` as integers or floats if every filled cell is a plain number, else unchanged."""
    column = as_whole_numbers(column)
    numbers = _cast_all(column, pl.Float64())
    return column if numbers is None or column.str.contains(_CODE).any() else numbers


def as_numbers(text: pl.Series) -> pl.Series:
    """A column declared numeric: integers if all are written whole. Other text becomes null."""
    whole = text.cast(pl.Int64, strict=False)
    return whole if 0 < whole.count() == text.count() else text.cast(pl.Float64, strict=False)


def _cast_all(column: pl.Series, dtype: pl.DataType) -> pl.Series | None:
    if column.dtype != pl.String or not column.count():
        return None
    for cells in (column.head(100), column):  # The first few rule out most text at no cost.
        numbers = cells.cast(dtype, strict=False)
        if numbers.count() < cells.count():
            return None
    return numbers
