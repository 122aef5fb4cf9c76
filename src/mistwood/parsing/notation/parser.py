"""From many texts to trapezoids, with no regard to their column.

A text's template is the text with 1 for every digit. The grammar is asked once for each template.
"""

from functools import lru_cache
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from mistwood.arrays import Array, Bools, Floats, Indices
from mistwood.cells.trapezoids import about
from mistwood.parsing.notation.grammar import (
    LOOKALIKES,
    TO_TEMPLATE,
    Dialect,
    Form,
    Spelling,
    read_spelling,
)
from mistwood.threads import spans

SHORT = 500  # up to this many cells, starting a polars query costs more than running it
_CELLS_AT_ONCE = 100_000  # stay in the processor's cache
_EXACT_DIGITS = 15  # a whole number of so many is exact as a float
_NUMERAL = np.dtype(
    [
        ("start", np.int64),  # in bytes
        ("stop", np.int64),
        ("factor", np.float64),
        ("divisor", np.float64),  # of its digits as a whole number; 0 if that would not be exact
        ("decimal", np.uint8),
        ("is_grouped", np.bool_),
    ],
    align=True,
)
_NO_NUMERAL = (0, 0, np.nan, 1, 0, False)


class Notation(NamedTuple):
    """What each of a list of texts says."""

    form: Array  # (n_texts,) int8, of Form
    corners: Floats  # (n_texts, 4); NaN where it has no number
    deviation: Floats  # (n_texts,)
    spelling: Array  # (n_texts,) integers: places in `spellings`
    spellings: list[Spelling]

    def copy(self) -> "Notation":
        return self._replace(
            form=self.form.copy(), corners=self.corners.copy(), deviation=self.deviation.copy()
        )

    def where(self, marks: list[bool]) -> Bools:
        """Which texts have one of the marked `spellings`."""
        return np.array(marks)[self.spelling] if any(marks) else np.zeros(len(self.form), bool)

    def has_unit(self, *units: str) -> Bools:
        marked = self.where([each.unit in units for each in self.spellings])
        return marked & (self.form >= Form.NUMBER.value)


def parse_notation(texts: list[str] | pl.Series, dialect: Dialect) -> Notation:
    """Read texts as numeric cells. One that is not in the notation gets the form `WORD`."""
    if isinstance(texts, list) or len(texts) <= SHORT:
        return _meaning(*_split(list(texts), dialect))
    size, index = len(texts), dict[Spelling, int]()
    whole = Notation(
        np.empty(size, np.int8), np.empty((size, 4)), np.empty(size), np.empty(size, np.int32), []
    )
    for span in spans(size, _CELLS_AT_ONCE):
        part = _meaning(*_split_long(texts[span], dialect))
        places = np.array([index.setdefault(each, len(index)) for each in part.spellings])
        whole.form[span], whole.corners[span], whole.deviation[span] = part[:3]
        whole.spelling[span] = places[part.spelling]
    return whole._replace(spellings=list(index))


def _split(texts: list[str], dialect: Dialect) -> tuple[list[Spelling], Indices, list[Floats]]:
    """The spellings, which one each text has, and the texts' first numbers, second and so on."""
    index, codes, numbers = dict[Spelling, int](), [], []
    for text in texts:
        text = text if text.isascii() else text.translate(LOOKALIKES)
        spelling = read_spelling(text.encode().translate(TO_TEMPLATE).decode(), dialect)
        if spelling.is_own or any(numeral.is_grouped for numeral in spelling.numerals):
            spelling = read_spelling(text, dialect)
        codes.append(index.setdefault(spelling, len(index)))
        numbers.append(([each.value_in(text) for each in spelling.numerals] + [np.nan] * 4)[:4])
    return list(index), np.array(codes, np.int64), list(np.array(numbers).reshape(-1, 4).T)


@np.errstate(over="ignore")
def _split_long(texts: pl.Series, dialect: Dialect) -> tuple[list[Spelling], Indices, list[Floats]]:
    """The same, with kernels going through the texts."""
    from mistwood.parsing.notation.scanner import code_templates, read_numerals

    joined, size = texts.str.join("\0").cast(pl.Binary).item() + b"\0", len(texts)
    text = np.frombuffer(joined, np.uint8)
    if len(text) - np.count_nonzero(text) > size:
        return _split(texts.to_list(), dialect)
    starts, codes, first_rows, copied_rows = (np.empty(size, np.int64) for _ in range(4))
    slots = np.full(2 << size.bit_length(), -1, np.int32)
    n_templates = code_templates(text, starts, codes, first_rows, slots)
    templates = [
        _read_template(joined[start : joined.index(0, start)].translate(TO_TEMPLATE), dialect)
        for start in starts[first_rows[:n_templates]].tolist()
    ]
    spellings, copied = [spelling for spelling, _ in templates], np.empty_like(text)
    is_own, numbers = np.array([each.is_own for each in spellings])[codes], []
    for records in zip_longest(*(records for _, records in templates), fillvalue=_NO_NUMERAL):
        numerals, values = np.array(list(records), _NUMERAL), np.empty(size)
        n_bytes, n_rows = read_numerals(
            text, starts, codes, numerals, values, is_own, copied, copied_rows
        )
        values[copied_rows[:n_rows]] *= np.array(copied[:n_bytes].tobytes().split(), float)
        numbers.append(values)

    if len(rows := np.flatnonzero(is_own)):
        own, own_codes, own_numbers = _split(texts.gather(rows).to_list(), dialect)
        codes[rows], spellings = own_codes + len(spellings), spellings + own
        numbers += [np.full(len(texts), np.nan) for _ in own_numbers[len(numbers) :]]
        for whole, part in zip(numbers, own_numbers, strict=True):
            whole[rows] = part
    return spellings, codes, numbers


@lru_cache(maxsize=2**14)
def _read_template(encoded: bytes, dialect: Dialect) -> tuple[Spelling, list[tuple[Any, ...]]]:
    """The spelling that its texts share, and a `_NUMERAL` record for each of their numbers."""
    template, own = encoded.decode(), Spelling(Form.WORD, is_own=True)
    plain = template.translate(LOOKALIKES)
    if len(plain) != len(template) or sum(map(plain.count, "0123456789")) > template.count("1"):
        return own, []
    spelling, records = read_spelling(plain, dialect), list[tuple[Any, ...]]()
    for start, length, factor, decimal, is_grouped in spelling.numerals:
        digits, mark = template[start : start + length], decimal or "."
        if not "".join(digits.split()).isascii():
            return own, []
        is_short = digits.count("1") <= _EXACT_DIGITS and not any(map(str.isalpha, digits))
        divisor = 10 ** digits.partition(mark)[2].count("1") if is_short else 0
        start = len(template[:start].encode())
        stop = start + len(digits.encode())
        records.append((start, stop, factor, divisor, ord(mark), is_grouped))
    return spelling, records


@np.errstate(over="ignore", invalid="ignore")
def _meaning(spellings: list[Spelling], codes: Indices, numbers: list[Floats]) -> Notation:
    forms = {each.form for each in spellings}
    form = np.array([each.form for each in spellings], np.int8)[codes]
    first, second, third, fourth = [*numbers, *[np.full(len(codes), np.nan)] * 4][:4]
    corners, deviation = np.repeat(first, 4).reshape(-1, 4), np.zeros(len(codes))
    is_valid = np.isfinite(first)
    for kind in forms - {Form.NUMBER}:
        rows: Any = np.flatnonzero(form == kind.value)
        if kind == Form.BELOW:
            corners[rows, :2] = -np.inf
        elif kind == Form.ABOVE:
            corners[rows, 2:] = np.inf
        elif kind == Form.ABOUT:
            corners[rows] = about(first[rows])
        elif kind >= Form.DEVIATION:
            scale = np.abs(first[rows]) / 100 if kind == Form.RELATIVE_DEVIATION else 1
            deviation[rows], form[rows] = second[rows] * scale, Form.DEVIATION
            is_valid[rows] &= np.isfinite(deviation[rows]) & (deviation[rows] >= 0)
        elif kind >= Form.INTERVAL:
            inner = [(first, second, second), (second, second, third), (second, third, fourth)]
            a, b, c, d = (each[rows] for each in (first, *inner[kind - Form.INTERVAL]))
            # A slope cannot start at infinity, so an open end is flat.
            b[np.isneginf(a)], c[np.isposinf(d)] = -np.inf, np.inf
            corners[rows], is_valid[rows] = np.stack([a, b, c, d], 1), (a < np.inf) & (d > -np.inf)
    if len(void := np.flatnonzero(~is_valid & (form >= Form.NUMBER.value))):
        form[void], corners[void], deviation[void] = Form.WORD, np.nan, 0
    notation = Notation(form, corners, deviation, codes, spellings)
    if (percent := notation.has_unit("%")).any():
        for array in (corners, deviation):
            # Through whole numbers, 12.3% is the very float that 0.123 is.
            whole = np.rint((written := array[percent]) * 1e9)
            array[percent] = np.where(whole / 1e9 == written, whole / 1e11, written / 100)
    return notation
