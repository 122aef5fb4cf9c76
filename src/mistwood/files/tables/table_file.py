"""What every reader returns: the table, and what its file said beside the cells."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any, NamedTuple

import polars as pl

from mistwood.arrays import Floats, Indices
from mistwood.cells.limits import MAX_CELLS
from mistwood.errors import InputError
from mistwood.parsing.frames.matching import header_spellings
from mistwood.parsing.inference.declarations import checked_mapping, declared_keys, typed_columns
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

    columns: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """What the file declares that a frame cannot hold, as the estimators' `columns` takes it."""

    def declarations(self, columns: Mapping[Any, Any] | None) -> dict[Any, Any]:
        """The user's `columns`, with what the file declares wherever they leave that open."""
        merged, names = dict(checked_mapping(columns)), tuple(self.frame.columns)
        for name, stored in self.columns.items():
            key = next(
                (k for k in (names.index(name), str(names.index(name))) if k in merged), name
            )
            own = {"type": own} if isinstance(own := merged.get(key, {}), str) else own
            is_ordered = isinstance(own, Mapping) and own.get("type") == "ordered"
            if is_ordered or not typed_columns({name: own}, names):
                merged[key] = {**stored, **own}
        return merged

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
    header: int | str | None = None

    @property
    def header_line(self) -> int | None:
        """The header's line, 0 if there is no header, or None if it is to be found."""
        header = self.header
        if header is None:
            return None
        if header is False or (isinstance(header, str) and header.lower() == "none"):
            return 0
        if isinstance(header, Integral | str) and str(header).isdecimal():
            return int(header)
        raise InputError(f"the header must be a line's number, from 1, or none, not {header!r}")

    def refuse_sheet(self) -> None:
        """For any file but a workbook."""
        if self.sheet is not None:
            raise InputError("it is not a workbook, so it has no sheets; leave out --sheet")

    def refuse_layout(self, kind: str) -> None:
        """For a format that has one table, and names its columns."""
        self.refuse_sheet()
        if self.header is not None:
            raise InputError(f"it is {kind}, which names its own columns; leave out --header")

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
