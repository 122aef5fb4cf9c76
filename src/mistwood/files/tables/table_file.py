"""What every reader returns: the table, and what its file said beside the cells."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import polars as pl

from mistwood.arrays import Floats, Indices
from mistwood.cells.limits import MAX_CELLS
from mistwood.errors import InputError
from mistwood.parsing.frames.matching import header_spellings
from mistwood.parsing.inference.declarations import checked_mapping, declared_keys
from mistwood.parsing.inference.identifiers import are_row_numbers


@dataclass(frozen=True)
class TableFile:
    """A table with the facts about it that are not columns."""

    frame: pl.DataFrame
    lines: Indices  # (n_rows,): the line on which each row starts, counting from 1

    target: str | None = None
    """The column that the file declares as its output, if its format can say so."""
    weights: Floats | None = None  # (n_rows,), if the file gives any

    index: tuple[str, ...] = ()  # the columns that were the named index of a pandas or Dask frame

    def unmarked_row_numbers(self) -> list[str]:
        """The index columns that number the rows, under a name that would not tell a learner so."""
        columns = (self.frame.get_column(name) for name in self.index)
        numbers = {c.name: c.cast(pl.Float64).to_numpy() for c in columns if c.dtype.is_numeric()}
        return [
            name
            for name, values in numbers.items()
            if are_row_numbers("index", values) and not are_row_numbers(name, values)
        ]

    def filter(self, keep: pl.Series) -> "TableFile":
        """The rows where `keep` is true, with their lines and weights."""
        if keep.all():
            return self
        mask = keep.to_numpy()
        weights = None if self.weights is None else self.weights[mask]
        return replace(self, frame=self.frame.filter(keep), lines=self.lines[mask], weights=weights)


class LineError(InputError):
    """A fault on one line. `read_table` puts the file's name in front."""

    def __init__(self, line: int, problem: str, column: str | None = None) -> None:
        place = f"line {line}" if column is None else f"line {line}, column {column!r}"
        super().__init__(f"{place}: {problem}")
        self.line, self.problem, self.column = line, problem, column


def check_cell_count(count: int) -> None:
    """Refuse a table that a small file would blow up into."""
    if count > MAX_CELLS:
        raise InputError(f"it has more than the limit of {MAX_CELLS:,} cells")


def checked_name(name: str, line: int) -> str:
    """`name`, unless polars would take it for a pattern that selects other columns."""
    if name.startswith("^") and name.endswith("$"):
        raise LineError(line, "a name cannot both start with ^ and end with $; rename it", name)
    return name


def refuse_cells(cells: pl.Series, bad: pl.Series, lines: Indices, problem: str) -> None:
    """Raise for the first of `cells` that `bad` marks, if there is one."""
    if bad.any():
        row = bad.arg_true()[0]
        raise LineError(lines[row], f"{cells[row]!r} {problem}", cells.name)


class ReadOptions(NamedTuple):
    """As `read_table` takes them."""

    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    sheet: str | int | None = None
    columns: Mapping[Any, Any] | None = None

    def declared(self, names: Sequence[str]) -> dict[str, dict[str, Any]]:
        """The keys of each of a file's columns. What is declared of others is passed over."""
        if self.decimal not in (None, ".", ","):
            raise InputError(f"the decimal mark must be '.' or ',', not {self.decimal!r}")
        columns = checked_mapping(self.columns)
        spelt = header_spellings([key for key in columns if isinstance(key, str)], names)
        present = {*names, *range(len(names)), *map(str, range(len(names)))}
        own = {spelt.get(key, key): value for key, value in columns.items()}
        keys = declared_keys({key: own[key] for key in own if key in present}, tuple(names))
        shared = columns.get("*")
        mark = shared.get("decimal") if isinstance(shared, Mapping) else None
        found = {name: {"decimal": mark} | keys.get(name, {}) for name in names}
        for own in found.values():  # a learner will apply a declared mark too, but not the file's
            own |= {
                "has_declared_comma": own["decimal"] == ",",
                "decimal": own["decimal"] or self.decimal,
            }
        return found


class DecimalMarkError(LineError):
    """A file that does not show which mark is decimal."""
