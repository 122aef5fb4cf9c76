"""Deciding which cells of a numeric column are words, and which are typos."""

import re
from collections import Counter
from dataclasses import replace
from itertools import compress

import numpy as np
import polars as pl

from mistwood.arrays import Indices
from mistwood.cells.schema import A_NUMBER, Column
from mistwood.parsing.columns.levels import UNKNOWN, find_levels, is_no_level, sorted_levels
from mistwood.parsing.columns.numbers import read_numbers
from mistwood.parsing.columns.source import Source, code_texts
from mistwood.parsing.columns.words import (
    count_texts,
    flagged_rows,
    refuse_typos,
    shape_of,
    spelling_cells,
    words_input,
)
from mistwood.parsing.notation.grammar import Form, word_form
from mistwood.parsing.spellings import merge_spellings

LETTERED_CODE = re.compile("[0-9]+[A-Za-z]")  # as `4a` or `146V`, which is no measurement
MAX_SPELLINGS = 32
MIN_COPIES = 3  # of a spelling, on average, in a column that has few
USUAL_CELLS, USUAL_SHARE = 5, 0.01  # a shape such as `V57` that is so common is no typo


def has_few_spellings(texts: pl.Series) -> bool:
    if texts.head(8 * MAX_SPELLINGS).n_unique() > MAX_SPELLINGS + 1:
        return False
    count = texts.drop_nulls().n_unique()
    return 1 < count <= MAX_SPELLINGS and texts.count() >= MIN_COPIES * count


def infer_words(source: Source, column: Column, rows: Indices, is_few: bool) -> list[Column]:
    """The second input of a numeric `column`, if it needs one. `rows` are those that hold words."""
    if is_few:
        spellings = _with_spellings(source, column, words_input(column, "spellings"))
        cells = spelling_cells(spellings, column)
        is_plain = not len(cells.trapezoids.row) and not flagged_rows(source, column)
        is_plain &= len(np.unique(cells.values[~np.isnan(cells.values)])) == len(cells.values)
        return [] if is_plain else [spellings]
    words = add_words(
        source, column, replace(words_input(column, "words"), levels=(A_NUMBER,)), rows
    )
    return [words] if len(words.levels) > 1 else []


def add_words(source: Source, column: Column, words: Column, rows: Indices) -> Column:
    """The input `words`, with what is new in the `rows` of a source that hold no number."""
    if words.holds == "spellings":
        return _with_spellings(source, column, words)
    counts, by_shape = Counter[str](), Counter[str]()
    if len(rows):
        counts = count_texts(code_texts(source.series, rows))
        for text, count in counts.items():
            by_shape[shape_of(text)] += count
        least = max(USUAL_CELLS, USUAL_SHARE * source.series.count())
        usual = {shape for shape, count in by_shape.items() if count >= least}
        usual -= _number_shapes(source, column, rows)
        refuse_typos(source, column, rows, usual | set(map(shape_of, words.levels)))
    flags = {flag: len(own) for flag, own in flagged_rows(source, column).items()}
    is_new = find_levels(list(counts), words) == UNKNOWN
    return _with_levels(words, dict(compress(counts.items(), is_new)), set(flags))


def _number_shapes(source: Source, column: Column, rows: Indices) -> set[str]:
    """Of reversed bounds, and of measurements in a foreign unit."""
    if column.style != "number":
        return set()
    numbers = source.non_numeric.rows_with(source.notation.form >= Form.NUMBER.value)
    texts = code_texts(source.series, np.intersect1d(rows, numbers)).distinct
    return {
        shape_of(text)
        for text in texts
        if not re.search("/[0-9]+$", text) and (column.unit or not LETTERED_CODE.fullmatch(text))
    }


def _with_spellings(source: Source, column: Column, words: Column) -> Column:
    counts = count_texts(source.texts)
    counts = Counter(
        {text: count for text, count in counts.items() if not is_no_level(text, column)}
    )
    unknown = read_numbers(source, column).unknown
    is_word = set(count_texts(code_texts(source.series, unknown))) if len(unknown) else set()
    # `NA` is a blank among numbers, but a word among words or other such marks. `-` goes with `+`.
    marks = {text for text in counts if word_form(text) == Form.MISSING} - is_word
    has_plus = "-" in marks and any(text.endswith("+") for text in counts)
    has_words = bool(is_word) or marks.intersection(words.levels)
    if len(set(map(str.lower, marks))) < 2 and not has_words and not has_plus:
        counts = Counter({text: count for text, count in counts.items() if text not in marks})
    named = {
        text: n for text, n in counts.items() if text in is_word or not any(map(str.isdigit, text))
    }
    numbers = counts.keys() - named.keys()
    if not source.is_text or len(numbers.union(words.levels)) > MAX_SPELLINGS:
        numbers = set()
    is_new = find_levels(list(named), words) == UNKNOWN
    return _with_levels(words, dict(compress(named.items(), is_new)), numbers)


def _with_levels(words: Column, counts: dict[str, int], literal: set[str]) -> Column:
    merged = merge_spellings(words.name, counts, words.merge_case).values()
    return replace(words, levels=sorted_levels(words.name, {*words.levels, *merged, *literal}))
