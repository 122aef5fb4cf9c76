"""A table after reading: every cell as a number, a level, or something less exact."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray


class Shapes(NamedTuple):
    """The imprecise numeric cells, ordered by column and then by row.

    A cell is the trapezoid `corners`, which covers intervals and triangles. `<0.05` has the corners
    (-inf, -inf, 0.05, 0.05) and `>9` has (9, 9, inf, inf). A value with a standard deviation has
    four equal corners and a `deviation` above 0.
    """

    row: NDArray[np.int64] = np.empty(0, np.int64)
    column: NDArray[np.int64] = np.empty(0, np.int64)
    corners: NDArray[np.float64] = np.empty((0, 4))
    deviation: NDArray[np.float64] = np.empty(0)

    def for_kernels(self) -> "Shapes":
        """Writeable and in C order, which is the one form that kernels are compiled for."""
        parts: list[Any] = [np.require(part, requirements=["C", "W"]) for part in self]
        return Shapes(*parts)


class Mixtures(NamedTuple):
    """Cells that name several levels: one entry per level, ordered by column, row and level.

    The shares of one cell are above 0 and sum to 1.
    """

    row: NDArray[np.int64] = np.empty(0, np.int64)
    column: NDArray[np.int64] = np.empty(0, np.int64)
    level: NDArray[np.int64] = np.empty(0, np.int64)
    share: NDArray[np.float64] = np.empty(0)


@dataclass(frozen=True)
class Cells:
    """The cells of a schema's `inputs`, in that order.

    `values` (rows × inputs, in C or Fortran order, perhaps the caller's own read-only array) holds
    a number, the index of a level, or NaN for a missing cell. Where a cell is listed in `shapes` or
    `mixtures`, `values` holds its best single stand-in: the centre of gravity, the limit itself, or
    the heaviest level. A table of plain numbers pays for nothing but `values`.
    """

    values: NDArray[np.float64]
    shapes: Shapes = field(default_factory=Shapes)
    mixtures: Mixtures = field(default_factory=Mixtures)

    def __len__(self) -> int:
        return len(self.values)

    def __reduce__(self) -> tuple[Any, ...]:
        if len(self.shapes.row) or len(self.mixtures.row):
            return Cells, (self.values, self.shapes, self.mixtures)
        return Cells, (self.values,)  # a cluster moves very many small pieces

    def take(self, rows: ArrayLike | slice) -> "Cells":
        """The cells of some distinct rows, in the order given."""
        chosen = rows if isinstance(rows, slice) else row_indices(rows, len(self))
        values = self.values[chosen]
        if not len(self.shapes.row) and not len(self.mixtures.row):
            return Cells(values)
        if isinstance(rows, slice) and rows.step in (None, 1):
            start = rows.indices(len(self))[0]
            run, n_columns = (start, start + len(values)), values.shape[1]
            return Cells(
                values, _cut(self.shapes, run, n_columns), _cut(self.mixtures, run, n_columns)
            )
        new_row = np.full(len(self), -1, np.int64)
        new_row[chosen] = np.arange(len(values))
        return Cells(values, _renumber(self.shapes, new_row), _renumber(self.mixtures, new_row))


Entries = TypeVar("Entries", Shapes, Mixtures)


def row_indices(rows: ArrayLike | slice, n_rows: int) -> NDArray[np.int64]:
    """Turn a slice, a mask or a list of rows into an array of indices."""
    if isinstance(rows, slice):
        return np.arange(*rows.indices(n_rows), dtype=np.int64)
    chosen = np.asarray(rows)
    return np.flatnonzero(chosen) if chosen.dtype == bool else chosen.astype(np.int64, copy=False)


def join_entries(parts: Sequence[Entries]) -> Entries:
    """Put one or more lists of entries end to end."""
    return type(parts[0])(*map(np.concatenate, zip(*parts, strict=True)))


def join_cells(parts: Sequence[Cells]) -> Cells:
    """Tables of one schema, end to end."""
    starts = list(accumulate(map(len, parts), initial=0))

    def join(lists: list[Entries]) -> Entries:
        moved = [own._replace(row=own.row + at) for own, at in zip(lists, starts, strict=False)]
        return in_order(join_entries(moved))

    values = np.concatenate([part.values for part in parts])
    return Cells(values, join([p.shapes for p in parts]), join([p.mixtures for p in parts]))


def append_entries(old: Entries, new: Entries, first_row: int) -> Entries:
    """Add the entries of a table whose rows follow from `first_row`."""
    if not len(new.row):
        return old
    joined = join_entries([old, new._replace(row=new.row + first_row)])
    return select(joined, np.argsort(joined.column, kind="stable"))


def in_order(entries: Entries) -> Entries:
    """Sort by column and row. The levels of one cell keep their order."""
    order = np.lexsort((entries.row, entries.column))
    return select(entries, order)


def _cut(entries: Entries, run: tuple[int, int], n_columns: int) -> Entries:
    """The entries of a run of rows, found by bisection within each column."""
    edges = np.searchsorted(entries.column, np.arange(n_columns + 1)).tolist()
    spans = [
        np.arange(*(start + np.searchsorted(entries.row[start:stop], run)))
        for start, stop in pairwise(edges)
        if start < stop
    ]
    if not spans:
        return entries
    found = select(entries, np.concatenate(spans))
    return found._replace(row=found.row - run[0])


def _renumber(entries: Entries, new_row: NDArray[np.int64]) -> Entries:
    moved = entries._replace(row=new_row[entries.row])
    return in_order(select(moved, moved.row >= 0))


def select(entries: Entries, chosen: NDArray[Any]) -> Entries:
    arrays: list[Any] = [array[chosen] for array in entries]
    return type(entries)(*arrays)


class ColumnCells(NamedTuple):
    """The cells of one column. The entries of `shapes` and `mixtures` all say column 0."""

    values: NDArray[np.float64]
    shapes: Shapes = Shapes()
    mixtures: Mixtures = Mixtures()
    unknown: NDArray[np.int64] = np.empty(0, np.int64)
    """The rows that name a level which the column does not have."""
