"""An account of how a table is read, for its owner to check."""

import json
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import polars as pl

from mistwood.arrays import Floats, Indices
from mistwood.cells.schema import A_NUMBER, Column, Schema
from mistwood.cells.table import Cells
from mistwood.errors import CellError, joined_errors, printable, with_remedies
from mistwood.parsing.columns.words import are_words
from mistwood.parsing.frames.forks import refuse_after_fork
from mistwood.parsing.frames.frame import Frame
from mistwood.parsing.inference.columns_file import columns_toml, declarations_of
from mistwood.parsing.inference.declarations import by_name
from mistwood.parsing.inference.suggestions import suggest_companions
from mistwood.parsing.read import learn_cells

CELL_KINDS = ("exact", "missing", "interval", "limit", "deviation", "fuzzy", "set", "word")
_LEVELS_SHOWN = 6


@dataclass(frozen=True)
class ColumnAccount:
    """How one column was read. `counts` has the kinds of cell that occur in it."""

    name: str
    read_as: str
    detail: str = ""
    counts: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Inspection:
    """How each column was read. `suggestions` can be passed as `columns=` as it is."""

    n_rows: int
    columns: tuple[ColumnAccount, ...]
    suggestions: dict[str, dict[str, Any]]
    declarations: dict[str, dict[str, Any]] = field(default_factory=dict)
    """A `columns=` that reads the table just as it was read here."""

    problems: CellError | None = None  # the cells that a fit would refuse, and what settles them
    lines: Indices | None = None  # (n_rows,): where the rows are in a file

    def to_toml(self) -> str:
        """`declarations` as a file for `--columns`, with the suggestions as comments."""
        return columns_toml(self.declarations, self.suggestions)

    def to_dict(self) -> dict[str, Any]:
        """The same as plain data, fit for JSON."""
        columns = [asdict(column) for column in self.columns]
        cells, remedies = (
            (self.problems.cells, self.problems.remedies) if self.problems else ([], {})
        )
        problems = [
            cell._asdict() | {"place": self._place(cell.row), "value": str(cell.value)}
            for cell in cells
        ]
        found = {"suggestions": self.suggestions, "problems": problems, "remedies": remedies}
        return {"rows": self.n_rows, "columns": columns} | found

    def _place(self, row: int) -> str:
        return f"row {row + 1}" if self.lines is None else f"line {self.lines[row]}"

    def to_frame(self) -> pl.DataFrame:
        """A row for each column, with a count for each kind of cell."""
        return pl.DataFrame(
            {
                "column": [column.name for column in self.columns],
                "read_as": [column.read_as for column in self.columns],
                **{k: [column.counts.get(k, 0) for column in self.columns] for k in CELL_KINDS},
                "detail": [column.detail for column in self.columns],
            }
        )

    def __str__(self) -> str:
        table = [("column", "read as", "cells", "values")] + [
            (
                printable(c.name),
                c.read_as,
                ", ".join(f"{n:,} {kind}" for kind, n in c.counts.items()),
                printable(c.detail),
            )
            for c in self.columns
        ]
        widths = [max(map(len, cells)) for cells in zip(*table, strict=True)]
        lines = [f"{self.n_rows:,} rows", ""]
        lines += ["  ".join(map(str.ljust, row, widths)).rstrip() for row in table]
        if self.problems:
            lines += [
                "",
                "A fit would refuse these cells. Above, they are read as advised, or ignored.",
            ]
            lines += self.problems.told(self._place, len(self.problems.cells)).split("\n")
        if self.suggestions:
            lines += ["", "These columns seem to belong together. To join them, declare:"]
            lines += [
                f"  {json.dumps({name: keys}, ensure_ascii=False)[1:-1]}"
                for name, keys in self.suggestions.items()
            ]
        return "\n".join(map(printable, lines))

    __repr__ = __str__


def inspect(X: Any, columns: Mapping[Any, Any] | None = None) -> Inspection:
    """Show how an estimator given these `columns` would read the table.

    >>> inspect([["<0.05"], ["0.3"], ["1-2"], [None]]).columns[0].counts
    {'exact': 1, 'missing': 1, 'interval': 1, 'limit': 1}
    """
    refuse_after_fork()
    columns, problems, schema, cells = _read_regardless(X, columns)
    counts = _count_kinds(cells, schema)
    accounts = {name: _unused(name, schema) for name in schema.names}
    words = _words_by_column(schema, cells)
    for at, column in enumerate(schema.columns):
        for name in column.companions:
            accounts[name] = ColumnAccount(name, "companion", f"of {column.name}")
        occurring = {kind: int(counts[kind][at]) for kind in CELL_KINDS if counts[kind][at]}
        detail = "; ".join(
            filter(None, [_detail(column, cells.values[:, at]), _some(words.get(at, []), ", ")])
        )
        accounts[column.name] = ColumnAccount(column.name, _read_as(column), detail, occurring)
    suggestions, declarations = suggest_companions(schema, cells), declarations_of(schema, columns)
    return Inspection(len(cells), tuple(accounts.values()), suggestions, declarations, problems)


def _read_regardless(X: Any, columns: Any) -> tuple[Any, CellError | None, Schema, Cells]:
    """Follow each error's advice, or else ignore its column, until the table can be read."""
    errors, names = list[CellError](), Frame(X).names
    while True:
        try:
            with warnings.catch_warnings(record=True, action="always") as notices:
                schema, cells = learn_cells(X, columns)
            break
        except CellError as error:
            columns = by_name(columns, names)
            if (settled := with_remedies(columns, error.remedies)) == columns:
                bad = {cell.column for cell in error.cells}
                error.remedies, ignored = {}, {name: {"type": "ignore"} for name in bad}
                settled = {
                    n: keys for n, keys in columns.items() if bad.isdisjoint([n, *_named_in(keys)])
                } | ignored
                if settled == columns:
                    raise
            errors, columns = [*errors, error], settled
    for notice in notices or ():
        warnings.warn(notice.message, stacklevel=3)
    return columns, joined_errors(errors), schema, cells


def _named_in(keys: Mapping[str, Any]) -> list[Any]:
    companions = (keys.get(key, ()) for key in ("low", "high", "corners", "error", "qualifier"))
    return [name for own in companions for name in np.ravel(own).tolist()]


def _words_by_column(schema: Schema, cells: Cells) -> dict[int, list[str]]:
    found = {}
    for at in range(len(schema.columns), len(schema.inputs)):
        words, owner = schema.inputs[at], int(schema.owners[at])
        codes = np.unique(cells.values[are_words(cells, schema, at), at]).astype(int)
        named = words.levels if words.holds == "words" else [words.levels[code] for code in codes]
        found[owner] = [level for level in named if level != A_NUMBER]
        if words.holds == "spellings":
            found[owner].append(f"{len(words.levels)} spellings, each also a level")
    return found


def _some(levels: Sequence[str], between: str) -> str:
    more, shown = len(levels) - _LEVELS_SHOWN, between.join(levels[:_LEVELS_SHOWN])
    return f"{shown} and {more:,} more" if more > 0 else shown


def _unused(name: str, schema: Schema) -> ColumnAccount:
    if name in schema.ids:
        return ColumnAccount(name, "id", "left out")
    return ColumnAccount(name, "group" if name == schema.group else "ignored")


def _read_as(column: Column) -> str:
    if column.blank:
        return "blank"
    return column.kind if column.style == "number" else column.style


def _detail(column: Column, values: Floats) -> str:
    if column.levels:
        return _some(column.levels, " < " if column.kind == "ordered" else ", ")
    if np.isnan(values).all():
        return ""
    low, high = min(np.nanmin(values), column.lowest), max(np.nanmax(values), column.highest)
    return f"{column.show(float(low))} to {column.show(float(high))}"


def _count_kinds(cells: Cells, schema: Schema) -> dict[str, Indices]:
    """For each kind of cell, how many each input has."""
    n_inputs = cells.values.shape[1]
    trapezoids, mixtures = cells.trapezoids, cells.mixtures
    a, b, c, d = trapezoids.corners.T
    sloped, open_ended = (a < b) | (c < d), np.isinf(a) | np.isinf(d)
    mixed_cells = np.unique(mixtures.row * n_inputs + mixtures.column)
    found = {
        "interval": trapezoids.column[~sloped & ~open_ended & (a < d)],
        "limit": trapezoids.column[~sloped & open_ended],
        "deviation": trapezoids.column[trapezoids.deviation > 0],
        "fuzzy": trapezoids.column[sloped],
        "set": mixed_cells % n_inputs,
    }
    counts = {kind: np.bincount(at, minlength=n_inputs) for kind, at in found.items()}
    counts["word"] = np.zeros(n_inputs, np.int64)
    for at in range(len(schema.columns), n_inputs):
        counts["word"][schema.owners[at]] = np.count_nonzero(are_words(cells, schema, at))
    counts["missing"] = np.isnan(cells.values).sum(axis=0) - counts["word"]
    counts["exact"] = len(cells) - np.sum(list(counts.values()), axis=0)
    return counts
