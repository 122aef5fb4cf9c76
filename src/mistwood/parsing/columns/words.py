"""The second input of a numeric column: its words, or with few spellings, all of those.

So every learner sees a number and a level, and needs to know nothing of mixed columns.
"""

import re
from collections import Counter
from dataclasses import replace
from functools import lru_cache
from itertools import compress

import numpy as np
import polars as pl

from mistwood.arrays import Bools, Floats, Indices
from mistwood.cells.labels import LevelShares
from mistwood.cells.schema import A_NUMBER, DATE_STYLES, Column, Schema
from mistwood.cells.table import Cells, ColumnCells
from mistwood.cells.trapezoids import expand, is_reversed, point_estimates
from mistwood.errors import CellError, all_at_once
from mistwood.parsing.columns.levels import UNKNOWN, find_levels, place_mixtures
from mistwood.parsing.columns.numbers import flags_of, read_numbers
from mistwood.parsing.columns.source import DictionaryColumn, Source, code_texts
from mistwood.parsing.notation.grammar import LOOKALIKES, Form
from mistwood.parsing.notation.units import BELOW_FLAGS
from mistwood.parsing.spellings import squeeze

_WORDY = re.compile(r"[^0-9]*$|[^0-9]*[^\W\d]{3}")
_CELLS_AT_ONCE = 20_000


def tidy_spelling(text: str) -> str:
    """`< 5` and `＜5` are both `<5`."""
    if _WORDY.match(text) and text.isascii():
        return squeeze(text)
    text = squeeze(text.translate(LOOKALIKES)).replace("≤", "<=").replace("≥", ">=")
    return re.sub(r"^([<>=~]+) ", r"\1", text)


def shape_of(text: str) -> str:
    """What `V57` and `V8.1` have in common."""
    return re.sub(r"[0-9]+(\.[0-9]+)?", "#", tidy_spelling(text))


def count_texts(texts: DictionaryColumn) -> Counter[str]:
    counts = Counter[str]()
    for text, count in zip(texts.distinct, texts.counts().tolist(), strict=True):
        counts[tidy_spelling(text)] += count
    return counts


def flagged_rows(source: Source, column: Column) -> dict[str, Indices]:
    """The rows of each flag that is kept as a word."""
    if column.style in DATE_STYLES or not source.non_numeric:
        return {}
    flags = flags_of(source.notation, column).difference(BELOW_FLAGS)
    found = {flag: source.non_numeric.rows_with(source.notation.has_unit(flag)) for flag in flags}
    return {flag: rows for flag, rows in sorted(found.items()) if len(rows)}


def refuse_typos(source: Source, column: Column, rows: Indices, shapes: set[str]) -> None:
    """Of some `rows` that hold no number, refuse those that look like one gone wrong.

    A declared word is none, nor is a text with one of the column's usual `shapes`.
    """
    if not len(rows):
        return
    texts = code_texts(source.series, rows)
    is_typo = [
        not (_WORDY.match(text) or text.strip() in column.words or shape_of(text) in shapes)
        for text in texts.distinct
    ]
    if any(is_typo):
        all_at_once(_typo_errors(source, column, texts.rows_with(np.array(is_typo))))


def _typo_errors(source: Source, column: Column, rows: Indices) -> list[CellError | None]:
    if column.style in DATE_STYLES:
        like = f" in the format {column.dates}" if "%" in column.dates else ""
        problem = f"is not a {'time' if column.style == 'time' else 'date'}{like}. Correct it."
        return [source.error(rows, problem, keep_as="words")]
    notation, unit = source.notation, f"in {column.unit}" if column.unit else "bare numbers"
    is_reverse, is_number = is_reversed(notation.corners), notation.form >= Form.NUMBER.value
    problems = {
        "is not a number, an interval or a limit. Correct it.": ~is_number,
        "has its bounds out of order. Write the lowest first.": is_reverse,
        f"does not match the column, whose cells are {unit}. Correct it.": is_number & ~is_reverse,
    }
    found = (np.intersect1d(rows, source.non_numeric.rows_with(at)) for at in problems.values())
    return [source.error(*each, keep_as="words") for each in zip(found, problems, strict=True)]


def read_words(source: Source, words: Column, column: Column, numbers: ColumnCells) -> ColumnCells:
    """The input `words`, given the `numbers` of the same source, which `column` describes."""
    values, is_number = np.full(len(source), np.nan), ~np.isnan(numbers.values)
    is_spelt = words.holds == "spellings"
    if not is_spelt:
        values[is_number] = words.level_index.get(A_NUMBER, np.nan)
        for flag, rows in flagged_rows(source, column).items():
            values[rows] = words.level_index.get(flag, np.nan)
    if source.is_text or len(numbers.unknown):
        texts = (
            source.texts
            if is_spelt and source.is_text
            else code_texts(source.series, numbers.unknown)
        )
        names = list(map(tidy_spelling, texts.distinct))
        level = np.array([words.level_index.get(name, UNKNOWN) for name in names], np.int64)
        respelt = np.unique(texts.codes[~is_number[texts.rows] & (level < 0)[texts.codes]])
        level[respelt] = find_levels([names[at] for at in respelt], words)
        values[texts.rows] = np.where(level < 0, np.nan, level)[texts.codes]
    unknown = numbers.unknown[np.isnan(values[numbers.unknown])]
    if not is_spelt:
        if len(unknown):
            refuse_typos(source, column, unknown, set(map(shape_of, words.levels)))
    elif len(rows := np.flatnonzero(np.isnan(values) & is_number)):
        return _place_among(values, rows, numbers, words, column)._replace(unknown=unknown)
    return ColumnCells(values, unknown=unknown)


def spelling_cells(words: Column, column: Column) -> ColumnCells:
    """Each level of `words` as a cell of `column`."""
    source = Source(column.name, pl.Series(words.levels, dtype=pl.String))
    source.use_dialect(column)
    return read_numbers(source, column)


def word_levels(words: Column, column: Column) -> tuple[str, ...]:
    """The levels of `words`, without the spellings of numbers."""
    if words.holds != "spellings":
        return words.levels
    return tuple(compress(words.levels, np.isnan(spelling_cells(words, column).values)))


def are_words(cells: Cells, schema: Schema, inputs: int | slice = slice(None)) -> Bools:
    """Which cells of these inputs have a level where their column has no number."""
    return np.isnan(cells.values[:, schema.owners[inputs]]) & ~np.isnan(cells.values[:, inputs])


@lru_cache(maxsize=256)
def _level_corners(words: Column, column: Column) -> Floats:
    return expand(spelling_cells(words, column))[0]


def _place_among(
    values: Floats, rows: Indices, numbers: ColumnCells, words: Column, column: Column
) -> ColumnCells:
    """Give the `rows` of new spellings the known ones that they stand for. Overwrites `values`."""
    corners, deviation = (part[rows] for part in expand(numbers))
    corners[:, 0], corners[:, 3] = corners[:, 0] - deviation, corners[:, 3] + deviation
    known = _level_corners(words, column)
    starts = range(0, len(rows), _CELLS_AT_ONCE)
    chosen = np.vstack([_closest(corners[at : at + _CELLS_AT_ONCE], known) for at in starts])
    owner, level = np.nonzero(chosen)
    shares = LevelShares(owner, level, 1 / np.bincount(owner)[owner])
    return place_mixtures(
        values, DictionaryColumn([""] * len(rows), rows, np.arange(len(rows))), shares
    )


def _closest(corners: Floats, known: Floats) -> Bools:
    """(n_cells, n_known): those that equal a cell; else all that it covers; else the nearest."""
    low, high, centre = corners[:, :1], corners[:, 3:], point_estimates(corners)[:, None]
    centres = np.where(
        np.isinf(known[:, 0]), -1, np.isinf(known[:, 3])
    )  # a limit is past its value
    centres = np.nextafter(point_estimates(known), point_estimates(known) + centres * 1e300)
    equal = (corners[:, None] == known).all(axis=2)
    covered = (low < centres) & (centres < high)
    gap = np.maximum(np.maximum(known[:, 0] - centre, centre - known[:, 3]), 0)
    nearest = gap == np.fmin.reduce(gap, axis=1, keepdims=True)
    apart = np.where(nearest, np.abs(centres - centre), np.inf)
    nearest &= apart == apart.min(axis=1, keepdims=True)
    chosen = np.where(covered.any(axis=1, keepdims=True), covered, nearest)
    return np.where(equal.any(axis=1, keepdims=True), equal, chosen)


def words_input(column: Column, holds: str) -> Column:
    """As yet without levels."""
    kept = Column(column.name, "categorical", holds=holds, missing=column.missing)
    return replace(kept, merge_case=column.merge_case, evidence=column.evidence)
