"""Reading categorical and ordered columns."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping

import numpy as np

from mistwood.arrays import Floats, Indices
from mistwood.cells.labels import LevelShares, repeat_shares
from mistwood.cells.limits import MAX_LEVELS, check_limit
from mistwood.cells.schema import Column
from mistwood.cells.table import ColumnCells, Mixtures
from mistwood.cells.trapezoids import compact, interval
from mistwood.parsing.columns.numbers import as_number
from mistwood.parsing.columns.source import DictionaryColumn, Source
from mistwood.parsing.notation.grammar import MISSING_MARKS
from mistwood.parsing.sets import (
    BAD_WEIGHTS,
    badly_weighted,
    heaviest,
    is_set,
    split_sets,
    to_shares,
)
from mistwood.parsing.spellings import differ_only_in_style, merge_spellings, squeeze

_MISSING, UNKNOWN = -1, -2


def count_spellings(source: Source, column: Column) -> Counter[str]:
    """How many cells name each spelling of a level, alone or in a set."""
    texts = source.texts
    literal = source.has_declared_levels
    sets = [not literal and is_set(text) for text in texts.distinct]
    members = split_sets(texts.distinct, sets)
    counts: Counter[str] = Counter()
    weights = texts.counts()[members.owner] * (members.weight > 0)
    for name, count in zip(members.names, weights.tolist(), strict=True):
        if count and not _is_marker(name, column) and (literal or not _is_blank(name)):
            counts[name] += count
    return counts


def distinct_levels(source: Source, column: Column, counts: Mapping[str, int]) -> set[str]:
    """The levels that spellings stand for. Those of a categorical dtype are distinct already."""
    if source.has_declared_levels and not column.merge_case:
        return set(counts)
    return set(merge_spellings(source.name, counts, column.merge_case).values())


def sorted_levels(name: str, levels: set[str]) -> tuple[str, ...]:
    """The one order of a categorical column's levels."""
    advice = "Declare it ignored, or group its levels."
    check_limit(len(levels), MAX_LEVELS, f"Column {name!r}", "levels", advice)
    return tuple(sorted(levels))


def find_levels(names: list[str], column: Column) -> Indices:
    """The level that each name means: its index, `UNKNOWN`, or -1 if it means missing."""
    found = [column.level_index.get(name, UNKNOWN) for name in names]
    if UNKNOWN in found:
        alike: defaultdict[str | float, list[str]] | None = None
        for at, name in enumerate(names):
            if found[at] != UNKNOWN:
                continue
            if is_no_level(name, column):
                found[at] = _MISSING
            else:
                alike = _levels_by_key(column) if alike is None else alike
                found[at] = _respelt_level(name, alike[_key(name)], column)
    levels = np.array(found, np.int64)
    if column.pooled:
        levels[levels == UNKNOWN] = column.level_index[column.pooled]
    return levels


def read_levels(source: Source, column: Column) -> ColumnCells:
    """Read a column by the levels it has. Others are missing, and are listed as unknown."""
    texts = source.texts
    n_texts = len(texts.distinct)
    values = np.full(len(source), np.nan)
    sets = [text not in column.level_index and is_set(text) for text in texts.distinct]
    if not any(sets):
        level = find_levels(texts.distinct, column)
        rows = slice(None) if len(texts.rows) == len(values) else texts.rows
        values[rows] = np.where(level < 0, np.nan, level).take(texts.codes)
        return ColumnCells(values, unknown=texts.rows_with(level == UNKNOWN))
    members = split_sets(texts.distinct, sets)
    source.refuse(texts.rows_with(badly_weighted(members, n_texts)), BAD_WEIGHTS)
    level = find_levels(members.names, column)
    unknown = np.bincount(members.owner, (level == UNKNOWN) * members.weight, n_texts) > 0
    place = _place_ranges if column.kind == "ordered" else place_mixtures
    cells = place(values, texts, to_shares(members, level))
    return cells._replace(unknown=texts.rows_with(unknown))


def place_mixtures(values: Floats, texts: DictionaryColumn, shares: LevelShares) -> ColumnCells:
    """Overwrites `values` with the heaviest levels."""
    best = heaviest(shares, len(texts.distinct))
    values[texts.rows] = np.where(best < 0, np.nan, best)[texts.codes]
    mixed = (np.bincount(shares.owner, minlength=len(best)) > 1)[texts.codes]
    cell, level, share = repeat_shares(shares, texts.codes[mixed])
    entries = Mixtures(texts.rows[mixed][cell], np.zeros_like(cell), level, share)
    return ColumnCells(values, mixtures=entries)


def _place_ranges(values: Floats, texts: DictionaryColumn, shares: LevelShares) -> ColumnCells:
    """A set of ordered levels spans them, and peaks at the heaviest. Overwrites `values`."""
    n_texts = len(texts.distinct)
    corners = interval(np.full(n_texts, np.nan), np.nan)
    largest = np.zeros(n_texts)
    np.maximum.at(largest, shares.owner, shares.share)
    top = shares.share == largest[shares.owner]
    np.fmin.at(corners[:, 0], shares.owner, shares.level)
    np.fmin.at(corners[:, 1], shares.owner[top], shares.level[top])
    np.fmax.at(corners[:, 2], shares.owner[top], shares.level[top])
    np.fmax.at(corners[:, 3], shares.owner, shares.level)
    return compact(values, texts.rows, corners[texts.codes], np.zeros(len(texts.rows)))


def is_no_level(name: str, column: Column) -> bool:
    return _is_blank(name) or _is_marker(name, column)


def _is_blank(name: str) -> bool:
    return name.strip() in MISSING_MARKS


def _is_marker(name: str, column: Column) -> bool:
    return bool(column.missing) and _key(name) in map(_key, column.missing)


def _key(name: str) -> str | float:
    """What the spellings of one level share: `01` and `1.0` their number, words their letters."""
    number = as_number(name)
    return number if math.isfinite(number) and abs(number) < 2**53 else squeeze(name).casefold()


def _levels_by_key(column: Column) -> defaultdict[str | float, list[str]]:
    alike = defaultdict(list)
    for level in column.levels:
        alike[_key(level)].append(level)
    return alike


def _respelt_level(name: str, alike: list[str], column: Column) -> int:
    name = squeeze(name)
    if name in alike:
        return column.level_index[name]
    if len(alike) != 1:
        return UNKNOWN
    level = squeeze(alike[0])
    same = level == name or isinstance(_key(name), float)
    if same or differ_only_in_style((name, level), column.merge_case):
        return column.level_index[alike[0]]
    return UNKNOWN
