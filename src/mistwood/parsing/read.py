"""From a table to its cells: learning the schema on the way, or following one."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from mistwood.arrays import Floats
from mistwood.cells.schema import DATE_STYLES, Column, Schema
from mistwood.cells.table import CellEntries, Cells, ColumnCells, Mixtures, Trapezoids, join_entries
from mistwood.errors import CellError, InputError, notify
from mistwood.parsing.columns.companions import join_companions
from mistwood.parsing.columns.dates import read_dates
from mistwood.parsing.columns.levels import read_levels
from mistwood.parsing.columns.numbers import INFINITE, read_numbers
from mistwood.parsing.columns.source import Source, Sources, map_columns, parse_non_numeric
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
        trapezoids = read_common(rows, schema, left, values) if left else Trapezoids()
        if trapezoids is not None:
            return Cells(_finite(values, schema), trapezoids)
    for at in left:
        column = schema.inputs[at]
        if column.is_plain and block is not None:
            values[:, at] = block[:, schema.positions[column.name]]
        elif column.is_plain and _is_plain(sources[column.name], column):
            values[:, at] = sources[column.name].numbers
        else:
            due[at] = column
    read = dict(zip(due, _read_inputs(sources, list(due.values()), schema), strict=True))
    for at, cells in read.items():
        values[:, at] = cells.values
    unknown = {due[at].name: cells for at, cells in read.items() if len(cells.unknown)}
    _report_unknown(unknown, sources, unknown_levels)
    return Cells(
        _finite(values, schema),
        _gather(Trapezoids(), {at: cells.trapezoids for at, cells in read.items()}),
        _gather(Mixtures(), {at: cells.mixtures for at, cells in read.items()}),
    )


def _read_columns(sources: Sources, columns: list[Column]) -> list[ColumnCells]:
    """Read source columns each on its own, with one run of the notation parser for them all."""
    numeric = [c for c in columns if c.kind == "numeric" and c.style not in DATE_STYLES]
    for column in numeric:
        sources[column.name].use_decimal(column.decimal)
    parse_non_numeric([sources[column.name] for column in numeric])
    pairs = [(sources[column.name], column) for column in numeric]
    found = map_columns(lambda pair: _read_column(*pair), pairs, sources.frame.n_rows)
    read = {column.name: cells for column, cells in zip(numeric, found, strict=True)}
    return [read.get(c.name) or _read_column(sources[c.name], c) for c in columns]


def _is_plain(source: Source, column: Column) -> bool:
    source.use_decimal(column.decimal)
    return not source.is_temporal and not source.non_numeric


def _read_column(source: Source, column: Column) -> ColumnCells:
    if column.kind != "numeric":
        return read_levels(source, column)
    if column.blank and source.is_temporal:
        return ColumnCells(np.full(len(source), np.nan))
    if column.style in DATE_STYLES or (column.style == "duration" and source.is_temporal):
        return read_dates(source, column)
    return read_numbers(source, column)


def _read_inputs(sources: Sources, inputs: list[Column], schema: Schema) -> list[ColumnCells]:
    columns = {column.name: column for column in inputs if column.name in schema.positions}
    columns |= {column.name: column for column in schema.companions}
    parts = dict(zip(columns, _read_columns(sources, list(columns.values())), strict=True))
    return [
        join_companions(column, parts, sources) if column.companions else parts[column.name]
        for column in inputs
    ]


def _finite(values: Floats, schema: Schema) -> Floats:
    infinite = np.isinf(values)
    if np.count_nonzero(infinite):
        row, at = np.argwhere(infinite)[0].tolist()
        raise CellError(row, schema.inputs[at].name, float(values[row, at]), INFINITE)
    return values


def _gather(empty: CellEntries, by_column: dict[int, CellEntries]) -> CellEntries:
    parts = [
        entries._replace(column=np.broadcast_to(np.int64(at), len(entries.row)))
        for at, entries in by_column.items()
        if len(entries.row)
    ]
    return join_entries(parts) if parts else empty


def _report_unknown(unknown: dict[str, ColumnCells], sources: Sources, policy: str) -> None:
    examples = []
    for name, cells in unknown.items():
        error = sources[name].error(cells.unknown[0], _UNSEEN)
        if policy == "error":
            raise error
        examples.append(f"{len(cells.unknown)} in {name!r}, such as {error.value!r}")
    if examples:
        total = sum(len(cells.unknown) for cells in unknown.values())
        count = "1 cell has" if total == 1 else f"{total} cells have"
        notify(f"{count} a level not seen in training, read as missing: {'; '.join(examples[:5])}.")
