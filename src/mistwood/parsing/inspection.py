"""An account of how a table is read, for its owner to check."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import polars as pl

from mistwood.arrays import Floats, Indices
from mistwood.cells.schema import Column, Schema
from mistwood.cells.table import Cells
from mistwood.errors import printable
from mistwood.parsing.inference.columns_file import columns_toml, declarations_of
from mistwood.parsing.inference.suggestions import suggest_companions
from mistwood.parsing.read import learn_cells

CELL_KINDS = ("exact", "missing", "interval", "limit", "deviation", "fuzzy", "set")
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

    def to_toml(self) -> str:
        """`declarations` as a file for `--columns`, with the suggestions as comments."""
        return columns_toml(self.declarations, self.suggestions)

    def to_dict(self) -> dict[str, Any]:
        """The same as plain data, fit for JSON."""
        columns = [asdict(column) for column in self.columns]
        return {"rows": self.n_rows, "columns": columns, "suggestions": self.suggestions}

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
    schema, cells = learn_cells(X, columns)
    counts = _count_kinds(cells)
    accounts = {name: _unused(name, schema) for name in schema.names}
    for at, column in enumerate(schema.inputs):
        for name in column.companions:
            accounts[name] = ColumnAccount(name, "companion", f"of {column.name}")
        occurring = {kind: int(counts[kind][at]) for kind in CELL_KINDS if counts[kind][at]}
        detail = _detail(column, cells.values[:, at])
        accounts[column.name] = ColumnAccount(column.name, _read_as(column), detail, occurring)
    suggestions, declarations = suggest_companions(schema, cells), declarations_of(schema, columns)
    return Inspection(len(cells), tuple(accounts.values()), suggestions, declarations)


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
        more = len(column.levels) - _LEVELS_SHOWN
        shown = (" < " if column.kind == "ordered" else ", ").join(column.levels[:_LEVELS_SHOWN])
        return f"{shown} and {more:,} more" if more > 0 else shown
    if np.isnan(values).all():
        return ""
    low, high = min(np.nanmin(values), column.lowest), max(np.nanmax(values), column.highest)
    return f"{column.show(float(low))} to {column.show(float(high))}"


def _count_kinds(cells: Cells) -> dict[str, Indices]:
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
    counts["missing"] = np.isnan(cells.values).sum(axis=0)
    counts["exact"] = len(cells) - np.sum(list(counts.values()), axis=0)
    return counts
