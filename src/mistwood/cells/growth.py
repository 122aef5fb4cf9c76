"""Reading a further batch of training rows, which may bring new levels and fill blank columns."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from mistwood.cells import levels
from mistwood.cells.declarations import read_declarations
from mistwood.cells.frames import ordered_levels
from mistwood.cells.inference import widen_range
from mistwood.cells.learning import infer_columns
from mistwood.cells.numbers import nondetect_limit
from mistwood.cells.reading import open_sources, read_sources
from mistwood.cells.schema import Column, Schema
from mistwood.cells.sources import Source, Sources
from mistwood.cells.table import Cells


def grow_cells(
    X: Any, schema: Schema, kept: Cells, columns: Mapping[Any, Any] | None = None
) -> tuple[Schema, Cells, Cells]:
    """Read more training rows. `kept` are the cells so far, and `columns` as first declared.

    Returns the grown schema, `kept` in its terms, and the new cells. The inputs stay the same
    columns in the same order, but levels stay sorted, so a new one shifts the indices of others.
    """
    sources = open_sources(X, schema)
    filled = _fill_blanks(sources, schema, columns, ordered_levels(X))
    inputs = [filled.get(column.name) or column for column in schema.inputs]
    inputs = [
        _add_levels(sources[c.name], c) if c.kind == "categorical" and c.name not in filled else c
        for c in inputs
    ]
    levelled = replace(schema, inputs=tuple(inputs))
    new = read_sources(sources, levelled, "missing")
    grown = replace(levelled, inputs=_widen_ranges(levelled, new))
    return grown, _recode(kept, schema, grown), _recode(new, levelled, grown)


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


def _widen_ranges(schema: Schema, cells: Cells) -> tuple[Column, ...]:
    starts = np.searchsorted(cells.shapes.column, np.arange(len(schema.inputs) + 1))
    return tuple(
        widen_range(column, cells.values[:, at], cells.shapes.corners[starts[at] : starts[at + 1]])
        if column.kind == "numeric" and column.style == "number"
        else column
        for at, column in enumerate(schema.inputs)
    )


def _recode(cells: Cells, old: Schema, new: Schema) -> Cells:
    """Renumber levels, and move each non-detect below its column's new lowest value."""
    pairs = list(enumerate(zip(old.inputs, new.inputs, strict=True)))
    relevelled = [(at, a, b) for at, (a, b) in pairs if a.levels and a.levels != b.levels]
    lowered = [(at, a, b) for at, (a, b) in pairs if b.lowest < a.lowest < np.inf]
    if not relevelled and not (lowered and len(cells.shapes.row)):
        return cells
    values, shapes, mixtures = cells.values.copy(), cells.shapes, cells.mixtures
    level, corners = mixtures.level.copy(), shapes.corners.copy()
    for at, before, after in relevelled:
        index = np.array([after.level_index[name] for name in before.levels])
        rows, entries = ~np.isnan(values[:, at]), mixtures.column == at
        values[rows, at] = index[values[rows, at].astype(np.int64)]
        level[entries] = index[level[entries]]
    for at, before, after in lowered:
        entries = (shapes.column == at) & (corners[:, 3] == nondetect_limit(before))
        corners[entries, 2:] = values[shapes.row[entries], at] = nondetect_limit(after)
    return Cells(values, shapes._replace(corners=corners), mixtures._replace(level=level))
