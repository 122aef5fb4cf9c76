"""What a model would say if one column held other values."""

import numpy as np
import polars as pl

from mistwood.arrays import Array
from mistwood.cells.schema import Column
from mistwood.cells.table import CellEntries, Cells, in_order, select
from mistwood.model.model import ForestModel
from mistwood.parsing.sets import write_set

MAX_LEVELS = 50


def with_column(cells: Cells, column: int, values: Array) -> Cells:
    """The same rows, with exact `values` in one column."""
    table = cells.values.copy()
    table[:, column] = values

    def others(entries: CellEntries) -> CellEntries:
        return select(entries, entries.column != column)

    return Cells(table, others(cells.trapezoids), others(cells.mixtures))


def _repeated(cell: Cells, count: int) -> Cells:
    def copies(entries: CellEntries) -> CellEntries:
        source, row = np.divmod(np.arange(len(entries.row) * count), count)
        return in_order(select(entries, source)._replace(row=row))

    return Cells(
        np.repeat(cell.values, count, axis=0), copies(cell.trapezoids), copies(cell.mixtures)
    )


def _possible_values(model: ForestModel, cell: Cells, column: int) -> tuple[Array, Array]:
    """What a measurement of one row's imprecise cell might give, and the chance of each."""
    if (mixed := cell.mixtures.column == column).any():
        return cell.mixtures.level[mixed], cell.mixtures.share[mixed]
    if count := model.schema.n_levels[column]:
        values = np.unique(np.linspace(0, count - 1, MAX_LEVELS).round())
    else:
        values = model.encoder.likely_values(cell, column, model.schema.inputs[column])
    return values, np.full(len(values), 1 / len(values))


def worth_measuring(model: ForestModel, cell: Cells) -> pl.DataFrame:
    """For one row: the probability that measuring each imprecise cell is expected to move."""
    is_imprecise = np.isnan(cell.values[0])
    is_imprecise[cell.trapezoids.column] = is_imprecise[cell.mixtures.column] = True
    found = []
    for column in np.flatnonzero(is_imprecise).tolist():
        values, chances = _possible_values(model, cell, column)
        answers = model.predict(with_column(_repeated(cell, len(values)), column, values))
        moved = chances @ np.abs(answers - chances @ answers).sum(axis=1) / 2
        own = model.schema.inputs[column]
        found.append((own.name, describe_cell(cell, column, own), float(moved)))
    schema = {"column": pl.String, "cell": pl.String, "expected_change": pl.Float64}
    frame = pl.DataFrame(found, schema, orient="row")
    return frame.sort("expected_change", descending=True, maintain_order=True)


def describe_cell(cell: Cells, at: int, column: Column) -> str:
    """One row's cell, in the notation."""
    mixed, shaped = cell.mixtures.column == at, np.flatnonzero(cell.trapezoids.column == at)
    if mixed.any():
        names = [column.levels[level] for level in cell.mixtures.level[mixed]]
        return write_set(names, cell.mixtures.share[mixed])
    if not len(shaped):
        return column.show(cell.values[0, at])
    corners, deviation = cell.trapezoids.corners[shaped[0]], cell.trapezoids.deviation[shaped[0]]
    a, b, c, d = map(column.show, corners)
    if deviation:
        return f"{a} ± {column.show(deviation)}"
    if np.isinf(corners).any():
        return f"<{d}" if np.isinf(corners[0]) else f">{a}"
    return f"[{', '.join([a, d] if (a, c) == (b, d) else [a, b, d] if b == c else [a, b, c, d])}]"
