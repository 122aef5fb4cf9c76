"""What a model would say if one column held other values."""

import numpy as np
import polars as pl

from mistwood.cells.mixtures import write_set
from mistwood.cells.schema import Column
from mistwood.cells.table import Cells, Entries, in_order, select
from mistwood.encoding.features import ScoreEncoder
from mistwood.learners.model import Model
from mistwood.trees.jit import Array

MOST_LEVELS = 50
_NORMAL = np.array([-1.47, -0.79, -0.37, 0, 0.37, 0.79, 1.47])  # seven equally likely points
_EVEN = (np.arange(7) + 0.5) / 7


def with_column(cells: Cells, column: int, values: Array) -> Cells:
    """The same rows, with exact `values` in one column."""
    table = cells.values.copy()
    table[:, column] = values

    def others(entries: Entries) -> Entries:
        return select(entries, entries.column != column)

    return Cells(table, others(cells.shapes), others(cells.mixtures))


def _repeated(cell: Cells, count: int) -> Cells:
    def copies(entries: Entries) -> Entries:
        source, row = np.divmod(np.arange(len(entries.row) * count), count)
        return in_order(select(entries, source)._replace(row=row))

    return Cells(np.repeat(cell.values, count, axis=0), copies(cell.shapes), copies(cell.mixtures))


def usual_values(model: Model, column: int, shares: Array) -> Array:
    """A numeric column's quantiles if the model knows them, else even steps across its range."""
    if isinstance(model.encoder, ScoreEncoder):
        knots = model.encoder.scales.knots
        used = slice(max(1, knots.count[column]))
        upto = (
            np.cumsum(knots.at[column, used] + knots.after[column, used])
            - knots.after[column, used]
        )
        ranks = np.column_stack([upto - knots.at[column, used], upto]).ravel()
        return 2 * np.interp(shares, ranks, np.repeat(knots.value[column, used] / 2, 2))
    own = model.schema.inputs[column]
    low, high = (0, len(own.levels) - 1) if own.levels else (own.lowest, own.highest)
    return low * (1 - shares) + high * shares if low <= high else 0 * shares


def _possible_values(model: Model, cell: Cells, column: int) -> tuple[Array, Array]:
    """What a measurement of one row's vague cell might give, and the chance of each."""
    mixed, shaped = cell.mixtures.column == column, cell.shapes.column == column
    if mixed.any():
        return cell.mixtures.level[mixed], cell.mixtures.share[mixed]
    if count := model.schema.n_levels[column]:
        values = np.unique(np.linspace(0, count - 1, MOST_LEVELS).round())
    elif isinstance(model.encoder, ScoreEncoder):
        features = model.encoder.encode(cell)
        scores = features.centre[column, 0] + features.spread[column, 0] * _NORMAL
        values = model.encoder.scales.in_units(column, scores)
    elif shaped.any():
        low, high = usual_values(model, column, np.array([0.0, 1.0]))
        a, _, _, d = np.nan_to_num(cell.shapes.corners[shaped][0], neginf=low, posinf=high)
        values = a + (d - a) * _EVEN + cell.shapes.deviation[shaped][0] * _NORMAL
    else:
        values = usual_values(model, column, _EVEN)
    return values, np.full(len(values), 1 / len(values))


def worth_measuring(model: Model, cell: Cells) -> pl.DataFrame:
    """For one row: the probability that measuring each vague cell is expected to move."""
    vague = np.isnan(cell.values[0])
    vague[cell.shapes.column] = vague[cell.mixtures.column] = True
    found = []
    for column in np.flatnonzero(vague).tolist():
        values, chances = _possible_values(model, cell, column)
        answers = model.probabilities(with_column(_repeated(cell, len(values)), column, values))
        moved = chances @ np.abs(answers - chances @ answers).sum(axis=1) / 2
        own = model.schema.inputs[column]
        found.append((own.name, describe_cell(cell, column, own), float(moved)))
    schema = {"column": pl.String, "cell": pl.String, "expected_change": pl.Float64}
    frame = pl.DataFrame(found, schema, orient="row")
    return frame.sort("expected_change", descending=True, maintain_order=True)


def describe_cell(cell: Cells, at: int, column: Column) -> str:
    """One row's cell, in the notation."""
    mixed, shaped = cell.mixtures.column == at, np.flatnonzero(cell.shapes.column == at)
    if mixed.any():
        names = [column.levels[level] for level in cell.mixtures.level[mixed]]
        return write_set(names, cell.mixtures.share[mixed])
    if not len(shaped):
        return column.show(cell.values[0, at])
    corners, deviation = cell.shapes.corners[shaped[0]], cell.shapes.deviation[shaped[0]]
    a, b, c, d = map(column.show, corners)
    if deviation:
        return f"{a} ± {column.show(deviation)}"
    if np.isinf(corners).any():
        return f"<{d}" if np.isinf(corners[0]) else f">{a}"
    return f"[{', '.join([a, d] if (a, c) == (b, d) else [a, b, d] if b == c else [a, b, c, d])}]"
