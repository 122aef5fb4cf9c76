"""Deciding what one column is, from its cells and from what the user declared."""

from collections import Counter
from dataclasses import replace
from itertools import compress, islice

import numpy as np
import polars as pl

from mistwood.arrays import Floats
from mistwood.cells.schema import CURRENCIES, TITRE, Column
from mistwood.cells.trapezoids import is_reversed
from mistwood.errors import notify
from mistwood.parsing.columns.dates import describe_dates, find_dates, read_dates
from mistwood.parsing.columns.levels import (
    count_spellings,
    distinct_levels,
    read_levels,
    sorted_levels,
)
from mistwood.parsing.columns.numbers import (
    beyond_fractions,
    checked_numbers,
    named_notation,
    outer_limits,
    plain_numbers,
    unit_powers,
    word_rows,
)
from mistwood.parsing.columns.source import Source
from mistwood.parsing.inference.declarations import Declaration
from mistwood.parsing.inference.identifiers import are_id_texts, are_row_numbers
from mistwood.parsing.inference.words import (
    LETTERED_CODE,
    USUAL_CELLS,
    has_few_spellings,
    infer_words,
)
from mistwood.parsing.notation.decimals import has_fractions, is_list
from mistwood.parsing.notation.grammar import MISSING_MARKS, Form
from mistwood.parsing.notation.parser import SHORT, Notation, parse_notation
from mistwood.parsing.notation.units import FLAGS, MULTIPLES, unprefixed
from mistwood.parsing.sets import is_set

_MAX_UNITS = 6  # more different words after the numbers are not units, but streets or codes
_MAX_CODES = 32


def may_be_numeric(source: Source, declared: Declaration) -> bool:
    """Whether the column's text has to meet the notation parser. A sample rules out long prose."""
    if declared.type is not None:
        return source.is_text and declared.type == "numeric" and not declared.column.dates
    if not source.is_text or source.has_declared_levels:
        return False
    texts = source.non_numeric
    if any(map(is_list, islice(texts, SHORT))):
        return False
    if len(texts) <= SHORT or 2 * len(texts.rows) < source.series.count():
        return True
    sample = parse_notation(texts.series.gather_every(len(texts) // 100), source.dialect)
    return bool((sample.form >= Form.NUMBER).mean() > 0.1)


def infer_column(source: Source, declared: Declaration, find_ids: bool = True) -> list[Column]:
    """The inputs that a source gives: none for an id, and two for numbers with words."""
    column, kind, date_format = declared
    find_ids = find_ids and kind is None
    if kind == "ordered":
        return [_ordered(source, column)]
    if kind == "categorical" or (kind is None and source.has_declared_levels):
        return _categorical(source, column, find_ids)
    if not source.is_temporal and not column.dates and source.non_numeric:
        column = replace(column, dates=find_dates(source, column, date_format))
    if source.is_temporal or (column.dates and not _are_titres(source, declared)):
        column = describe_dates(source, column)
        return [column, *infer_words(source, column, read_dates(source, column).unknown, False)]
    if kind is None and source.is_text and not may_be_numeric(source, declared):
        return _categorical(source, column, find_ids)
    is_few = kind is None and source.is_text and has_few_spellings(source.series)
    style = "boolean" if isinstance(source.series.dtype, pl.Boolean) else "number"
    column = replace(column, dates="", style=style)
    if source.non_numeric:
        column = _with_parentheses(source, column)
        column = replace(column, unit=_find_unit(source, column, is_few))
        if kind is None and not _is_numeric(source, column, is_few):
            return _categorical(source, declared.column, find_ids)
    if find_ids and are_row_numbers(source.name, source.numbers):
        return []
    return _numeric(source, column, is_few, is_declared=kind is not None)


def widen_range(column: Column, values: Floats, corners: Floats) -> Column:
    """Let the column's lowest and highest take in these cells."""
    lowest, highest = column.lowest, column.highest
    for seen in (values, corners):
        counted = np.isfinite(seen)
        if column.lowest <= column.highest and seen is corners:
            counted &= ~np.isin(seen, outer_limits(column))
        elif column.lowest <= column.highest:
            counted &= ~np.isin(seen, np.intersect1d(corners, outer_limits(column)))
        if counted.any():
            seen = seen if counted.all() else np.where(counted, seen, seen.flat[counted.argmax()])
            lowest, highest = float(seen.min(initial=lowest)), float(seen.max(initial=highest))
    return replace(column, lowest=lowest, highest=highest)


def _are_titres(source: Source, declared: Declaration) -> bool:
    """Whether what reads as times of day all starts with `1:`."""
    if declared.column.dates or len(source.non_numeric) > SHORT:
        return False
    is_clock = [":" in text for text in source.non_numeric]
    return any(is_clock) and bool(source.notation.has_unit(TITRE)[is_clock].all())


def _with_parentheses(source: Source, column: Column) -> Column:
    """`(3,900)` is negative among amounts, and an interval among intervals."""
    notation, texts = source.notation, source.non_numeric
    doubtful = notation.where([each.has_doubtful_parentheses for each in notation.spellings])
    if column.parentheses or not doubtful.any():
        return column
    is_amount = [
        each.is_money or any(n.is_grouped or n.factor < 0 for n in each.numerals)
        for each in notation.spellings
    ]
    is_interval = notation.form == Form.INTERVAL.value
    has_amounts = (notation.where(is_amount) & ~is_interval).any()
    has_amounts |= any(",0" in texts.distinct[at] for at in np.flatnonzero(doubtful))
    if has_amounts != (is_interval & ~doubtful).any():
        column = replace(column, parentheses="negative" if has_amounts else "interval")
        source.use_dialect(column)
    return column


def _count_units(source: Source, column: Column, notation: Notation) -> Counter[str]:
    """How many cells have each unit. Bare numbers but 0, which fits any unit, count under ""."""
    units = Counter({"": np.count_nonzero(np.abs(plain_numbers(source, column)) > 0)})
    counts = source.non_numeric.counts() * (notation.form >= Form.NUMBER.value)
    totals = np.bincount(notation.spelling, counts, len(notation.spellings))
    for spelling, total in zip(notation.spellings, totals.tolist(), strict=True):
        units[spelling.unit] += int(total)
    return +units


def _find_unit(source: Source, column: Column, is_few: bool) -> str:
    """The commonest, if the cells agree on it but for prefixes, or are clearly measurements."""
    notation = named_notation(source, column)
    if not any(each.unit for each in notation.spellings):
        return ""
    units = _count_units(source, column, notation)
    if units.keys() == {"", "%"}:
        has_bare = (np.abs(source.numbers) > 1).any() or beyond_fractions(notation).any()
        return "" if is_few and has_bare else "%"
    bases = {unprefixed(unit)[0] for unit in units.keys() - {""}}
    if len(units) > 1 and units.keys() <= {"", *FLAGS, *MULTIPLES}:
        return ""
    with_units = compress(source.non_numeric, notation.has_unit(*units.keys() - {""}))
    if len(bases) > 1 and (
        is_few or len(bases) > _MAX_UNITS or all(map(LETTERED_CODE.fullmatch, with_units))
    ):
        return ""
    return max(sorted(units), key=units.__getitem__, default="")


def _is_numeric(source: Source, column: Column, is_few: bool) -> bool:
    """Whether numbers outweigh words, in cells or in spellings."""
    notation, texts = named_notation(source, column), source.non_numeric
    foreign = [unit for unit, power in unit_powers(notation, column).items() if np.isnan(power)]
    is_bare = notation.has_unit("").any() or not np.isnan(source.numbers).all()
    is_reverse = is_reversed(notation.corners)
    if not is_bare and notation.has_unit("E").any() and all(text[:1].isalpha() for text in texts):
        return False  # as the codes `E11.5`
    if not is_few and texts.counts()[is_reverse].sum() >= max(USUAL_CELLS, len(texts.rows) / 10):
        return False  # as the scores `3-1`
    is_word = (notation.form == Form.WORD.value) | notation.has_unit(*foreign)
    is_word |= is_few and is_reverse
    if not is_word.any() and not is_few:
        return True
    if is_word.any() and _has_sets_of_codes(source):
        return False
    plain, counts = plain_numbers(source, column), texts.counts()
    plain, is_number = plain[np.isfinite(plain)], (notation.form >= Form.NAMED.value) & ~is_word
    n_spellings = len(np.unique(plain)) + np.count_nonzero(is_number)
    if not n_spellings:  # a column of `NA` alone is blank
        return not is_word.any() and sum(text.strip() not in MISSING_MARKS for text in texts) < 2
    n_cells = len(plain) + counts[~is_word & (notation.form != Form.MISSING.value)].sum()
    return bool(n_cells > counts[is_word].sum() or n_spellings >= max(2, is_word.sum()))


def _has_sets_of_codes(source: Source) -> bool:
    """Whether a few whole numbers are levels, because every other cell is a set like `{0, 1}`."""
    if not all(is_set(text) or text.strip() in MISSING_MARKS for text in source.non_numeric):
        return False
    codes = np.unique(source.numbers[~np.isnan(source.numbers)])
    return len(codes) <= _MAX_CODES and bool((codes == np.floor(codes)).all())


def _numeric(source: Source, column: Column, is_few: bool, is_declared: bool) -> list[Column]:
    if not column.unit and any(each.unit == "%" for each in source.notation.spellings):
        column = widen_range(column, plain_numbers(source, column), np.empty(0))
    values, corners, _, is_word = checked_numbers(source, column)
    if column.unit not in ("", "%", TITRE, *CURRENCIES) and not is_few and not is_declared:
        bare = source.non_numeric.rows_with(named_notation(source, column).has_unit(""))
        source.refuse(
            np.union1d(np.flatnonzero(np.abs(values) > 0), bare),
            f"has no unit, in a column whose cells are in {column.unit}. Add it.",
            {"type": "numeric"},
        )
    column = widen_range(column, values, corners)
    rows = word_rows(source, column, is_word)
    words = infer_words(source, column, rows, is_few)
    if column.lowest == np.inf:
        source.refuse(
            rows[:1], "is not a number, nor is any cell of its column.", {"type": "categorical"}
        )
    return [replace(column, blank=column.lowest == np.inf and not (is_declared or words)), *words]


def _categorical(source: Source, column: Column, find_ids: bool) -> list[Column]:
    counts = count_spellings(source, column)
    if find_ids and are_id_texts(source, counts):
        return []
    if not counts:
        return [replace(column, blank=True)]
    if source.series.dtype.is_float() and has_fractions(source.numbers):
        notify(
            f"Column {source.name!r} came as numbers, so codes such as 250.1 and 250.10 are one "
            "already. To keep them apart, read it as text, as read_table(columns=...) does."
        )
    found = distinct_levels(source, column, counts)
    return [replace(column, kind="categorical", levels=sorted_levels(source.name, found))]


def _ordered(source: Source, column: Column) -> Column:
    column = replace(column, kind="ordered")
    if len(unknown := read_levels(source, column).unknown):
        order = [*column.levels, *source.series.gather(unknown).unique(maintain_order=True)]
        problem = "is not in the column's declared order. Correct it, or give it its place there."
        source.refuse(unknown, problem, {"order": order})
    return column
