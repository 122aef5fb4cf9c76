"""Reading a numeric column: the notation, held to the column's unit, sets and missing marks."""

import math
from functools import lru_cache

import numpy as np

from mistwood.arrays import Bools, Floats, Indices
from mistwood.cells.schema import Column, Corners
from mistwood.cells.table import ColumnCells
from mistwood.cells.trapezoids import compact, interval, is_reversed
from mistwood.errors import all_at_once
from mistwood.parsing.columns.source import Source
from mistwood.parsing.notation.grammar import Form
from mistwood.parsing.notation.parser import Notation
from mistwood.parsing.notation.units import BELOW_FLAGS, FLAGS, MULTIPLES, power_between

INFINITE = "is infinite. Write a limit such as >1000, or leave the cell empty."
_COMMA = 'may have a decimal comma or a thousands comma. Set "decimal" to "," or ".".'
_PARENTHESES = (
    'may be a negative amount or an interval. Set "parentheses" to "negative" or "interval".'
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


def outer_limits(column: Column) -> tuple[float, float]:
    """The limits that `ND` is below and `TNTC` above; NaN if the column has no number to go by."""
    if column.lowest > column.highest:
        return math.nan, math.nan
    return math.nextafter(column.lowest, -math.inf), math.nextafter(column.highest, math.inf)


def plain_numbers(source: Source, column: Column) -> Floats:
    """A copy of the source's plain numbers, without the column's missing markers and words."""
    values = source.numbers.copy()
    if column.missing or column.words:
        values[np.isin(values, _as_numbers(column.missing + column.words))] = np.nan
    return values


def named_notation(source: Source, column: Column) -> Notation:
    """The source's notation, with the column's own sets, words and missing markers read in."""
    notation = source.notation
    if not (column.sets or column.missing or column.words or column.style == "boolean"):
        return notation
    notation = notation.copy()
    marked = np.isin(notation.corners, _as_numbers(column.missing)).all(axis=1)
    notation.form[marked], notation.corners[marked] = Form.MISSING, np.nan
    named = dict(_BOOLEANS) if column.style == "boolean" else {}
    named |= {name.casefold(): corners for name, corners in column.sets} | dict(column.sets)
    forms = dict.fromkeys(column.words, Form.WORD) | dict.fromkeys(column.missing, Form.MISSING)
    forms = {marker.casefold(): Form.MISSING for marker in column.missing} | forms
    for at, text in enumerate(map(str.strip, source.non_numeric.distinct)):
        text = (
            text.casefold()
            if forms.get(text.casefold()) == Form.MISSING and text not in forms
            else text
        )
        corners = _NOTHING if text in forms else named.get(text) or named.get(text.casefold())
        if corners is not None:
            notation.form[at], notation.deviation[at] = forms.get(text, Form.NAMED), 0
            notation.corners[at] = corners
    return notation


def flags_of(notation: Notation, column: Column) -> set[str]:
    """The flags that follow some numbers. Only a column without a unit has any."""
    return set() if column.unit else {each.unit for each in notation.spellings}.intersection(FLAGS)


def read_numbers(source: Source, column: Column) -> ColumnCells:
    """A cell that is no number of this column is blank, and is listed as unknown."""
    values, corners, deviation, is_word = checked_numbers(source, column)
    unknown = word_rows(source, column, is_word)
    if not len(corners):
        return ColumnCells(values, unknown=unknown)
    codes, rows = source.non_numeric.codes, source.non_numeric.rows
    if len(codes) > len(corners) or (codes[1:] < codes[:-1]).any():
        corners, deviation = corners.take(codes, axis=0), deviation[codes]
    return compact(values, rows, corners, deviation)._replace(unknown=unknown)


def word_rows(source: Source, column: Column, is_word: Bools) -> Indices:
    """Those of the marked spellings, and of plain numbers that are declared words."""
    rows = source.non_numeric.rows_with(is_word)
    if not column.words:
        return rows
    return np.union1d(rows, np.flatnonzero(np.isin(source.numbers, _as_numbers(column.words))))


def checked_numbers(source: Source, column: Column) -> tuple[Floats, Floats, Floats, Bools]:
    """Each row's plain number. For each other spelling its corners, its deviation, and whether
    it is a word here: no number, or one that is reversed or in a foreign unit."""
    values = plain_numbers(source, column)
    errors = [source.error(np.flatnonzero(np.isinf(values)), INFINITE, keep_as="missing")]
    if column.unit == "%":
        errors.append(source.error(np.flatnonzero(np.abs(values) > 1), _BARE, keep_as="words"))
    if not (texts := source.non_numeric):
        all_at_once(errors)
        return values, np.empty((0, 4)), np.empty(0), np.empty(0, bool)
    notation = named_notation(source, column)
    if not column.blank:
        for marked, problem, remedy in _doubts(notation, column):
            errors.append(
                source.error(texts.rows_with(marked), problem, remedy, "" if remedy else "words")
            )
    all_at_once(errors)
    notation = _in_unit(notation, column)
    is_word = (notation.form == Form.WORD.value) | is_reversed(notation.corners)
    if notation.form.min() >= Form.NAMED and not is_word.any() and column.error_is != "bound":
        return values, notation.corners, notation.deviation, is_word
    _, corners, deviation, *_ = notation.copy()
    corners[is_word], deviation[is_word] = np.nan, 0
    if not math.isnan((limits := outer_limits(column))[0]):
        corners[notation.form == Form.NONDETECT] = interval(-np.inf, limits[0])
        corners[notation.form == Form.TOO_MANY] = interval(limits[1], np.inf)
    if column.error_is == "bound":
        centre, reach = corners[bounded := deviation > 0, 0], deviation[deviation > 0]
        corners[bounded], deviation[bounded] = interval(centre - reach, centre + reach), 0
    return values, corners, deviation, is_word & (not column.blank)


def _doubts(notation: Notation, column: Column) -> list[tuple[Bools, str, dict[str, str]]]:
    """Spellings that could be misread, what to say of them, and a declaration that settles it."""
    commas = [each.has_doubtful_comma and not column.decimal for each in notation.spellings]
    parentheses = [
        s.has_doubtful_parentheses and not column.parentheses for s in notation.spellings
    ]
    is_number = notation.form >= Form.NUMBER.value
    doubts = [
        (notation.where(commas) & is_number, _COMMA, {"decimal": "."}),
        (notation.where(parentheses) & is_number, _PARENTHESES, {"parentheses": "negative"}),
    ]
    if column.unit == "%":
        doubts.append((beyond_fractions(notation), _BARE, {}))
    return doubts


def beyond_fractions(notation: Notation) -> Bools:
    """The bare numbers that cannot stand beside percentages."""
    large = (np.isfinite(notation.corners) & (np.abs(notation.corners) > 1)).any(axis=1)
    return notation.has_unit("") & large


def unit_powers(notation: Notation, column: Column) -> dict[str, float]:
    """For each other unit, the power of ten that converts it, or NaN. A flag has 0."""
    units = {each.unit for each in notation.spellings} - {"", column.unit}
    powers = {unit: power_between(unit, column.unit) for unit in units}
    if not column.unit:
        multiples = units.intersection(MULTIPLES)
        if (
            len(multiples) > 1 or multiples & {"k", "K"} or column.highest >= 1e5
        ):  # so `4B` is no code
            powers |= {unit: MULTIPLES[unit] for unit in multiples}
        powers |= dict.fromkeys(flags_of(notation, column), 0)
        if "%" in units and -1 <= column.lowest <= column.highest <= 1:
            powers["%"] = 0
    return powers


def _in_unit(notation: Notation, column: Column) -> Notation:
    """Convert other prefixes, read flags, and make a word of a number in any other unit."""
    powers, flags = unit_powers(notation, column), flags_of(notation, column)
    notation = notation.copy() if powers else notation
    for unit, power in powers.items():
        own = notation.has_unit(unit)
        if unit in flags.intersection(BELOW_FLAGS):
            notation.corners[own, :2] = -np.inf
        elif math.isnan(power):
            notation.form[own] = Form.WORD
        else:  # 10.0**-3 is not exact, and 10.0**3 is
            convert = np.multiply if power > 0 else np.divide
            for array in (notation.corners, notation.deviation):
                array[own] = convert(array[own], 10.0 ** abs(power))
    return notation


@lru_cache(maxsize=256)
def _as_numbers(markers: tuple[str, ...]) -> Floats:
    return np.array([as_number(marker) for marker in markers])
