"""From a table and its declarations to a schema."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from mistwood.cells.schema import Column, Schema
from mistwood.errors import InputError, notify
from mistwood.parsing.columns.source import Sources, parse_non_numeric
from mistwood.parsing.inference.column import infer_column, may_be_numeric
from mistwood.parsing.inference.declarations import Declaration, Declarations, read_declarations
from mistwood.parsing.inference.identifiers import are_row_numbers
from mistwood.parsing.notation.decimals import UNSETTLED, has_fractions, shown_decimal


def infer_schema(
    sources: Sources, columns: Mapping[Any, Any] | None, orders: Mapping[str, list[str]]
) -> Schema:
    """Work out how to read a table. What is parsed on the way stays in `sources`."""
    names = sources.frame.names
    declarations = read_declarations(columns, names, orders)
    named = declarations.named
    joined = [each.column for each in named.values() if each.column.companions]
    serving = {name for column in joined for name in (*column.bounds, *column.error)}
    skipped = {name for name, each in named.items() if each.type in ("ignore", "group")}
    skipped |= {column.qualifier for column in joined if column.qualifier is not None}

    found = _plain_columns(sources, declarations, serving | skipped)
    due = [declarations.of(name) for name in names if name not in found and name not in skipped]
    due = [d._replace(type="numeric") if d.column.name in serving else d for d in due]
    found |= infer_columns(sources, due)

    ids = tuple(name for name in names if name in found and found[name] is None)
    read = {name: column for name, column in found.items() if column is not None}
    inputs = {name: column for name, column in read.items() if name not in serving}
    inputs |= {c.name: _bounded(c, read) for c in joined if c.bounds}
    report_ids(ids, len(inputs))
    at = sources.positions
    return Schema(
        names,
        tuple(sorted(inputs.values(), key=lambda c: at[c.name if c.name in at else c.bounds[0]])),
        group=next((name for name, each in named.items() if each.type == "group"), None),
        companions=tuple(read[name] for name in names if name in serving),
        ids=ids,
    )


def infer_columns(
    sources: Sources, due: list[Declaration], find_ids: bool = True
) -> dict[str, Column | None]:
    """Describe several columns, parsing their text together. An id gives None."""
    settled = _settle_decimals(sources, due)
    parse_non_numeric(
        [sources[d.column.name] for d in settled if may_be_numeric(sources[d.column.name], d)]
    )
    found = {d.column.name: infer_column(sources[d.column.name], d, find_ids) for d in settled}
    for declared in due:
        column = found[declared.column.name]
        is_guess = column is not None and column.decimal == "," != declared.column.decimal
        if is_guess and column and column.kind == "numeric" and sources[column.name].notation:
            notify(f"Column {column.name!r}: read its commas as decimal marks.")
    return found


def _plain_columns(
    sources: Sources, declarations: Declarations, special: set[str]
) -> dict[str, Column | None]:
    """Describe all at once the columns of a numeric table that nothing was declared of."""
    block, default = sources.frame.numbers, declarations.default.column
    if block is None or default != Column("*"):
        return {}
    decimal = "." if has_fractions(block) else ""
    lowest = np.fmin.reduce(block, axis=0, initial=np.inf).tolist()
    highest = np.fmax.reduce(block, axis=0, initial=-np.inf).tolist()
    found: dict[str, Column | None] = {}
    for at, (name, low, high) in enumerate(zip(sources.frame.names, lowest, highest, strict=True)):
        if name not in special and name not in declarations.named:
            is_id = are_row_numbers(name, block[:, at])
            column = Column(name, blank=low > high, lowest=low, highest=high, decimal=decimal)
            found[name] = None if is_id else column
    return found


def _settle_decimals(sources: Sources, due: list[Declaration]) -> list[Declaration]:
    """Give each column the decimal mark that it is declared with, or shows, or the table shows."""
    own = {d.column.name: d.column.decimal for d in due}
    shown = {
        name: shown_decimal(sources[name])
        for d in due
        if not own[name := d.column.name] and may_be_numeric(sources[name], d)
    }
    has_point = "." in shown.values() or any(
        has_fractions(sources[name].numbers)
        for name in own
        if not sources[name].has_declared_levels and own[name] != ","
    )
    has_comma = "," in shown.values()
    table = "." if has_point and not has_comma else ""
    if has_comma and "." not in shown.values():
        own |= {name: "," for name, mark in shown.items() if mark == UNSETTLED}
    own |= {name: mark for name, mark in shown.items() if mark in (".", ",")}
    settled = []
    for declared in due:
        name = declared.column.name
        decimal = own[name] or table
        sources[name].use_decimal(decimal)
        settled.append(declared._replace(column=replace(declared.column, decimal=decimal)))
    return settled


def _bounded(declared: Column, read: dict[str, Column]) -> Column:
    """An input made of bounds is written as they are."""
    parts = [read[name] for name in (declared.name, *declared.bounds) if name in read]
    if len({part.unit for part in parts if part.lowest <= part.highest}) > 1:
        raise InputError(f"The columns that make up {declared.name!r} have different units.")
    return replace(
        read.get(declared.name, declared),
        style=parts[0].style,
        unit=parts[0].unit,
        lowest=min(part.lowest for part in parts),
        highest=max(part.highest for part in parts),
    )


def report_ids(ids: tuple[str, ...], n_inputs: int) -> None:
    listed = ", ".join(map(repr, ids))
    advice = "To use such a column, declare it numeric or categorical."
    if not n_inputs:
        reason = f" {listed} would only name the rows. {advice}" if ids else ""
        raise InputError(f"No column is left to learn from.{reason}")
    if ids:
        notify(f"Left out as an id, which only names the rows: {listed}. {advice}")
