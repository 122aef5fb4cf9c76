"""Reading a further batch of training rows, which may bring new levels and fill blank columns."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from mistwood.arrays import Bools
from mistwood.cells.schema import A_NUMBER, Column, Schema
from mistwood.cells.table import Cells, Trapezoids
from mistwood.errors import CellError, InputError
from mistwood.parsing.columns.levels import (
    UNKNOWN,
    count_spellings,
    distinct_levels,
    find_levels,
    sorted_levels,
)
from mistwood.parsing.columns.numbers import outer_limits
from mistwood.parsing.columns.source import Source, Sources, map_columns
from mistwood.parsing.frames.forks import safe_after_fork
from mistwood.parsing.frames.frame import ordered_levels
from mistwood.parsing.inference.column import widen_range
from mistwood.parsing.inference.declarations import read_declarations
from mistwood.parsing.inference.schema import infer_columns, report_words
from mistwood.parsing.inference.words import add_words, infer_words
from mistwood.parsing.read import open_sources, read_cells, read_column


@safe_after_fork
def read_extending_schema(
    X: Any, schema: Schema, columns: Mapping[Any, Any] | None = None
) -> tuple[Schema, Cells]:
    """Read more training rows, and return the grown schema too. `columns` is as first declared.

    The inputs keep their order, and a column's first word adds one at the end. Levels stay sorted,
    so a new one shifts the indices of others: see `recode_cells`.
    """
    try:
        if any(column.blank or column.holds != "values" for column in schema.inputs):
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
    words = {column.name: column for column in schema.inputs[len(schema.columns) :]}

    def grow(column: Column) -> list[Column]:
        if column.name in filled or column.bounds or column.kind == "ordered":
            return filled.get(column.name) or [column]
        source = sources[column.name]
        if column.kind == "categorical":
            return [_add_levels(source, column)]
        rows = read_column(source, column).unknown
        if column.name in words:
            return [column, add_words(source, column, words[column.name], rows)]
        found = [column, *infer_words(source, column, rows, is_few=False)]
        report_words([found] if len(found) > 1 else [])
        return found

    grown = map_columns(grow, schema.columns)
    words |= {own[1].name: own[1] for own in grown if len(own) > 1}
    return replace(schema, inputs=(*(own[0] for own in grown), *words.values()))


def _fill_blanks(
    sources: Sources,
    schema: Schema,
    columns: Mapping[Any, Any] | None,
    orders: Mapping[str, list[str]],
) -> dict[str, list[Column]]:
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
    """Whether inputs or levels have changed, or an `ND` or `TNTC` has to move."""
    return old is not new and (
        len(old.inputs) < len(new.inputs)
        or any(
            (a.levels, a.blank) != (b.levels, b.blank)
            or (a.value_range != b.value_range and _moved(trapezoids, at, a, b).any())
            for at, (a, b) in enumerate(zip(old.inputs, new.inputs, strict=False))
        )
    )


def _moved(trapezoids: Trapezoids, at: int, old: Column, new: Column) -> Bools:
    """(n_cells, 2): those that follow the column's lowest and its highest value, if it changed."""
    limits, corners = np.array(outer_limits(old)), trapezoids.corners
    is_outer = np.isinf(corners[:, [0, 3]]) & (corners[:, [3, 0]] == limits)
    return is_outer & (trapezoids.column == at)[:, None] & (limits != outer_limits(new))


def recode_cells(cells: Cells, old: Schema, new: Schema) -> Cells:
    """Renumber levels, add new inputs of words, and move `ND` and `TNTC` past a new range."""
    if not recoding_needed(old, new, cells.trapezoids):
        return cells
    pairs = list(enumerate(zip(old.inputs, new.inputs, strict=False)))
    relevelled = [(at, a, b) for at, (a, b) in pairs if a.levels and a.levels != b.levels]
    widened = [(at, a, b) for at, (a, b) in pairs if (a.lowest, a.highest) != (b.lowest, b.highest)]
    values, trapezoids, mixtures = cells.values.copy(), cells.trapezoids, cells.mixtures
    level, corners = mixtures.level.copy(), trapezoids.corners.copy()
    for at, before, after in relevelled:
        other = after.level_index.get(after.pooled, 0)  # without a pool, no cell has such a level
        index = np.array([after.level_index.get(name, other) for name in before.levels])
        rows, entries = ~np.isnan(values[:, at]), mixtures.column == at
        values[rows, at] = index[values[rows, at].astype(np.int64)]
        level[entries] = index[level[entries]]
    for at, before, after in widened:
        (below, above), (low, high) = _moved(trapezoids, at, before, after).T, outer_limits(after)
        corners[below, 2:] = values[trapezoids.row[below], at] = low
        corners[above, :2] = values[trapezoids.row[above], at] = high
    for at in range(len(old.inputs), len(new.inputs)):
        number = new.inputs[at].level_index.get(A_NUMBER, np.nan)
        values = np.column_stack([values, values[:, new.owners[at]] * 0 + number])
    return Cells(values, trapezoids._replace(corners=corners), mixtures._replace(level=level))


def merge_schemas(known: Schema, found: Schema) -> Schema:
    """One schema from two extensions of the same, as the partitions of a table give."""
    inputs = {(column.name, column.holds == "values"): column for column in known.inputs}
    for column in found.inputs:
        key = column.name, column.holds == "values"
        inputs[key] = _merge_columns(inputs.get(key, column), column)
    return replace(known, inputs=tuple(inputs.values()))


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
