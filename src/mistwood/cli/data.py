"""A command's DATA: reading it, matching it to a model, and naming its lines in errors."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import polars as pl

from mistwood.cells.schema import Schema
from mistwood.cli.messages import suggestion
from mistwood.cli.options import DecimalMark, Reading
from mistwood.errors import CellError, InputError, within
from mistwood.files.source import source_name
from mistwood.files.table_file import TableFile
from mistwood.files.tables import read_pieces, read_table

_MARKS = {DecimalMark.point: ".", DecimalMark.comma: ",", None: None}


def read_data(data: str, reading: Reading) -> TableFile:
    return read_table(data, **_keywords(reading), details=True)


def read_data_in_pieces(data: str, reading: Reading) -> Iterator[TableFile]:
    """Without holding all of a large file."""
    return read_pieces(data, **_keywords(reading))


def _keywords(reading: Reading) -> dict[str, Any]:
    return reading._asdict() | {"decimal": _MARKS[reading.decimal]}


@contextmanager
def errors_in(data: str, table: TableFile | None = None) -> Iterator[None]:
    """Add the file's name to an error about its content, and the line to one about a cell."""
    try:
        yield
    except InputError as error:
        if isinstance(error, CellError) and table is not None:
            place = f"{source_name(data)}, line {table.lines[error.row]}"
            raise InputError(error.told_at(place)) from None
        raise within(f"{source_name(data)}: ", error) from None


def column_named(frame: pl.DataFrame, name: str, purpose: str) -> pl.Series:
    """The column, or an error that says what it was wanted for."""
    column: pl.Series | None = frame.get_column(name, default=None)
    if column is None:
        raise InputError(
            f"no column is named {name!r} ({purpose}); {suggestion(name, frame.columns)}"
        )
    return column


def spellings(names: Sequence[str], header: Sequence[str]) -> dict[str, str]:
    """How a header spells each name. Letter case may differ, unless it tells two columns apart."""
    ours, theirs = (Counter(map(str.casefold, each)) for each in (names, header))
    plain = {own.casefold(): own for own in header if theirs[own.casefold()] == 1}
    return {n: plain.get(n.casefold(), n) if ours[n.casefold()] == 1 else n for n in names}


def columns_for(model: Any, frame: pl.DataFrame) -> pl.DataFrame:
    """The columns of a fitted estimator, in its order."""
    return columns_of(model.schema_, frame)


def columns_of(schema: Schema, frame: pl.DataFrame) -> pl.DataFrame:
    """The model's columns in the model's order. The group and unread ones may be absent."""
    needed, spelt = set(schema.needed), spellings(schema.names, frame.columns)
    header = set(frame.columns)
    for column in schema.inputs:
        if absent := [name for name in column.companions if spelt[name] not in header]:
            raise InputError(
                f"no column is named {absent[0]!r}; the model takes {column.name!r} with separate "
                f"columns, as in training: {', '.join(map(repr, column.companions))}"
            )
    if schema.group is not None and spelt[schema.group] in header:
        needed.add(schema.group)
    columns = [
        column_named(frame, spelt[name], "the model reads it").alias(name)
        if name in needed
        else pl.Series(name, dtype=pl.String).clear(frame.height)
        for name in schema.names
    ]
    return pl.DataFrame(columns)
