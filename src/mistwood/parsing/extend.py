"""Reading a further batch of training rows, which may bring new levels and fill blank columns."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from mistwood.arrays import Bools
from mistwood.cells.schema import Column, Schema
from mistwood.cells.table import Cells, Trapezoids
from mistwood.errors import CellError, InputError
from mistwood.parsing.columns.levels import (
    UNKNOWN,
    count_spellings,
    distinct_levels,
    find_levels,
    sorted_levels,
)
from mistwood.parsing.columns.numbers import nondetect_limit
from mistwood.parsing.columns.source import Source, Sources
from mistwood.parsing.frames.forks import safe_after_fork
from mistwood.parsing.frames.frame import ordered_levels
from mistwood.parsing.inference.column import widen_range
from mistwood.parsing.inference.declarations import read_declarations
from mistwood.parsing.inference.schema import infer_columns
from mistwood.parsing.read import open_sources, read_cells


@safe_after_fork
def read_extending_schema(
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
    unseen = _unseen(count_spellings(source, column), column)
    return _with_levels(column, distinct_levels(source, column, unseen)) if unseen else column


def _unseen(counts: Mapping[str, int], column: Column) -> dict[str, int]:
    is_new = find_levels(list(counts), column) == UNKNOWN
    return dict(compress(counts.items(), is_new))


def _with_levels(column: Column, added: set[str]) -> Column:
    return replace(column, levels=sorted_levels(column.name, added | set(column.levels)))


def _widen_ranges(schema: Schema, cells: Cells) -> Schema:
    low, high = np.array([(column.lowest, column.highest) for column in schema.inputs]).T
    outside = ((cells.values < low) | (cells.values > high)).any(axis=0)
    outside[cells.trapezoids.column] = True
    inputs = list(schema.inputs)
    for at in np.flatnonzero(outside & (schema.n_levels == 0)):
        if inputs[at].kind == "numeric" and inputs[at].style == "number":
            start, stop = np.searchsorted(cells.trapezoids.column, [at, at + 1])
            inputs[at] = widen_range(
                inputs[at], cells.values[:, at], cells.trapezoids.corners[start:stop]
            )
    return schema if tuple(inputs) == schema.inputs else replace(schema, inputs=tuple(inputs))


def recoding_needed(old: Schema, new: Schema, trapezoids: Trapezoids) -> bool:
    """Whether levels or kinds have changed, or a non-detect among `trapezoids` has to move."""
    return old is not new and any(
        (a.levels, a.blank) != (b.levels, b.blank)
        or (b.lowest < a.lowest and _nondetects(trapezoids, at, a).any())
        for at, (a, b) in enumerate(zip(old.inputs, new.inputs, strict=True))
    )


def _nondetects(trapezoids: Trapezoids, at: int, column: Column) -> Bools:
    marked: Bools = (trapezoids.column == at) & np.isneginf(trapezoids.corners[:, 0])
    marked &= trapezoids.corners[:, 3] == nondetect_limit(column)
    return marked


def recode_cells(cells: Cells, old: Schema, new: Schema) -> Cells:
    """Renumber levels, and move each non-detect below its column's new lowest value."""
    if not recoding_needed(old, new, cells.trapezoids):
        return cells
    pairs = list(enumerate(zip(old.inputs, new.inputs, strict=True)))
    relevelled = [(at, a, b) for at, (a, b) in pairs if a.levels and a.levels != b.levels]
    lowered = [(at, a, b) for at, (a, b) in pairs if b.lowest < a.lowest < np.inf]
    values, trapezoids, mixtures = cells.values.copy(), cells.trapezoids, cells.mixtures
    level, corners = mixtures.level.copy(), trapezoids.corners.copy()
    for at, before, after in relevelled:
        other = after.level_index.get(after.pooled, 0)  # without a pool, no cell has such a level
        index = np.array([after.level_index.get(name, other) for name in before.levels])
        rows, entries = ~np.isnan(values[:, at]), mixtures.column == at
        values[rows, at] = index[values[rows, at].astype(np.int64)]
        level[entries] = index[level[entries]]
    for at, before, after in lowered:
        entries = _nondetects(trapezoids, at, before)
        corners[entries, 2:] = values[trapezoids.row[entries], at] = nondetect_limit(after)
    return Cells(values, trapezoids._replace(corners=corners), mixtures._replace(level=level))


def merge_schemas(known: Schema, found: Schema) -> Schema:
    """One schema from two extensions of the same, as the partitions of a table give."""
    return replace(known, inputs=tuple(map(_merge_columns, known.inputs, found.inputs)))


def _merge_columns(known: Column, found: Column) -> Column:
    if known.blank or found.blank or known == found:
        return found if known.blank else known
    if known.kind != found.kind:
        raise InputError(
            f"Column {known.name!r} is {known.kind} in one partition and {found.kind} in another. "
            "Declare which it is."
        )
    if known.kind == "categorical":
        return _with_levels(known, set(_unseen(dict.fromkeys(found.levels, 1), known)))
    return widen_range(known, np.array([found.lowest, found.highest]), np.empty(0))
