"""One column of NumPy, pandas or Python objects as a polars series."""

import datetime as dt
import sys
from decimal import Decimal
from numbers import Complex, Integral, Real
from typing import Any

import numpy as np
import polars as pl

from mistwood.arrays import Array
from mistwood.errors import InputError

_NUMBERS = (Real, Decimal, np.bool_)
_MOMENTS = (dt.date, dt.time, dt.timedelta)


def is_pandas(value: object, class_name: str) -> bool:
    """Test for a pandas class without importing pandas."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, getattr(pandas, class_name))


def refuse_complex(owner: str) -> InputError:
    """The error for complex numbers, in the words that scikit-learn uses."""
    return InputError(f"Complex data not supported: {owner} holds complex numbers.")


def number_text(number: float) -> str:
    """The shortest spelling of a number, so that 1 and 1.0 are one level."""
    return repr(float(number) + 0.0).removesuffix(".0")


def is_missing(cell: object) -> bool:
    """Whether an object is None, NaN, NaT or `pandas.NA`."""
    if isinstance(cell, (float, np.floating, Decimal, np.datetime64)):
        return bool(cell != cell)
    return cell is None or type(cell).__name__ in ("NAType", "NaTType")


def from_numpy(name: str, array: Array) -> pl.Series:
    """Convert a one-dimensional array of any dtype."""
    kind = array.dtype.kind
    if kind == "c":
        raise refuse_complex(f"column {name!r}")
    if kind == "f" and array.dtype != np.float32:
        return pl.Series(name, array.astype(np.float64, copy=False))
    if kind in "biuf":
        return pl.Series(name, array.astype(array.dtype.newbyteorder("="), copy=False))
    if kind in "Mm":
        return pl.Series(name, array.astype(f"{kind}8[us]"))
    return from_objects(name, array.tolist())


def from_pandas(name: str, column: Any) -> pl.Series:
    """Convert a pandas series, without needing pyarrow. A categorical becomes an Enum."""
    dtype = column.dtype
    if isinstance(dtype, np.dtype):
        return from_numpy(name, column.to_numpy())
    if dtype.name == "category":
        levels = category_names(name, dtype)
        codes = pl.Series(column.array.codes.astype(np.int64)).replace(-1, None)
        return pl.Series(name, levels, pl.Enum(levels)).gather(codes)
    if dtype.kind == "M" and getattr(dtype, "tz", None) is not None:
        utc = from_numpy(name, column.dt.tz_convert(None).to_numpy())
        return utc.dt.replace_time_zone("UTC")
    if dtype.kind == "f":
        return from_numpy(name, column.to_numpy(np.float64, na_value=np.nan))
    if dtype.name.startswith("period"):
        return from_pandas(name, column.dt.start_time)
    if getattr(dtype, "storage", None) == "pyarrow" and len(column) > 1000:
        return from_polars(pl.Series(name, column.array.__arrow_array__()))
    return from_objects(name, column.to_numpy(object, na_value=None).tolist())


def category_names(name: str, dtype: Any) -> list[str]:
    """The categories of a pandas dtype as text, in their order."""
    levels = [str(_cell_text(name, 0, category)) for category in dtype.categories.tolist()]
    if len(set(levels)) < len(levels):
        raise InputError(f"Column {name!r} has two categories that are written alike. Rename one.")
    return levels


def from_polars(series: pl.Series) -> pl.Series:
    """Bring the rarer polars dtypes to the usual ones."""
    dtype = series.dtype
    if dtype.is_nested() or isinstance(dtype, (pl.Object, pl.Binary)):
        return from_objects(series.name, series.to_list())
    if isinstance(dtype, (pl.Null, pl.Decimal, pl.Int128, pl.UInt128)):
        return series.cast(pl.Float64)
    return series


def from_objects(name: str, cells: list[Any]) -> pl.Series:
    """Convert Python objects: to their own type if they share one, and otherwise to text."""
    types = set(map(type, cells)) - {type(None)}
    if types == {str}:
        return pl.Series(name, cells, pl.String)
    if types and types <= {bool, np.bool_}:
        return pl.Series(name, [None if c is None else bool(c) for c in cells], pl.Boolean)
    if types == {int} and all(cell is None or abs(cell) < 2**63 for cell in cells):
        return pl.Series(name, cells, pl.Int64)
    if np.timedelta64 not in types and all(issubclass(each, _NUMBERS) for each in types):
        return _from_numbers(name, cells)
    filled = [None if is_missing(cell) else cell for cell in cells]
    if len(types := set(map(type, filled)) - {type(None)}) == 1:
        if types <= {bool, int, float}:
            return from_objects(name, filled)
        if issubclass(types.pop(), dt.timedelta):
            return pl.Series(name, filled, pl.Duration("us"))
    return pl.Series(name, [_cell_text(name, *each) for each in enumerate(filled)], pl.String)


def _from_numbers(name: str, cells: list[Any]) -> pl.Series:
    try:
        return pl.Series(name, np.array(cells, np.float64))
    except OverflowError:
        raise InputError(f"Column {name!r} holds an integer too large for a float.") from None


def _cell_text(name: str, row: int, cell: Any) -> str | None:
    if cell is None:
        return None
    if isinstance(cell, str):
        return str.__str__(cell)
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    if isinstance(cell, (bool, np.bool_)):
        return str(cell).lower()
    if isinstance(cell, (Integral, np.datetime64, *_MOMENTS)) or is_pandas(cell, "Interval"):
        return str(cell)
    if isinstance(cell, (Real, Decimal)):
        return number_text(float(cell))
    if isinstance(cell, Complex):
        raise refuse_complex(f"column {name!r}")
    raise TypeError(
        f"row {row + 1}, column {name!r}: each cell of the argument must be a string or a real "
        f"number, not {type(cell).__name__!r}"
    )
