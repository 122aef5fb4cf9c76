"""How the columns of a table are read. A model keeps this, so that it never has to guess twice."""

import math
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

import numpy as np

from mistwood.arrays import Indices

Corners = tuple[float, float, float, float]

CURRENCIES = "$€£¥"
TITRE = "1:"  # a unit that stands before its number, as a currency does
A_NUMBER = "a number"  # among the words of a column, the level of all its numbers
DATE_STYLES = ("date", "datetime", "time")


@dataclass(frozen=True)
class Column:
    """One column as learners see it, and the spelling of its cells."""

    name: str
    kind: str = "numeric"  # one of numeric, categorical and ordered
    levels: tuple[str, ...] = ()
    sets: tuple[tuple[str, Corners], ...] = ()
    cuts: tuple[float, ...] = ()
    blank: bool = False
    """No cell had a value, so the kind is still open: see `read_extending_schema`."""
    style: str = "number"
    """One of number and boolean, or, counted in seconds, date, datetime, time and duration."""
    unit: str = ""
    lowest: float = math.inf  # the least number seen, which is what `ND` lies below
    highest: float = -math.inf
    missing: tuple[str, ...] = ()
    decimal: str = ""  # the decimal mark, or "" if nothing showed it
    dates: str = ""
    error_is: str = "deviation"
    merge_case: bool | None = None
    bounds: tuple[str, ...] = ()  # companion columns: low and high, or four corners
    error: tuple[str, ...] = ()  # companion columns: one error, or plus and minus
    qualifier: str | None = None
    evidence: bool = True  # whether a model may learn from a cell's being blank, or from its width
    words: tuple[str, ...] = ()  # declared to be levels, however much they look like numbers
    parentheses: str = ""  # whether `(3,900)` is "negative" or an "interval", if anything showed
    first_year: int = 0  # of the century that two-digit years fall in; 0 is 1969
    holds: str = "values"
    """Or "words" or "spellings", for the second input of the numeric column of the same name."""
    pooled: str = ""  # the level, if any, that stands for every name that is not among `levels`

    @property
    def companions(self) -> tuple[str, ...]:
        """The other source columns that this one is built from."""
        return self.bounds + self.error + (() if self.qualifier is None else (self.qualifier,))

    @cached_property
    def is_plain(self) -> bool:
        """Whether a number in the source is this column's value as it stands."""
        adjusted = self.missing or self.words or self.companions or self.unit == "%"
        return self.kind == "numeric" and self.style not in DATE_STYLES and not adjusted

    @property
    def value_range(self) -> tuple[float, float]:
        """Of training; for ordered levels, their first and last position."""
        return (0, len(self.levels) - 1) if self.levels else (self.lowest, self.highest)

    @cached_property
    def level_index(self) -> dict[str, int]:
        """The position of each level."""
        return {level: index for index, level in enumerate(self.levels)}

    def show(self, value: float, digits: int = 6) -> str:
        """Write a value in the user's terms. Between two ordered levels, give the nearer."""
        if math.isnan(value):
            return "missing"
        if self.levels:
            return self.levels[round(min(max(value, 0), len(self.levels) - 1))]
        if math.isinf(value):
            return str(value)
        if self.style in (*DATE_STYLES, "duration"):
            return _show_seconds(value, self.style)
        if self.style == "boolean" and value in (0, 1):
            return "true" if value else "false"
        if self.unit == "%":
            return f"{_show_number(100 * value, digits)}%"
        if self.unit in (*CURRENCIES, TITRE):
            return self.unit + _show_number(value, digits)
        return f"{_show_number(value, digits)} {self.unit}".rstrip()


def _show_number(value: float, digits: int) -> str:
    return (
        f"{value:.0f}" if 10 ** (digits - 1) <= abs(value) < 1e15 else f"{value + 0.0:.{digits}g}"
    )


def _show_seconds(seconds: float, style: str) -> str:
    try:
        elapsed = timedelta(seconds=round(seconds))
        moment = datetime(1970, 1, 1) + elapsed
    except OverflowError:
        return f"{seconds:.6g} s"
    if style == "duration":
        return f"-{-elapsed}" if seconds < 0 else str(elapsed)
    return str({"date": moment.date(), "time": moment.time(), "datetime": moment}[style])


@dataclass(frozen=True)
class Schema:
    """The source columns of a table, and the inputs that are made of them."""

    names: tuple[str, ...]
    inputs: tuple[Column, ...]
    group: str | None = None
    companions: tuple[Column, ...] = ()
    """How to read the numeric columns that only serve as bounds or errors of an input."""
    ids: tuple[str, ...] = ()  # the columns left out because they name rows
    missing_labels: tuple[str | float, ...] = ()
    """What marks a row with no label in a file, if the command line was told."""

    @cached_property
    def needed(self) -> tuple[str, ...]:
        """The source columns that reading looks at. The others may hold anything."""
        used = {name for column in self.inputs for name in (column.name, *column.companions)}
        return tuple(name for name in self.names if name in used)

    @cached_property
    def n_levels(self) -> Indices:
        """The number of levels of each categorical input, and 0 for the others."""
        counts = [len(c.levels) if c.kind == "categorical" else 0 for c in self.inputs]
        return np.array(counts, np.int64)

    @cached_property
    def owners(self) -> Indices:
        """For each input, the first of its name. Those of words come after all others."""
        first = dict[str, int]()
        return np.array(
            [first.setdefault(c.name, at) for at, c in enumerate(self.inputs)], np.int64
        )

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        """The inputs as the user knows them, with one for each name."""
        return tuple(column for column in self.inputs if column.holds == "values")

    @cached_property
    def positions(self) -> dict[str, int]:
        """The position of each source column."""
        return {name: position for position, name in enumerate(self.names)}

    @cached_property
    def is_plain(self) -> bool:
        """Whether a table of numbers is its own cells."""
        return len(self.inputs) == len(self.names) and all(c.is_plain for c in self.inputs)
