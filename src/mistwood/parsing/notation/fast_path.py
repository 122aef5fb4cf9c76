"""What one or two numbers and a mark mean, and the common spellings that need no pattern."""

import math
import re
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from mistwood.arrays import Bools, Floats
from mistwood.cells.trapezoids import about, interval

DIGITS = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"


class Mark(IntEnum):
    """What is written beside the numbers of a phrase."""

    NONE = 0
    BELOW = 1
    ABOVE = 2
    ABOUT = 3
    RANGE = 4
    ERROR = 5


class Tokens(NamedTuple):
    """Cells split into their parts. An absent number is NaN."""

    mark: NDArray[np.int8]
    first: Floats
    second: Floats

    def meaning(self) -> tuple[Floats, Floats, Bools]:
        """The corners and the deviation of each phrase, and whether it makes sense."""
        mark, first, second = self
        low = np.where(mark == Mark.BELOW.value, -np.inf, first)
        last = np.where(mark == Mark.RANGE.value, second, first)
        corners = interval(low, np.where(mark == Mark.ABOVE.value, np.inf, last))
        if (roughly := mark == Mark.ABOUT.value).any():
            with np.errstate(over="ignore", invalid="ignore"):
                corners[roughly] = about(first[roughly])
        deviation = np.where(mark == Mark.ERROR.value, second, 0.0)
        finite = np.isfinite(first) & np.isfinite(last) & np.isfinite(deviation)
        return corners, deviation, finite & (deviation >= 0)


class _Spelling(NamedTuple):
    mark: Mark
    before: str = ""
    between: str = ""
    after: str = ""


_SPELLINGS = (
    _Spelling(Mark.BELOW, "<"),
    _Spelling(Mark.ABOVE, ">"),
    _Spelling(Mark.ABOUT, "~"),
    _Spelling(Mark.RANGE, "[", ", ", "]"),
    _Spelling(Mark.RANGE, "[", ",", "]"),
    _Spelling(Mark.ERROR, between=" ± "),
    _Spelling(Mark.ERROR, between="±"),
    _Spelling(Mark.RANGE, between="-"),
)
_SIGNED = f"([-+]?{DIGITS})"
_PATTERNS = [
    (mark, re.compile(re.escape(a) + _SIGNED + (b and re.escape(b) + _SIGNED) + re.escape(c)))
    for mark, a, b, c in (_Spelling(Mark.NONE), *_SPELLINGS)
]
_LONGEST = 100
_SAMPLED = 200


def split_one(text: str) -> tuple[Mark, float, float] | None:
    """The parts of a text that is a number or has a common spelling."""
    for mark, pattern in _PATTERNS if len(text) <= _LONGEST else ():
        if match := pattern.fullmatch(text):
            return mark, float(match[1]), float(match[2]) if pattern.groups > 1 else math.nan
    return None


def split_common(texts: pl.Series) -> Tokens:
    """Split the texts that have a common spelling. The others get no first number."""
    size = len(texts)
    found = Tokens(np.zeros(size, np.int8), np.full(size, np.nan), np.full(size, np.nan))
    for spelling in _spellings_in(texts.gather_every(size // _SAMPLED + 1)):
        rows, due = _candidates(texts, found.mark == 0, spelling)
        first, second = _split(due, spelling)
        fits = ~np.isnan(first) & (~np.isnan(second) | (not spelling.between))
        found.mark[rows] = fits * np.int8(spelling.mark)
        found.first[rows], found.second[rows] = np.where(fits, first, np.nan), second
    return found


def _spellings_in(sample: pl.Series) -> Iterator[_Spelling]:
    left = sample.to_list()
    for spelling, (_, pattern) in zip(_SPELLINGS, _PATTERNS[1:], strict=True):
        if any(pattern.fullmatch(text) for text in left if len(text) <= _LONGEST):
            yield spelling


def _candidates(
    texts: pl.Series, unread: Bools, spelling: _Spelling
) -> tuple[NDArray[np.intp] | slice, pl.Series]:
    """The unread rows that may have a spelling, and their texts."""
    if spelling.before:
        unread = unread & texts.str.starts_with(spelling.before).to_numpy()
    if unread.all() and not spelling.after:
        return slice(None), texts
    rows, due = np.flatnonzero(unread), texts.filter(pl.Series(unread))
    fits = _may_have(due, spelling)
    return (rows, due) if fits.all() else (rows[fits.to_numpy()], due.filter(fits))


def _may_have(texts: pl.Series, spelling: _Spelling) -> pl.Series:
    if spelling.before:
        return texts.str.ends_with(spelling.after)
    return texts.str.contains(spelling.between, literal=True)


def _split(texts: pl.Series, spelling: _Spelling) -> tuple[Floats, Floats | float]:
    if spelling.before:
        texts = texts.str.slice(len(spelling.before))
    if spelling.after:
        texts = texts.str.strip_suffix(spelling.after)
    if not spelling.between:
        return _floats(texts), math.nan
    if spelling.between == "-" and texts.str.starts_with("-").any():
        at = texts.str.slice(1).str.find("-", literal=True) + 1
        return _floats(texts.str.head(at)), _floats(texts.str.slice(at + 1))
    first, second = texts.str.splitn(spelling.between, 2).struct.unnest()
    return _floats(first), _floats(second)


def _floats(texts: pl.Series) -> Floats:
    numbers = texts.cast(pl.Float64, strict=False).to_numpy()
    return np.where(np.isinf(numbers), np.nan, numbers) if np.isinf(numbers).any() else numbers
