"""A table after reading: every cell as a number, a level, or something less exact."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from mistwood.arrays import Array, Floats, Indices


class Trapezoids(NamedTuple):
    """The imprecise numeric cells, ordered by column and then by row.

    A cell is the trapezoid `corners`, which covers intervals and triangles. `<0.05` has the corners
    (-inf, -inf, 0.05, 0.05) and `>9` has (9, 9, inf, inf). A value with a standard deviation has
    four equal corners and a `deviation` above 0.
    """

    row: Indices = np.empty(0, np.int64)  # (n_cells,)
    column: Indices = np.empty(0, np.int64)  # (n_cells,)
    corners: Floats = np.empty((0, 4))  # (n_cells, 4)
    deviation: Floats = np.empty(0)  # (n_cells,)

    def for_kernels(self) -> "Trapezoids":
        """Writeable and in C order, which is the one form that kernels are compiled for."""
        parts: list[Any] = [np.require(part, requirements=["C", "W"]) for part in self]
        return Trapezoids(*parts)


class Mixtures(NamedTuple):
    """Cells that name several levels: one entry per level, ordered by column, row and level.

    The shares of one cell are above 0 and sum to 1.
    """

    row: Indices = np.empty(0, np.int64)  # (n_entries,)
    column: Indices = np.empty(0, np.int64)  # (n_entries,)
    level: Indices = np.empty(0, np.int64)  # (n_entries,)
    share: Floats = np.empty(0)  # (n_entries,)


@dataclass(frozen=True)
class Cells:
    """The cells of a schema's `inputs`, in that order.

    `values` holds a number, the index of a level, or NaN for a missing cell. For a cell listed in
    `trapezoids` or `mixtures`, it holds a point estimate: the centre of gravity, the limit itself,
    or the heaviest level. A table of plain numbers pays for nothing but `values`.
    """

    values: Floats  # (n_rows, n_inputs), in C or Fortran order; perhaps the caller's, read-only
    trapezoids: Trapezoids = field(default_factory=Trapezoids)
    mixtures: Mixtures = field(default_factory=Mixtures)

    def __len__(self) -> int:
        return len(self.values)

    def __reduce__(self) -> tuple[Any, ...]:
        if len(self.trapezoids.row) or len(self.mixtures.row):
            return Cells, (self.values, self.trapezoids, self.mixtures)
        return Cells, (self.values,)  # a cluster moves very many small pieces

    def take(self, rows: ArrayLike | slice) -> "Cells":
        """The cells of some distinct rows, in the order given."""
        chosen = rows if isinstance(rows, slice) else row_indices(rows, len(self))
        values = self.values[chosen]
        if not len(self.trapezoids.row) and not len(self.mixtures.row):
            return Cells(values)
        if isinstance(rows, slice) and rows.step in (None, 1):
            start = rows.indices(len(self))[0]
            run, n_columns = (start, start + len(values)), values.shape[1]
            return Cells(
                values, _cut(self.trapezoids, run, n_columns), _cut(self.mixtures, run, n_columns)
            )
        new_row = np.full(len(self), -1, np.int64)
        new_row[chosen] = np.arange(len(values))
        return Cells(values, _renumber(self.trapezoids, new_row), _renumber(self.mixtures, new_row))


CellEntries = TypeVar("CellEntries", Trapezoids, Mixtures)


def row_indices(rows: ArrayLike | slice, n_rows: int) -> Indices:
    """Turn a slice, a mask or a list of rows into an array of indices."""
    if isinstance(rows, slice):
        return np.arange(*rows.indices(n_rows), dtype=np.int64)
    chosen = np.asarray(rows)
    return np.flatnonzero(chosen) if chosen.dtype == bool else chosen.astype(np.int64, copy=False)


def join_entries(parts: Sequence[CellEntries]) -> CellEntries:
    """Put one or more lists of entries end to end."""
    return type(parts[0])(*map(np.concatenate, zip(*parts, strict=True)))


def join_cells(parts: Sequence[Cells]) -> Cells:
    """Tables of one schema, end to end."""
    starts = list(accumulate(map(len, parts), initial=0))

    def join(lists: list[CellEntries]) -> CellEntries:
        moved = [own._replace(row=own.row + at) for own, at in zip(lists, starts, strict=False)]
        return in_order(join_entries(moved))

    values = np.concatenate([part.values for part in parts])
    return Cells(values, join([p.trapezoids for p in parts]), join([p.mixtures for p in parts]))


def append_entries(old: CellEntries, new: CellEntries, first_row: int) -> CellEntries:
    """Add the entries of a table whose rows follow from `first_row`."""
    if not len(new.row):
        return old
    joined = join_entries([old, new._replace(row=new.row + first_row)])
    return select(joined, np.argsort(joined.column, kind="stable"))


def in_order(entries: CellEntries) -> CellEntries:
    """Sort by column and row. The levels of one cell keep their order."""
    order = np.lexsort((entries.row, entries.column))
    return select(entries, order)


def _cut(entries: CellEntries, run: tuple[int, int], n_columns: int) -> CellEntries:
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


def _renumber(entries: CellEntries, new_row: Indices) -> CellEntries:
    moved = entries._replace(row=new_row[entries.row])
    return in_order(select(moved, moved.row >= 0))


def select(entries: CellEntries, chosen: Array) -> CellEntries:
    arrays: list[Any] = [array[chosen] for array in entries]
    return type(entries)(*arrays)


class ColumnCells(NamedTuple):
    """The cells of one column. The entries of `trapezoids` and `mixtures` all say column 0."""

    values: Floats  # (n_rows,)
    trapezoids: Trapezoids = Trapezoids()
    mixtures: Mixtures = Mixtures()
    unknown: Indices = np.empty(0, np.int64)  # (n_unknown,): rows that name a level which it lacks
