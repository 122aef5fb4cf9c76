"""What pandas stores beside Parquet's own types: its index, categories, periods and intervals."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from types import SimpleNamespace
from typing import IO, Any, NamedTuple

import numpy as np
import polars as pl

from mistwood.errors import InputError
from mistwood.parsing.frames.series import category_names

_MONTHS = ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"]
_DAYS = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"]
_MONTHS_IN = {"Y": 12, "A": 12, "Q": 3, "M": 1}
_NUMPY_UNITS = {"H": "h", "min": "m", "T": "m", "S": "s", "L": "ms", "U": "us", "N": "ns"}


class Categories(NamedTuple):
    """Those of one pandas categorical."""

    values: list[Any]
    is_ordered: bool
    has_order: bool = True  # whether `values` are in an order that can be trusted

    def levels(self, name: str) -> list[str]:
        return category_names(name, SimpleNamespace(categories=np.array(self.values, object)))


def stored_index(source: IO[bytes]) -> list[object]:
    """What pandas' metadata lists as the index: names of columns, and ranges that have none."""
    return _metadata(source, "index_columns")


def _metadata(source: IO[bytes], key: str) -> list[Any]:
    source.seek(0)
    metadata = pl.read_parquet_metadata(source)
    source.seek(0)
    with suppress(LookupError, TypeError, ValueError):
        return list(json.loads(metadata["pandas"])[key])
    return []


def stored_categories(source: IO[bytes]) -> dict[str, Categories]:
    """The categories of each categorical. Parquet keeps their order only if they are text."""
    ordered, found = {}, {}
    with suppress(LookupError, TypeError):
        columns = (c for c in _metadata(source, "columns") if c["pandas_type"] == "categorical")
        ordered = {c["field_name"]: bool(c["metadata"]["ordered"]) for c in columns}
    scan = pl.scan_parquet(source)
    for name, dtype in scan.collect_schema().items():
        if name in ordered and not isinstance(dtype, pl.BaseExtension):
            is_text = dtype in (pl.String, pl.Categorical, pl.Enum)
            values = _dictionary(source, name) if is_text else None
            has_order = values is not None or not is_text
            if values is None:
                cells = scan.select(pl.nth(scan.collect_schema().names().index(name)).unique())
                values = sorted(cells.collect().to_series().drop_nulls())
            found[name] = Categories(values, ordered[name], has_order)
    return found


def _dictionary(source: IO[bytes], name: str) -> list[str] | None:
    """A column's dictionary in its stored order, which polars does not give."""
    try:
        from pyarrow import ArrowException
        from pyarrow.parquet import ParquetFile
    except ImportError:
        return None
    try:
        batches = ParquetFile(source, read_dictionary=[name]).iter_batches(columns=[name])
        return [*dict.fromkeys(v for batch in batches for v in batch[0].dictionary.to_pylist())]
    except ArrowException as error:
        raise OSError(error) from error


def joined_categories(files: Iterable[Mapping[str, Categories]]) -> dict[str, Categories]:
    """The categories of a table that is spread over several files."""
    joined: dict[str, Categories] = {}
    for categories in files:
        for name, own in categories.items():
            values = [*dict.fromkeys(joined.get(name, own).values + own.values)]
            is_text = any(isinstance(value, str) for value in values)
            joined[name] = own._replace(values=values if is_text else sorted(values))
    return joined


def as_in_pandas(column: pl.Series, categories: Categories | None) -> pl.Series:
    """The column as `from_pandas` gives the one that was saved."""
    dtype = column.dtype
    if isinstance(dtype, pl.BaseExtension):
        cells, facts = column.ext.storage(), dtype.ext_metadata() or "{}"
        if dtype.ext_name() == "pandas.period":
            return _period_starts(cells, json.loads(facts)["freq"])
        if dtype.ext_name() == "pandas.interval":
            return _intervals(cells, json.loads(facts)["closed"])
    if categories is None:
        return column
    levels = categories.levels(column.name)
    if not column.count() or isinstance(categories.values[0], str):
        return column.cast(pl.String).cast(pl.Enum(levels))
    return column.replace_strict(categories.values, levels, return_dtype=pl.Enum(levels))


def _period_starts(ordinals: pl.Series, frequency: str) -> pl.Series:
    """pandas counts periods from 1970, and names a year, quarter or week by its end."""
    unit, _, end = frequency.lstrip("0123456789").partition("-")
    counts = ordinals.fill_null(0).to_numpy()
    if unit in _MONTHS_IN:
        starts = (counts * _MONTHS_IN[unit] + _MONTHS.index(end or "DEC") - 11).astype("M8[M]")
    elif unit == "W":
        starts = (counts * 7 + _DAYS.index(end or "SUN") - 10).astype("M8[D]")
    elif unit == "B":
        starts = np.busday_offset(np.datetime64("1970-01-01"), counts)
    elif (unit := _NUMPY_UNITS.get(unit, unit)) in ("D", *_NUMPY_UNITS.values()):
        starts = counts.astype(f"M8[{unit}]")
    else:
        raise InputError(f"column {ordinals.name!r} holds periods of {frequency!r}; save dates")
    return pl.Series(ordinals.name, starts.astype("M8[us]")).set(ordinals.is_null(), None)


def _intervals(ends: pl.Series, closed: str) -> pl.Series:
    opening, closing = "(["[closed in ("left", "both")], ")]"[closed in ("right", "both")]
    pairs = ends.struct.unnest().iter_rows()
    texts = [None if low is None else f"{opening}{low}, {high}{closing}" for low, high in pairs]
    return pl.Series(ends.name, texts, pl.String)
