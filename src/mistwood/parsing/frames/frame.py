"""Any accepted table behind one face, converted a column at a time and only when asked."""

from collections import Counter
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np
import polars as pl

from mistwood.arrays import Array, Floats, Indices
from mistwood.cells.limits import MAX_CELLS, MAX_COLUMNS, check_limit
from mistwood.errors import InputError
from mistwood.parsing.frames.series import (
    category_names,
    from_numpy,
    from_pandas,
    from_polars,
    is_pandas,
    refuse_complex,
)

_INTEGER_DTYPES = {pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.UInt8, pl.UInt16, pl.UInt32, pl.UInt64}
_NUMBER_DTYPES = {pl.Float32, pl.Float64, *_INTEGER_DTYPES}


def column_names(X: Any) -> list[str] | None:
    """The names of the columns, if they are text. A mix is refused, as by scikit-learn."""
    if isinstance(X, np.ndarray):
        return None if X.dtype.names is None else list(X.dtype.names)
    if isinstance(X, pl.LazyFrame):
        return X.collect_schema().names()
    names = list(X.column_names if hasattr(X, "column_names") else getattr(X, "columns", ()))
    n_texts = sum(isinstance(name, str) for name in names)
    if 0 < n_texts < len(names):
        raise TypeError(
            "Feature names are only supported if all input features have string names, but X has "
            f"{sorted({type(name).__name__ for name in names})} as column name types. "
            "Convert them with X.columns = X.columns.astype(str)."
        )
    return names if n_texts else None


def as_frame(X: Any) -> pl.DataFrame:
    """Any accepted table as a polars frame. Unnamed columns are called x0, x1 and so on.

    Polars has no ordered categorical: `ordered_levels` gives the orders that a frame cannot hold.
    """
    if isinstance(X, pl.DataFrame):
        return X
    frame = Frame(X)
    return pl.DataFrame({name: frame.column(at, name) for at, name in enumerate(frame.names)})


def ordered_levels(X: Any) -> dict[str, list[str]]:
    """The levels of each ordered pandas categorical, by column name."""
    if not is_pandas(X, "DataFrame"):
        return {}
    return {
        name: category_names(name, dtype)
        for name, dtype in zip(Frame(X).names, X.dtypes, strict=True)
        if getattr(dtype, "ordered", False)
    }


class Frame:
    """A NumPy array, a list of rows, or a pandas, polars or Arrow table."""

    def __init__(self, X: Any) -> None:
        self._table = _as_table(X)
        self.n_rows: int = self._table.shape[0]
        self.n_columns: int = self._table.shape[1]
        check_limit(self.n_columns, MAX_COLUMNS, "The table", "columns", "Is it transposed?")

    def check_filled(self) -> None:
        """Refuse a table without rows or without columns, in scikit-learn's words."""
        for count, things in ((self.n_rows, "sample(s)"), (self.n_columns, "feature(s)")):
            if count == 0:
                raise InputError(
                    f"Found array with 0 {things} (shape={(self.n_rows, self.n_columns)}) "
                    "while a minimum of 1 is required."
                )

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The table's own names, or x0, x1 and so on."""
        names = column_names(self._table) or [f"x{at}" for at in range(self.n_columns)]
        if len(set(names)) < len(names):
            repeated = Counter(names).most_common(1)[0][0]
            raise InputError(f"Several columns are named {repeated!r}. Give each its own name.")
        return tuple(map(str, names))

    @cached_property
    def numbers(self) -> Floats | None:
        """The whole table as floats, if it holds only numbers. No copy is made if none is due."""
        table = self._table
        if isinstance(table, np.ndarray):
            return table.astype(np.float64, copy=False) if table.dtype.kind in "biuf" else None
        if isinstance(table, pl.DataFrame):
            if not set(map(type, table.dtypes)) <= _NUMBER_DTYPES:
                return None
            return table.to_numpy().astype(np.float64, copy=False)
        if all(isinstance(each, np.dtype) and each.kind in "iuf" for each in set(table.dtypes)):
            return np.asarray(table.to_numpy(np.float64))
        return None

    @cached_property
    def enum_keys(self) -> dict[str, pl.Series]:
        """The codes of a polars table's Enum columns, from one query for them all."""
        if not isinstance(self._table, pl.DataFrame):
            return {}
        return self._table.select(pl.selectors.enum().to_physical()).to_dict()

    def rows(self) -> list[Any]:
        """Every cell as a Python object."""
        table = self._table
        if isinstance(table, pl.DataFrame):
            return table.rows()
        array = table if isinstance(table, np.ndarray) else table.to_numpy(object)
        return list(
            array if array.dtype.kind in "Mm" else array.tolist()
        )  # else times turn to ints

    def column(self, position: int, name: str) -> pl.Series:
        """One column. `name` is what an error calls it."""
        table = self._table
        if isinstance(table, pl.DataFrame):
            return from_polars(table.to_series(position))
        if isinstance(table, np.ndarray):
            return from_numpy(name, table[:, position])
        label = table.columns[position]
        by_label = isinstance(label, str) and table.columns.is_unique
        return from_pandas(name, table[label] if by_label else table.iloc[:, position])


def _as_table(X: Any) -> Any:
    if isinstance(X, pl.DataFrame) or is_pandas(X, "DataFrame"):
        return X
    if isinstance(X, pl.LazyFrame):
        return X.collect()
    if hasattr(X, "column_names") and hasattr(X, "__arrow_c_stream__"):
        return pl.DataFrame(X)
    if isinstance(X, np.ndarray) and X.dtype.names and X.ndim == 1:
        return pl.DataFrame({name: from_numpy(name, X[name]) for name in X.dtype.names})
    if hasattr(X, "toarray"):
        check_limit(X.shape[0] * X.shape[-1], MAX_CELLS, "X", "cells", "It is read as dense.")
        X = X.toarray()
    if isinstance(X, str | PathLike):
        raise InputError(f"Expected a table, not {X!r}. mistwood.read_table reads a file.")
    if isinstance(X, dict) or (isinstance(X, list) and X and isinstance(X[0], dict)):
        raise InputError("Expected a table, not dicts. Make them a pandas or polars DataFrame.")
    array = _as_array(X)
    if array.dtype.kind == "c":
        raise refuse_complex("X")
    if array.ndim != 2:
        raise InputError(
            f"Expected a 2D array or a data frame, got {array.ndim}D {type(X).__name__} instead. "
            "Reshape your data with array.reshape(-1, 1) if it is one column, or "
            "array.reshape(1, -1) if it is one row."
        )
    return array


def _as_array(X: Any) -> Array:
    if isinstance(X, np.ma.MaskedArray):
        gap: Any = np.nan if X.dtype.kind in "biuf" else None
        return np.where(np.ma.getmaskarray(X), gap, X.data)
    if not isinstance(X, (list, tuple)):
        return np.asarray(X)
    try:
        array = np.asarray(X)
    except ValueError:
        raise InputError("Every row of X must have the same number of single cells.") from None
    # NumPy writes the numbers of a mixed list as text; as objects they stay what they were.
    return np.array(X, object) if array.dtype.kind in "US" else array


def take_rows(table: Any, rows: Indices) -> Any:
    """Those rows of an array, a list or any kind of frame, as the same kind of thing."""
    if isinstance(table, list | tuple):
        return [table[row] for row in rows]
    is_by_position = hasattr(table, "iloc") or type(table).__module__.startswith("pyarrow")
    return table.take(rows) if is_by_position else table[rows]
