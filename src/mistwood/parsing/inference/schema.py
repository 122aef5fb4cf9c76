"""From a table and its declarations to a schema."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from mistwood.cells.schema import A_NUMBER, Column, Schema
from mistwood.errors import InputError, notify
from mistwood.parsing.columns.numbers import flags_of
from mistwood.parsing.columns.source import Source, Sources, map_columns
from mistwood.parsing.columns.words import word_levels
from mistwood.parsing.inference.column import infer_column, may_be_numeric
from mistwood.parsing.inference.declarations import Declaration, Declarations, read_declarations
from mistwood.parsing.inference.identifiers import are_row_numbers
from mistwood.parsing.notation.decimals import (
    BOTH,
    has_fractions,
    opens_with_points,
    settle_decimals,
    shown_decimal,
)
from mistwood.parsing.notation.units import FLAGS, power_between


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

    ids = tuple(name for name in names if name in found and not found[name])
    read = {name: columns[0] for name, columns in found.items() if columns}
    words = [each for name in names if name not in serving for each in found.get(name, [])[1:]]
    inputs = {name: column for name, column in read.items() if name not in serving}
    inputs |= {c.name: _bounded(c, read) for c in joined if c.bounds}
    for column in inputs.values():
        _check_error_units(column, read)
    report_ids(ids, len(inputs))
    at = sources.positions
    columns_in_order = sorted(
        inputs.values(), key=lambda c: at[c.name if c.name in at else c.bounds[0]]
    )
    return Schema(
        names,
        (*columns_in_order, *words),
        group=next((name for name, each in named.items() if each.type == "group"), None),
        companions=tuple(read[name] for name in names if name in serving),
        ids=ids,
    )


def infer_columns(
    sources: Sources, due: list[Declaration], find_ids: bool = True
) -> dict[str, list[Column]]:
    """The inputs that each of several columns gives."""
    n_rows, settled = sources.frame.n_rows, _settle_decimals(sources, due)
    pairs = [(sources[declared.column.name], declared) for declared in settled]
    found = map_columns(lambda pair: infer_column(*pair, find_ids), pairs, n_rows)
    guessed = [
        repr(own[0].name)
        for own, declared in zip(found, due, strict=True)
        if own and own[0].decimal == "," != declared.column.decimal and own[0].kind == "numeric"
    ]
    if guessed:
        notify(f"Read commas as decimal marks in {', '.join(guessed)}.")
    report_words([own for own in found if len(own) > 1])
    flagged = [
        repr(own[0].name)
        for own, (source, _) in zip(found, pairs, strict=True)
        if own
        and own[0].kind == "numeric"
        and own[0].style == "number"
        and flags_of(source.notation, own[0])
    ]
    if flagged:
        reading = "0.5 U is <0.5, and 3.4 J is 3.4 with the word J"
        notify(f"Read laboratory flags in {', '.join(flagged)}: {reading}.")
    return {declared.column.name: own for declared, own in zip(due, found, strict=True)}


def report_words(mixed: list[list[Column]]) -> None:
    """One notice for all the words that stand among numbers."""
    listed = []
    for column, words in mixed:
        unsaid = (*column.words, *((A_NUMBER, *FLAGS) if words.holds == "words" else ()))
        if named := [repr(word) for word in word_levels(words, column) if word not in unsaid]:
            more = f" and {len(named) - 8:,} more" if len(named) > 8 else ""
            listed.append(f"{', '.join(named[:8])}{more} in {column.name!r}")
    if listed:
        notify(
            f"Words among numbers are kept as levels: {'; '.join(listed)}. "
            'To read one as a blank, declare it "missing".'
        )


def _settle_decimals(sources: Sources, due: list[Declaration]) -> list[Declaration]:
    """Give each column the decimal mark that it is declared with, or shows, or the table shows."""
    pairs = [(sources[declared.column.name], declared) for declared in due]

    def shown_by(pair: tuple[Source, Declaration]) -> str:
        source, declared = pair
        if declared.column.decimal or not may_be_numeric(source, declared):
            return ""
        if opens_with_points(texts := source.series.cast(pl.String)):  # as they will be parsed
            numerals = (each for own in source.notation.spellings for each in own.numerals)
            return BOTH if any(each.decimal == "," for each in numerals) else "."
        return shown_decimal(texts)

    shown = map_columns(shown_by, pairs, sources.frame.n_rows)
    has_point = any(has_fractions(source.numbers) for source, _ in pairs if not source.is_text)
    marks = settle_decimals(
        {s.name: own for (s, _), own in zip(pairs, shown, strict=True)}, has_point
    )
    settled = []
    for source, declared in pairs:
        column = replace(declared.column, decimal=declared.column.decimal or marks[source.name])
        source.use_dialect(column)
        settled.append(declared._replace(column=column))
    return settled


def _plain_columns(
    sources: Sources, declarations: Declarations, special: set[str]
) -> dict[str, list[Column]]:
    """Describe all at once the columns of a numeric table that nothing was declared of."""
    block, default = sources.frame.numbers, declarations.default.column
    if block is None or default != Column("*"):
        return {}
    decimal = "." if has_fractions(block) else ""
    lowest, highest = map_columns(
        lambda extreme: extreme[0].reduce(block, axis=0, initial=extreme[1]).tolist(),
        [(np.fmin, np.inf), (np.fmax, -np.inf)],
        len(block),
    )
    found: dict[str, list[Column]] = {}
    for at, (name, low, high) in enumerate(zip(sources.frame.names, lowest, highest, strict=True)):
        if name not in special and name not in declarations.named:
            is_id = are_row_numbers(name, block[:, at])
            column = Column(name, blank=low > high, lowest=low, highest=high, decimal=decimal)
            found[name] = [] if is_id else [column]
    return found


def _check_error_units(column: Column, read: dict[str, Column]) -> None:
    for name in column.error:
        if (
            (unit := read[name].unit) not in ("", "%")
            and column.unit
            and np.isnan(power_between(unit, column.unit))
        ):
            raise InputError(
                f"{column.name!r} is in {column.unit}, but its error {name!r} is in {unit}."
            )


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
