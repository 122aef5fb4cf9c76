"""From a table to its cells: learning the schema on the way, or following one."""

from collections.abc import Iterable, Mapping
from itertools import accumulate
from typing import Any

import numpy as np
import polars as pl

from mistwood.arrays import Floats
from mistwood.cells.schema import DATE_STYLES, Column, Schema
from mistwood.cells.table import CellEntries, Cells, ColumnCells, Mixtures, Trapezoids
from mistwood.errors import InputError, all_at_once, notify
from mistwood.parsing.columns.companions import join_companions
from mistwood.parsing.columns.dates import read_dates
from mistwood.parsing.columns.levels import read_levels
from mistwood.parsing.columns.numbers import INFINITE, read_numbers
from mistwood.parsing.columns.source import Source, Sources, map_columns
from mistwood.parsing.columns.words import read_words, refuse_typos
from mistwood.parsing.few_rows import FEW_ROWS, read_common, read_obvious
from mistwood.parsing.frames.forks import safe_after_fork
from mistwood.parsing.frames.frame import Frame, ordered_levels
from mistwood.parsing.inference.schema import infer_schema

_UNKNOWN_LEVELS = ("missing", "error")
_UNSEEN = 'names a level not seen in training. With unknown_levels="missing" it counts as missing.'


@safe_after_fork
def learn_cells(X: Any, columns: Mapping[Any, Any] | None = None) -> tuple[Schema, Cells]:
    """Work out how to read a table, and read it. `columns` overrides what would be inferred."""
    sources = open_sources(X)
    schema = infer_schema(sources, columns, ordered_levels(X))
    return schema, read_sources(sources, schema, "error")


@safe_after_fork
def read_cells(X: Any, schema: Schema, unknown_levels: str = "missing") -> Cells:
    """Read a table as the schema says, taking its columns by position.

    A level that the schema lacks is missing, with one notice for the whole table, or with
    `unknown_levels="error"` an error.
    """
    if unknown_levels not in _UNKNOWN_LEVELS:
        raise InputError(f'unknown_levels must be "missing" or "error", not {unknown_levels!r}.')
    is_floats = type(X) is np.ndarray and X.dtype == np.float64 and X.ndim == 2
    if is_floats and schema.is_plain and X.shape[1] == len(schema.names) and len(X):
        return Cells(_finite(X, schema))
    return read_sources(open_sources(X, schema), schema, unknown_levels)


def open_sources(X: Any, schema: Schema | None = None) -> Sources:
    """The columns of a table, under a schema's names or else under its own."""
    frame = Frame(X)
    frame.check_filled()
    if schema is None:
        return Sources(frame, {name: at for at, name in enumerate(frame.names)})
    if frame.n_columns != len(schema.names):
        raise InputError(
            f"X has {frame.n_columns} features, but mistwood is expecting {len(schema.names)} "
            "features as input."
        )
    return Sources(frame, schema.positions)


def read_sources(sources: Sources, schema: Schema, unknown_levels: str) -> Cells:
    """Read the inputs of a schema, reusing whatever `sources` has already parsed."""
    block = None if schema.n_levels.any() else sources.frame.numbers
    if block is not None and schema.is_plain:
        return Cells(_finite(block, schema))
    values = np.empty((sources.frame.n_rows, len(schema.inputs)), order="F")
    due: dict[int, Column] = {}
    left: Iterable[int] = range(len(schema.inputs))
    if len(values) <= FEW_ROWS:
        rows = sources.frame.rows()
        left = read_obvious(rows, schema, values)
        if (trapezoids := read_common(rows, schema, left, values)) is not None:
            return Cells(_finite(values, schema), trapezoids)
    for at in left:
        column = schema.inputs[at]
        if column.is_plain and block is not None:
            values[:, at] = block[:, schema.positions[column.name]]
        elif column.is_plain and _is_plain(sources[column.name], column):
            values[:, at] = sources[column.name].numbers
        else:
            due[at] = column
    owners = set(schema.owners[list(due)].tolist())
    due = {
        at: schema.inputs[at] for at, owner in enumerate(schema.owners.tolist()) if owner in owners
    }
    read = _read_inputs(sources, due, schema)
    for at, cells in read.items():
        values[:, at] = cells.values
    unknown = {due[at].name: cells for at, cells in read.items() if len(cells.unknown)}
    _report_unknown(unknown, sources, unknown_levels)
    return Cells(
        _finite(values, schema),
        _gather(Trapezoids(), {at: cells.trapezoids for at, cells in read.items()}),
        _gather(Mixtures(), {at: cells.mixtures for at, cells in read.items()}),
    )


def _is_plain(source: Source, column: Column) -> bool:
    source.use_dialect(column)
    return not source.is_temporal and not source.non_numeric


def read_column(source: Source, column: Column) -> ColumnCells:
    """One source on its own, without companions."""
    source.use_dialect(column)
    if column.kind != "numeric":
        return read_levels(source, column)
    if column.blank and source.is_temporal:
        return ColumnCells(np.full(len(source), np.nan))
    if column.style in DATE_STYLES or (column.style == "duration" and source.is_temporal):
        return read_dates(source, column)
    return read_numbers(source, column)


def _read_inputs(
    sources: Sources, due: dict[int, Column], schema: Schema
) -> dict[int, ColumnCells]:
    """`due` has both inputs of a column, or neither."""
    columns = {
        c.name: c for c in due.values() if c.name in schema.positions and c.holds == "values"
    }
    pairs = [
        (sources[c.name], c) for c in (columns | {c.name: c for c in schema.companions}).values()
    ]
    found = map_columns(lambda pair: read_column(*pair), pairs, sources.frame.n_rows)
    parts = {source.name: cells for (source, _), cells in zip(pairs, found, strict=True)}
    with_words = {column.name for column in schema.inputs[len(schema.columns) :]}

    def finish(column: Column) -> ColumnCells:
        name = column.name
        if column.holds != "values":
            return read_words(sources[name], column, columns[name], parts[name])
        cells = (
            join_companions(column, parts, sources, schema) if column.companions else parts[name]
        )
        if name in with_words:
            return cells._replace(unknown=cells.unknown[:0])
        if column.kind == "numeric" and len(cells.unknown):
            refuse_typos(sources[name], column, cells.unknown, set())
        return cells

    return dict(zip(due, map_columns(finish, list(due.values())), strict=True))


def _finite(values: Floats, schema: Schema) -> Floats:
    infinite = np.isinf(values)
    if np.count_nonzero(infinite):
        all_at_once(
            Source(column.name, pl.Series(own)).error(
                np.flatnonzero(np.isinf(own)), INFINITE, keep_as="missing"
            )
            for column, own in zip(schema.inputs, values.T, strict=True)
        )
    return values


def _allocate(fields: Iterable[Any], size: int) -> list[Any]:
    return [np.empty((size, *field.shape[1:]), field.dtype) for field in fields]


def _gather(empty: CellEntries, by_column: dict[int, CellEntries]) -> CellEntries:
    """End to end. Most of the cost is in touching new memory, so threads share it."""
    parts = [(at, entries) for at, entries in by_column.items() if len(entries.row)]
    starts = list(accumulate((len(entries.row) for _, entries in parts), initial=0))
    arrays = _allocate(empty, starts[-1])

    def copy(place: int) -> None:
        at, entries = parts[place]
        for target, part in zip(arrays, entries._replace(column=np.array(at)), strict=True):
            target[starts[place] : starts[place + 1]] = part

    map_columns(copy, range(len(parts)), starts[-1])
    return type(empty)(*arrays)


def _report_unknown(unknown: dict[str, ColumnCells], sources: Sources, policy: str) -> None:
    examples = []
    for name, cells in unknown.items():
        if policy == "error":
            sources[name].refuse(cells.unknown[:1], _UNSEEN)
        example = sources[name].series[int(cells.unknown[0])]
        examples.append(f"{len(cells.unknown)} in {name!r}, such as {example!r}")
    if examples:
        total = sum(len(cells.unknown) for cells in unknown.values())
        count = "1 cell has" if total == 1 else f"{total} cells have"
        notify(f"{count} a level not seen in training, read as missing: {'; '.join(examples[:5])}.")
