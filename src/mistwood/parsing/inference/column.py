"""Deciding what one column is, from its cells and from what the user declared."""

from dataclasses import replace

import numpy as np
import polars as pl

from mistwood.arrays import Floats
from mistwood.cells.schema import Column
from mistwood.parsing.columns.dates import date_style, find_dates
from mistwood.parsing.columns.levels import (
    count_spellings,
    distinct_levels,
    read_levels,
    sorted_levels,
)
from mistwood.parsing.columns.numbers import (
    checked_numbers,
    column_notation,
    count_units,
    mixed_units,
    nondetect_limit,
    plain_numbers,
)
from mistwood.parsing.columns.source import Source
from mistwood.parsing.inference.declarations import Declaration
from mistwood.parsing.inference.identifiers import are_id_texts, are_row_numbers
from mistwood.parsing.notation.grammar import MISSING_MARKS, Form
from mistwood.parsing.sets import is_set

_MAX_UNITS = 6
"""More different words than this after the numbers are not units, but streets or codes."""
_MAX_CODES = 32


def may_be_numeric(source: Source, declared: Declaration) -> bool:
    """Whether the column's text has to meet the notation parser."""
    if declared.type is None:
        return source.is_text and not source.has_declared_levels
    return source.is_text and declared.type == "numeric" and not declared.column.dates


def infer_column(source: Source, declared: Declaration, find_ids: bool = True) -> Column | None:
    """Describe a source whose non-numeric cells have been parsed. An id gives None."""
    column, kind, date_format = declared
    find_ids = find_ids and kind is None
    if kind == "ordered":
        return _ordered(source, column)
    if kind == "categorical" or (kind is None and source.has_declared_levels):
        return _categorical(source, column, find_ids)
    if not source.is_temporal and not column.dates and source.non_numeric:
        column = replace(column, dates=find_dates(source, column, date_format))
    if source.is_temporal or column.dates:
        return replace(column, style=date_style(source, column))
    if kind is None and not _is_mostly_numeric(source, column):
        return _categorical(source, column, find_ids)
    if find_ids and are_row_numbers(source.name, source.numbers):
        return None
    return _numeric(source, column, is_declared=kind is not None)


def widen_range(column: Column, values: Floats, corners: Floats) -> Column:
    """Let the column's lowest and highest take in these cells."""
    lowest, highest, limit = column.lowest, column.highest, nondetect_limit(column)
    for seen in (values, corners):
        counted = np.isfinite(seen) & (seen != limit)
        if counted.any():
            kept = seen if counted.all() else seen[counted]
            lowest, highest = float(kept.min(initial=lowest)), float(kept.max(initial=highest))
    return replace(column, lowest=lowest, highest=highest)


def _is_mostly_numeric(source: Source, column: Column) -> bool:
    notation = column_notation(source, column)
    if notation is None or (notation.form.all() and len(notation.units) <= _MAX_UNITS):
        return True
    if not notation.form.all() and _has_sets_of_codes(source):
        return False
    cells = np.bincount(notation.form, source.non_numeric.counts(), len(Form))
    n_words = cells[Form.WORD]
    units = count_units(source, notation, _count_plain(source, column))
    if len(units) > _MAX_UNITS:
        n_words += units.total() - units[""]
    n_numbers = units[""] if len(units) > _MAX_UNITS else units.total()
    return bool(n_words == 0 or (n_numbers > 0 and n_numbers + cells[Form.NONDETECT] > n_words))


def _has_sets_of_codes(source: Source) -> bool:
    """Whether a few whole numbers are levels, because every other cell is a set like `{0, 1}`."""
    if not all(is_set(text) or text.strip() in MISSING_MARKS for text in source.non_numeric):
        return False
    codes = np.unique(source.numbers[~np.isnan(source.numbers)])
    return len(codes) <= _MAX_CODES and bool((codes == np.floor(codes)).all())


def _count_plain(source: Source, column: Column) -> int:
    return int(np.count_nonzero(~np.isnan(plain_numbers(source, column))))


def _numeric(source: Source, column: Column, is_declared: bool) -> Column:
    if isinstance(source.series.dtype, pl.Boolean):
        column = replace(column, style="boolean")
    if source.notation is not None and source.notation.unit.any():
        column = replace(column, unit=_find_unit(source, column))
    values, corners, _ = checked_numbers(source, column)
    column = widen_range(column, values, corners)
    return replace(column, blank=column.lowest == np.inf and not is_declared)


def _find_unit(source: Source, column: Column) -> str:
    """The commonest unit. Bare numbers may stand beside percentages, but beside no other unit."""
    notation = column_notation(source, column)
    units = count_units(source, notation, _count_plain(source, column))
    if units.keys() == {"", "%"}:
        return "%"
    unit = max(sorted(units), key=units.__getitem__, default="")
    if unit not in ("", "%") and notation is not None:
        plain = np.flatnonzero(~np.isnan(plain_numbers(source, column)))
        bare = source.non_numeric.rows_with(notation.has_unit("") & (notation.form >= Form.NUMBER))
        source.refuse(np.concatenate([plain, bare]), mixed_units(unit))
    return unit


def _categorical(source: Source, column: Column, find_ids: bool) -> Column | None:
    counts = count_spellings(source, column)
    if find_ids and are_id_texts(source, counts):
        return None
    if not counts:
        return replace(column, blank=True)
    found = distinct_levels(source, column, counts)
    return replace(column, kind="categorical", levels=sorted_levels(source.name, found))


def _ordered(source: Source, column: Column) -> Column:
    column = replace(column, kind="ordered")
    unknown = read_levels(source, column).unknown
    source.refuse(unknown, "is not in the column's declared order. Correct it, or add it there.")
    return column
