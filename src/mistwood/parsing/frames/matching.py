"""Picking a model's columns out of a wider table, by name."""

from collections import Counter
from collections.abc import Sequence

import polars as pl

from mistwood.cells.schema import Schema
from mistwood.errors import InputError, suggestion


def column_named(frame: pl.DataFrame, name: str, purpose: str) -> pl.Series:
    """The column, or an error that says what it was wanted for."""
    column: pl.Series | None = frame.get_column(name, default=None)
    if column is None:
        raise InputError(
            f"no column is named {name!r} ({purpose}); {suggestion(name, frame.columns)}"
        )
    return column


def header_spellings(names: Sequence[str], header: Sequence[str]) -> dict[str, str]:
    """How a header spells each name. Letter case may differ, unless it tells two columns apart."""
    ours, theirs = (Counter(map(str.casefold, each)) for each in (names, header))
    plain = {own.casefold(): own for own in header if theirs[own.casefold()] == 1}
    return {n: plain.get(n.casefold(), n) if ours[n.casefold()] == 1 else n for n in names}


def match_columns(frame: pl.DataFrame, schema: Schema) -> pl.DataFrame:
    """A model's columns, in its order and spelling. One that it does not read may be absent."""
    needed, spelt = set(schema.needed), header_spellings(schema.names, frame.columns)
    header = set(frame.columns)
    for column in schema.inputs:
        if absent := [name for name in column.companions if spelt[name] not in header]:
            raise InputError(
                f"no column is named {absent[0]!r}; the model takes {column.name!r} with separate "
                f"columns, as in training: {', '.join(map(repr, column.companions))}"
            )
    columns = [
        column_named(frame, spelt[name], "the model reads it").alias(name)
        if name in needed or spelt[name] in header
        else pl.Series(name, dtype=pl.String).clear(frame.height)
        for name in schema.names
    ]
    return pl.DataFrame(columns)
