"""Reading a numeric column: the notation, held to the column's unit, sets and missing marks."""

import math
from collections import Counter
from functools import lru_cache

import numpy as np

from mistwood.arrays import Bools, Floats
from mistwood.cells.schema import Column, Corners
from mistwood.cells.table import ColumnCells
from mistwood.cells.trapezoids import compact, interval, is_reversed
from mistwood.parsing.columns.source import Source
from mistwood.parsing.notation.grammar import Form, Notation

INFINITE = "is infinite. Write a limit such as >1000, or leave the cell empty."
REVERSED = "has its bounds out of order. Write the lowest first."
_UNREADABLE = (
    "is not a number, an interval or a limit, though the column is numeric. Correct it, declare "
    "it a missing marker, or declare the column categorical."
)
_AMBIGUOUS = (
    'may have a decimal comma or a thousands comma. Set the option decimal to "," or ".": '
    'columns={"*": {"decimal": ","}}, or --decimal on the command line.'
)
_BARE = "has no % sign in a column of percentages. Add the sign, or write it as a fraction."
_BOOLEANS: dict[str, Corners] = {"false": (0, 0, 0, 0), "true": (1, 1, 1, 1)}
_NOTHING: Corners = (math.nan,) * 4


def as_number(text: str) -> float:
    """A single marker or level as a number, or NaN."""
    try:
        return math.nan if "_" in text else float(text)
    except ValueError:
        return math.nan


def nondetect_limit(column: Column) -> float:
    """The limit that `ND` stands below, or NaN if the column has no number to go by."""
    return math.nextafter(column.lowest, -math.inf) if column.lowest < math.inf else math.nan


def plain_numbers(source: Source, column: Column) -> Floats:
    """A copy of the source's plain numbers, without the column's missing markers."""
    values = source.numbers.copy()
    if column.missing:
        values[np.isin(values, _numeric_markers(column.missing))] = np.nan
    return values


def column_notation(source: Source, column: Column) -> Notation | None:
    """The source's notation, with the column's own words and missing markers read in."""
    notation = source.notation
    if notation is None or not (column.sets or column.missing or column.style == "boolean"):
        return notation
    notation = notation.take(slice(None))
    if column.missing:
        marked = np.isin(notation.corners, _numeric_markers(column.missing)).all(axis=1)
        notation.form[marked], notation.corners[marked] = Form.MISSING, np.nan
    words = dict(_BOOLEANS) if column.style == "boolean" else {}
    words |= {name.casefold(): corners for name, corners in column.sets}
    words |= dict(column.sets) | dict.fromkeys(column.missing, _NOTHING)
    for at, text in enumerate(map(str.strip, source.non_numeric.distinct)):
        if (corners := words.get(text) or words.get(text.casefold())) is not None:
            notation.form[at] = Form.MISSING if corners is _NOTHING else Form.NAMED
            notation.corners[at], notation.deviation[at], notation.unit[at] = corners, 0, 0
    return notation


def count_units(source: Source, notation: Notation | None, n_plain: int) -> Counter[str]:
    """How many cells have each unit. Bare numbers count under ""."""
    units = Counter({"": n_plain})
    if notation is not None:
        counts = source.non_numeric.counts() * (notation.form >= Form.NUMBER.value)
        totals = np.bincount(notation.unit, counts) if notation.unit.any() else [counts.sum()]
        units.update(dict(zip(notation.units, map(int, totals), strict=False)))
    return +units


def read_numbers(source: Source, column: Column) -> ColumnCells:
    """Read a source whose non-numeric cells have been parsed."""
    values, corners, deviation = checked_numbers(source, column)
    if not len(corners):
        return ColumnCells(values)
    codes = source.non_numeric.codes
    if len(codes) > len(corners) or (codes[1:] < codes[:-1]).any():
        corners, deviation = corners.take(codes, axis=0), deviation[codes]
    return compact(values, source.non_numeric.rows, corners, deviation)


def checked_numbers(source: Source, column: Column) -> tuple[Floats, Floats, Floats]:
    """The plain number of each row, and the corners and the deviation of each other spelling."""
    values = plain_numbers(source, column)
    source.refuse(np.flatnonzero(np.isinf(values)), INFINITE)
    if column.unit == "%":
        source.refuse(np.flatnonzero(np.abs(values) > 1), _BARE)
    notation = column_notation(source, column)
    if notation is None:
        return values, np.empty((0, 4)), np.empty(0)
    if not column.blank:
        for marked, problem in _problems(notation, column):
            if marked.any():
                source.refuse(source.non_numeric.rows_with(marked), problem)
    return values, *_trapezoids(notation, column)


def _trapezoids(notation: Notation, column: Column) -> tuple[Floats, Floats]:
    if notation.form.min() >= Form.NAMED and not column.blank and column.error_is != "bound":
        return notation.corners, notation.deviation
    corners = notation.corners.copy()
    deviation = np.where(notation.form >= Form.NUMBER, notation.deviation, 0)
    limit = nondetect_limit(column)
    if not math.isnan(limit):
        corners[notation.form == Form.NONDETECT] = -np.inf, -np.inf, limit, limit
    if column.blank:
        corners[is_reversed(corners)] = np.nan
    if column.error_is == "bound":
        bounded = notation.form == Form.DEVIATION
        centre, reach = corners[bounded, 0], deviation[bounded]
        corners[bounded], deviation[bounded] = interval(centre - reach, centre + reach), 0
    return corners, deviation


def _problems(notation: Notation, column: Column) -> list[tuple[Bools, str]]:
    """Each thing that can be wrong with a spelling, and the spellings that it is wrong with."""
    bare = notation.has_unit("")
    foreign = ~bare & ~notation.has_unit(column.unit)
    if not column.unit and column.lowest >= -1 and column.highest <= 1:
        foreign &= ~notation.has_unit("%")
    problems = [
        (notation.form == Form.WORD.value, _UNREADABLE),
        (is_reversed(notation.corners), REVERSED),
        (notation.ambiguous & (not column.decimal), _AMBIGUOUS),
        (foreign, mixed_units(column.unit)),
    ]
    if column.unit == "%":
        large = (np.isfinite(notation.corners) & (np.abs(notation.corners) > 1)).any(axis=1)
        problems.append((large & bare & (notation.form >= Form.NUMBER), _BARE))
    return problems


def mixed_units(unit: str) -> str:
    """What to say of a cell that does not have the column's unit."""
    theirs = f"are in {unit}" if unit else "are bare numbers"
    return (
        f"does not match the column, whose cells {theirs}. Give every cell the same unit, or "
        "declare the column categorical."
    )


@lru_cache(maxsize=256)
def _numeric_markers(markers: tuple[str, ...]) -> Floats:
    return np.array([as_number(marker) for marker in markers])
