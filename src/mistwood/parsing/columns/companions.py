"""Inputs that are spread over several source columns: bounds, errors and qualifiers."""

import numpy as np

from mistwood.arrays import Floats
from mistwood.cells.schema import Column, Schema
from mistwood.cells.table import ColumnCells
from mistwood.cells.trapezoids import about, compact, expand, interval, is_reversed
from mistwood.errors import all_at_once
from mistwood.parsing.columns.numbers import outer_limits
from mistwood.parsing.columns.source import Source, Sources
from mistwood.parsing.notation.grammar import Form, word_form
from mistwood.parsing.notation.units import power_between

_QUALIFIERS = {
    **dict.fromkeys(["<", "<=", "≤", "＜", "u", "uj", "lt", "le", "true", "yes"], "<"),
    **dict.fromkeys([">", ">=", "≥", "＞", "gt", "ge"], ">"),
    **dict.fromkeys(["~", "≈"], "~"),
    **dict.fromkeys(["=", "==", "eq", "false", "no", "j", "e", "h", "l", "*"], "="),
}


def read_qualifier(text: str) -> str | None:
    """Which of "<", ">", "~" and "=" a qualifier means, or None if it is not one."""
    form = word_form(text)
    if form != Form.WORD:
        return "=" if form == Form.MISSING else "<"
    return _QUALIFIERS.get(text.strip().strip("'").lower())


def join_companions(
    column: Column, parts: dict[str, ColumnCells], sources: Sources, schema: Schema
) -> ColumnCells:
    """Build an input from `parts`: the cells of its numeric source columns, by name."""
    if column.bounds:
        corners, deviation = _from_bounds(column, parts, sources)
    else:
        corners, deviation = expand(parts[column.name])
    if column.qualifier is not None:
        _qualify(corners, deviation, sources[column.qualifier], column)
    if column.error:
        units = {each.name: each.unit for each in schema.companions}
        plus, minus = (
            np.abs(_exact(name, parts, sources)) * _error_scale(units[name], column.unit, corners)
            for name in (column.error[0], column.error[-1])
        )
        _add_errors(corners, deviation, column, plus, minus)
    n_rows = len(corners)
    joined = compact(np.empty(n_rows), np.arange(n_rows), corners, deviation)
    return joined._replace(unknown=parts.get(column.name, joined).unknown)


def _exact(name: str, parts: dict[str, ColumnCells], sources: Sources) -> Floats:
    rows = np.union1d(parts[name].trapezoids.row, parts[name].unknown)
    problem = "must be a plain number in a companion column."
    all_at_once([sources[name].error(rows, problem, keep_as="missing")])
    return parts[name].values


def _from_bounds(
    column: Column, parts: dict[str, ColumnCells], sources: Sources
) -> tuple[Floats, Floats]:
    given = np.stack([_exact(name, parts, sources) for name in column.bounds], axis=1)
    absent = np.isnan(given)
    if len(column.bounds) == 4:
        for at, name in enumerate(column.bounds):
            lone = absent[:, at] & ~absent.all(axis=1)
            sources[name].refuse(np.flatnonzero(lone), "is missing, but other corners are given.")
        corners = given
    else:
        corners = interval(*np.where(absent, [-np.inf, np.inf], given).T)
    problem = f"and its companions ({', '.join(column.bounds[1:])}) are not in rising order."
    sources[column.bounds[0]].refuse(np.flatnonzero(is_reversed(corners)), problem)
    if column.name in parts and column.name not in column.bounds:
        return _with_peaks(corners, parts[column.name], sources[column.name])
    return corners, np.zeros(len(corners))


def _with_peaks(bounds: Floats, own: ColumnCells, source: Source) -> tuple[Floats, Floats]:
    """A plain value between its bounds is the peak of a triangle."""
    corners, deviation = expand(own)
    exact = (corners[:, 0] == corners[:, 3]) & (deviation == 0)
    for end in (0, 3):
        corners[:, end] = np.where(
            exact & np.isfinite(bounds[:, end]), bounds[:, end], corners[:, end]
        )
    source.refuse(np.flatnonzero(is_reversed(corners)), "lies outside its low and high columns.")
    return np.where(np.isnan(corners), bounds, corners), deviation


def _qualify(corners: Floats, deviation: Floats, source: Source, column: Column) -> None:
    """Overwrites the plain numbers of `corners` that have a qualifier."""
    texts = source.texts
    marks = np.array(
        [
            "=" if text.strip() in column.missing else read_qualifier(text)
            for text in texts.distinct
        ],
        object,
    )
    unknown = np.array([mark is None for mark in marks], bool)
    source.refuse(texts.rows_with(unknown), "is not a qualifier. Use <, >, ~, = or nothing.")
    open_to_it = ~(corners[:, 0] < corners[:, 3]) & (deviation == 0)
    below, above, roughly = (
        rows[open_to_it[rows]] for rows in (texts.rows_with(marks == mark) for mark in "<>~")
    )
    limit = np.where(np.isnan(corners[below, 0]), outer_limits(column)[0], corners[below, 0])
    corners[below] = interval(-np.inf, limit)
    corners[above] = interval(corners[above, 0], np.inf)
    corners[roughly] = about(corners[roughly, 0])


def _error_scale(unit: str, target: str, corners: Floats) -> Floats | float:
    """A percentage of anything but percentages is relative to the value."""
    if unit == "%" != target:
        return np.abs(corners[:, 0])
    return float(10.0 ** np.nan_to_num(power_between(unit, target)))


def _add_errors(
    corners: Floats, deviation: Floats, column: Column, plus: Floats, minus: Floats
) -> None:
    """Overwrites `corners` or `deviation` for the plain numbers that have an error."""

    plus, minus = np.where(np.isnan(plus), minus, plus), np.where(np.isnan(minus), plus, minus)
    rows = (corners[:, 0] == corners[:, 3]) & (deviation == 0) & ~np.isnan(plus)
    if column.error_is == "bound":
        corners[rows] = interval(corners[rows, 0] - minus[rows], corners[rows, 0] + plus[rows])
    else:
        deviation[rows] = plus[rows] / 2 + minus[rows] / 2
