"""Reading a further batch of training rows, which may bring new levels and fill blank columns."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mistwood.cells import levels
from mistwood.cells.declarations import read_declarations
from mistwood.cells.forks import safe_after_fork
from mistwood.cells.frames import ordered_levels
from mistwood.cells.inference import widen_range
from mistwood.cells.learning import infer_columns
from mistwood.cells.numbers import nondetect_limit
from mistwood.cells.reading import open_sources, read_cells
from mistwood.cells.schema import Column, Schema
from mistwood.cells.sources import Source, Sources
from mistwood.cells.table import Cells, Shapes
from mistwood.errors import CellError


@safe_after_fork
def grow_cells(
    X: Any, schema: Schema, columns: Mapping[Any, Any] | None = None
) -> tuple[Schema, Cells]:
    """Read more training rows, and return the grown schema too. `columns` is as first declared.

    The inputs stay the same columns in the same order, but levels stay sorted, so a new one shifts
    the indices of others: see `recode_cells`.
    """
    try:
        if any(column.blank for column in schema.inputs):
            schema = _grow_levels(X, schema, columns)
        cells = read_cells(X, schema, "error")
    except CellError:  # a new level, or else a bad cell that reading will meet again
        schema = _grow_levels(X, schema, columns)
        cells = read_cells(X, schema, "missing")
    grown = _widen_ranges(schema, cells)
    return grown, recode_cells(cells, schema, grown)


def _grow_levels(X: Any, schema: Schema, columns: Mapping[Any, Any] | None) -> Schema:
    sources = open_sources(X, schema)
    filled = _fill_blanks(sources, schema, columns, ordered_levels(X))
    inputs = [filled.get(column.name) or column for column in schema.inputs]
    inputs = [
        _add_levels(sources[c.name], c) if c.kind == "categorical" and c.name not in filled else c
        for c in inputs
    ]
    return replace(schema, inputs=tuple(inputs))


def _fill_blanks(
    sources: Sources,
    schema: Schema,
    columns: Mapping[Any, Any] | None,
    orders: Mapping[str, list[str]],
) -> dict[str, Column | None]:
    blank = [column.name for column in schema.inputs if column.blank]
    if not blank:
        return {}
    orders = {name: order for name, order in orders.items() if name in blank}
    declarations = read_declarations(columns, schema.names, orders)
    return infer_columns(sources, [declarations.of(name) for name in blank], find_ids=False)


def _add_levels(source: Source, column: Column) -> Column:
    counts = levels.count_spellings(source, column)
    found = levels.find_levels(list(counts), column)
    is_new = (found == levels.UNKNOWN).tolist()
    unseen = {name: counts[name] for name, new in zip(counts, is_new, strict=True) if new}
    if not unseen:
        return column
    added = levels.distinct_levels(source, column, unseen)
    return replace(column, levels=levels.sorted_levels(column.name, added | set(column.levels)))


def _widen_ranges(schema: Schema, cells: Cells) -> Schema:
    low, high = np.array([(column.lowest, column.highest) for column in schema.inputs]).T
    outside = ((cells.values < low) | (cells.values > high)).any(axis=0)
    outside[cells.shapes.column] = True
    inputs = list(schema.inputs)
    for at in np.flatnonzero(outside & (schema.n_levels == 0)):
        if inputs[at].kind == "numeric" and inputs[at].style == "number":
            start, stop = np.searchsorted(cells.shapes.column, [at, at + 1])
            inputs[at] = widen_range(
                inputs[at], cells.values[:, at], cells.shapes.corners[start:stop]
            )
    return schema if tuple(inputs) == schema.inputs else replace(schema, inputs=tuple(inputs))


def recoding_needed(old: Schema, new: Schema, shapes: Shapes) -> bool:
    """Whether levels or kinds have changed, or a non-detect among `shapes` has to move."""
    return old is not new and any(
        (a.levels, a.blank) != (b.levels, b.blank)
        or (b.lowest < a.lowest and _nondetects(shapes, at, a).any())
        for at, (a, b) in enumerate(zip(old.inputs, new.inputs, strict=True))
    )


def _nondetects(shapes: Shapes, at: int, column: Column) -> NDArray[np.bool_]:
    marked: NDArray[np.bool_] = (shapes.column == at) & np.isneginf(shapes.corners[:, 0])
    marked &= shapes.corners[:, 3] == nondetect_limit(column)
    return marked


def recode_cells(cells: Cells, old: Schema, new: Schema) -> Cells:
    """Renumber levels, and move each non-detect below its column's new lowest value."""
    if not recoding_needed(old, new, cells.shapes):
        return cells
    pairs = list(enumerate(zip(old.inputs, new.inputs, strict=True)))
    relevelled = [(at, a, b) for at, (a, b) in pairs if a.levels and a.levels != b.levels]
    lowered = [(at, a, b) for at, (a, b) in pairs if b.lowest < a.lowest < np.inf]
    values, shapes, mixtures = cells.values.copy(), cells.shapes, cells.mixtures
    level, corners = mixtures.level.copy(), shapes.corners.copy()
    for at, before, after in relevelled:
        other = after.level_index.get(after.pooled, 0)  # without a pool, no cell has such a level
        index = np.array([after.level_index.get(name, other) for name in before.levels])
        rows, entries = ~np.isnan(values[:, at]), mixtures.column == at
        values[rows, at] = index[values[rows, at].astype(np.int64)]
        level[entries] = index[level[entries]]
    for at, before, after in lowered:
        entries = _nondetects(shapes, at, before)
        corners[entries, 2:] = values[shapes.row[entries], at] = nondetect_limit(after)
    return Cells(values, shapes._replace(corners=corners), mixtures._replace(level=level))
