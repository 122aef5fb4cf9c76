"""One partition of a table, and where its rows came from."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from mistwood.arrays import Array, Indices
from mistwood.errors import CellError, InputError, within


@dataclass(frozen=True)
class Part:
    """`X` is a pandas or a polars frame. An error names `origin`, `unit` and one of `lines`."""

    X: Any
    y: Any
    weights: Any
    origin: str
    lines: Indices  # (n_rows,)
    unit: str = "row"
    notices: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.lines)

    def take(self, rows: Array) -> "Part":
        """Some rows of `X`, without their labels."""
        X = self.X[rows] if isinstance(self.X, pl.DataFrame) else self.X.iloc[rows]
        return replace(self, X=X, y=None, weights=None, lines=self.lines[rows])


def part_of(
    partition: Any, number: int, target: str | None, weight: str | None, origin: str | None
) -> Part:
    """A partition of a Dask frame. The last three arguments name columns that are not inputs."""
    name = f"partition {number}"
    if origin is not None and partition[origin].nunique() == 1:
        name = f"{partition[origin].iloc[0]}, {name}"
    X = partition.drop(columns=[each for each in (target, weight, origin) if each is not None])
    y, weights = (None if each is None else partition[each] for each in (target, weight))
    return Part(X, y, weights, name, np.arange(1, len(partition) + 1))


def check_columns(frame: Any, names: Sequence[str | None]) -> None:
    if not hasattr(frame, "to_delayed") or not hasattr(frame, "columns"):
        raise InputError(f"Expected a Dask frame, not {type(frame).__name__}.")
    for name in names:
        if not isinstance(name, Hashable) or hasattr(name, "to_delayed"):
            raise InputError(f"Name a column of the frame, in place of the {type(name).__name__}.")
        if name is not None and name not in frame.columns:
            raise InputError(f"The frame has no column named {name!r}.")


def join_tables(parts: Sequence[Part]) -> Any:
    """Their `X`, end to end. A column that is text in one part becomes text."""
    tables = [part.X for part in parts]
    for part in parts:
        if list(part.X.columns) != list(tables[0].columns):
            raise InputError(f"{part.origin}: its columns are not those of {parts[0].origin}.")
    if not isinstance(tables[0], pl.DataFrame):
        return _join_pandas(tables)
    kinds = {name: {table.schema[name] for table in tables} for name in tables[0].columns}
    mixed = [n for n, own in kinds.items() if len(own) > 1 and not all(k.is_numeric() for k in own)]
    as_text = dict.fromkeys(mixed, pl.String)
    return pl.concat([table.cast(as_text) for table in tables], how="vertical_relaxed")


def _join_pandas(tables: list[Any]) -> Any:
    """pandas forgets that a column is categorical if the parts' categories differ."""
    table = pd.concat(tables, ignore_index=True)
    for at, kinds in enumerate(zip(*(own.dtypes for own in tables), strict=True)):
        if any(kind.name == "category" for kind in kinds):
            table.isetitem(at, table.iloc[:, at].astype(_joint_categories(kinds)))
    return table


def _joint_categories(kinds: Sequence[Any]) -> Any:
    """They are ordered if those of every part are, and the parts leave only one order possible."""
    if not all(getattr(kind, "ordered", False) for kind in kinds):
        return "category"
    steps = {step for kind in kinds for step in pairwise(kind.categories)}
    sorter = TopologicalSorter[Any]({level: () for kind in kinds for level in kind.categories})
    for lower, higher in steps:
        sorter.add(higher, lower)
    with suppress(CycleError):
        if steps.issuperset(pairwise(order := list(sorter.static_order()))):
            return pd.CategoricalDtype(order, ordered=True)
    return "category"


@contextmanager
def errors_of(*parts: Part) -> Iterator[None]:
    """Say where an error lies. A bad cell's row counts through `parts`, end to end."""
    try:
        yield
    except CellError as error:
        raise InputError(error.told(partial(_place_of, parts))) from None
    except InputError as error:
        if len(parts) > 1:
            raise
        raise within(f"{parts[0].origin}: ", error) from None


def _place_of(parts: Sequence[Part], row: int) -> str:
    for part in parts:
        if row < len(part):
            break
        row -= len(part)
    return f"{part.origin}, {part.unit} {part.lines[row]}"
