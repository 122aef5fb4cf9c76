"""The notation of numeric cells: from text to trapezoids, with no regard to the column."""

from enum import IntEnum
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from mistwood.arrays import Array, Bools, Floats
from mistwood.cells.schema import CURRENCIES
from mistwood.parsing.frames.forks import refuse_after_fork
from mistwood.parsing.notation.fast_path import DIGITS, Mark, Tokens, split_common

SHORT = 1000  # up to this many cells, starting a polars query costs more than running it


class Form(IntEnum):
    """What a text turned out to be."""

    WORD = 0
    MISSING = 1
    NONDETECT = 2
    NAMED = 3
    NUMBER = 4
    DEVIATION = 5


class Notation(NamedTuple):
    """What each of a list of texts says. `NUMBER` covers every trapezoid."""

    form: NDArray[np.int8]
    corners: Floats
    deviation: Floats
    unit: NDArray[np.int32]  # an index into `units`
    ambiguous: Bools  # like `1,234`: read with a thousands comma, which might be a decimal one
    units: dict[str, int]  # the index of each unit. Having none is "", at 0.

    def take(self, texts: slice) -> "Notation":
        """A copy of what a run of the texts says."""
        parts: list[Any] = [*(array[texts].copy() for array in self[:-1]), self.units]
        return Notation(*parts)

    def has_unit(self, unit: str) -> Bools:
        """Which texts have this unit."""
        return np.asarray(self.unit == self.units.get(unit, -1))


MISSING_MARKS = frozenset(["", "?", "{?}", "{}", "<null>", "NaN", "nan", "<NA>"])
"""Missing in any column."""

_NO_NUMBER = ["na", "n/a", "n.a.", "#n/a", "nan", "nat", "none", "null", "-", "--", "."]
_LIMITS = ["lod", "loq", "lloq", "dl", "mdl", "rl", "lor"]
_NONDETECTS = ["nd", "n.d.", "bdl", "bql", "blq", "not detected", "non-detect", "nondetect"]
_WORDS = {
    **dict.fromkeys([*map(str.lower, MISSING_MARKS), *_NO_NUMBER], Form.MISSING),
    **dict.fromkeys(_NONDETECTS, Form.NONDETECT),
    **{f"<{gap}{limit}": Form.NONDETECT for limit in _LIMITS for gap in ("", " ")},
}

# Not Unicode's NFKC, which would turn 10² into 102.
_LOOKALIKES = {
    **{chr(0xFEE0 + code): chr(code) for code in range(0x21, 0x41)},
    **dict.fromkeys("−–—‐‑‒", "-"),
    **dict.fromkeys("≤≦⩽", "<="),
    **dict.fromkeys("≥≧⩾", ">="),
    **dict.fromkeys("≈～∼", "~"),
    **{"［": "[", "］": "]", "∞": "inf", "μ": "µ", "…": "..", "\u200b": "", "\ufeff": ""},
}

_NUMBER = rf"[-+]?(?:[1-9][0-9]{{0,2}}(?:,[0-9]{{3}})+(?:\.[0-9]+)?|{DIGITS})"
_CORNER = rf"[-+]?(?:{DIGITS}|[iI]nf(?:inity)?)"
_LETTER = r"[A-Za-z%‰°µΩÅ℃℉€£¥$\x{370}-\x{4ff}\x{3040}-\x{9fff}]"
_UNIT_WORD = rf"(?:{_LETTER}|/[0-9]*)(?:{_LETTER}|[/^][0-9]*|[.·*⁻¹²³])*[234]?"
_UNIT = rf"{_UNIT_WORD}(?: {_UNIT_WORD})?"
_MONEY = f"[{CURRENCIES}]"
_PHRASE = (
    r"^(?:(?P<below>(?:(?i-u:nd|bdl) ?)?(?:<=?|=<)|(?i-u:under|below|less than|up to))"
    r"|(?P<above>>=?|=>|(?i-u:over|above|more than|at least))"
    r"|(?P<about>~|(?i-u:about|approx\.?|circa|ca\.)))? ?"
    rf"(?P<money>{_MONEY})? ?(?P<first>{_NUMBER}) ?"
    rf"(?:(?P<inner>{_UNIT_WORD})?? ?(?:(?P<error>±|\+/?-)|-|\.\.|to) ?{_MONEY}?"
    rf"(?P<second>{_NUMBER})|(?P<plus>\+|or more|and over))? ?(?P<unit>{_UNIT})?$"
)
_NEXT = " ?[,;] ?"
_BRACKETS = (
    rf"^[\[(\]] ?(?P<a>{_CORNER}){_NEXT}(?P<b>{_CORNER})(?:{_NEXT}(?P<c>{_CORNER}))?"
    rf"(?:{_NEXT}(?P<d>{_CORNER}))? ?[\])\[] ?(?P<outer>{_UNIT})?$"
)
_ORDINALS = frozenset(["st", "nd", "rd", "th"])


def parse_notation(texts: pl.Series, decimal_comma: bool = False) -> Notation:
    """Read texts as numeric cells. One that is not in the notation gets the form `WORD`."""
    refuse_after_fork()
    if decimal_comma or len(texts) <= SHORT:
        return _parse_any(texts, decimal_comma)
    phrases = split_common(texts)
    corners, deviation, valid = phrases.meaning()
    unit, ambiguous = np.zeros(len(texts), np.int32), np.zeros(len(texts), bool)
    notation = Notation(_forms(phrases, valid), corners, deviation, unit, ambiguous, {"": 0})
    if valid.all():
        return notation
    rows = np.flatnonzero(~valid)
    rest = _parse_any(texts.gather(rows), decimal_comma)
    arrays: tuple[Any, ...] = notation[:-1]
    for whole, part in zip(arrays, rest[:-1], strict=True):
        whole[rows] = part
    return notation._replace(units=rest.units)


def _forms(phrases: Tokens, valid: Bools) -> NDArray[np.int8]:
    is_error = phrases.mark == Mark.ERROR.value
    return np.where(is_error, np.int8(Form.DEVIATION), np.int8(Form.NUMBER)) * valid.view(np.int8)


def _parse_any(texts: pl.Series, decimal_comma: bool) -> Notation:
    """By the general patterns, which know every spelling."""
    frame = texts.to_frame("text")
    is_ascii = len(texts) <= SHORT and "".join(texts.to_list()).isascii()
    parts = frame.lazy().select(_tidy(is_ascii, decimal_comma))
    query = parts.select(_fields()).unnest("phrase", "brackets")
    fields = query.collect(engine="in-memory" if len(texts) <= SHORT else "auto")
    with np.errstate(over="ignore", invalid="ignore"):
        notation = _read_phrases(fields)
        _read_brackets(fields, notation)
        _scale_percents(notation)
    words = np.flatnonzero(notation.form == Form.WORD)
    if len(words):
        spelt = fields["text"].gather(words).to_list()
        notation.form[words] = [word_form(text) for text in spelt]
        notation.corners[words], notation.unit[words] = np.nan, 0
    return notation


@cache
def _tidy(is_ascii: bool, decimal_comma: bool) -> pl.Expr:
    text = pl.col("text")
    if not is_ascii:
        text = text.str.replace_many(_LOOKALIKES)
    text = text.str.replace_all(r"\s{2,}|[^\S ]", " ").str.strip_chars()
    if decimal_comma:
        for _ in range(4):
            text = text.str.replace_all(r"(^|[^0-9.,])([1-9][0-9]*)[. ]([0-9]{3})\b", "$1$2$3")
        text = text.str.replace_all(r"([0-9]),([0-9])", "$1.$2")
    return text


@cache
def _fields() -> list[pl.Expr]:
    text = pl.col("text")
    phrase, brackets = text.str.extract_groups(_PHRASE), text.str.extract_groups(_BRACKETS)
    return [text, phrase.alias("phrase"), brackets.alias("brackets")]


def _present(field: pl.Series) -> Bools:
    if field.null_count() in (0, len(field)):
        return np.full(len(field), not field.has_nulls())
    if len(field) <= SHORT:
        return np.array(field.to_list(), bool)
    return field.is_not_null().to_numpy()


def _words(field: pl.Series) -> Array:
    if field.null_count() == len(field):
        return np.full(len(field), "", object)
    return np.array([word or "" for word in field.to_list()], object)


def _numbers(field: pl.Series) -> tuple[Floats, Bools]:
    """The numbers of a field, and which of them have one comma and nothing to explain it."""
    numbers = field.cast(pl.Float64, strict=False)
    if numbers.null_count() == field.null_count():
        return numbers.to_numpy(), np.zeros(len(field), bool)
    ambiguous = field.str.contains(r"^[^,]*,[0-9]{3}$").fill_null(False)
    return field.str.replace_all(",", "").cast(pl.Float64).to_numpy(), ambiguous.to_numpy()


def _read_phrases(fields: pl.DataFrame) -> Notation:
    """Everything without brackets: numbers, ranges, limits, errors and approximations."""
    first, first_ambiguous = _numbers(fields["first"])
    second, second_ambiguous = _numbers(fields["second"])
    below, above, roughly, error, plus = (
        _present(fields[name]) for name in ("below", "above", "about", "error", "plus")
    )
    paired = ~np.isnan(second)
    unit, relative, units_agree = _read_units(fields, error)
    mark = np.select(
        [below, above | plus, roughly, error, paired],
        [Mark.BELOW, Mark.ABOVE, Mark.ABOUT, Mark.ERROR, Mark.RANGE],
    )
    second = np.where(relative, np.abs(first) * second / 100, second)
    phrases = Tokens(mark.astype(np.int8), first, second)
    corners, deviation, valid = phrases.meaning()
    contradictory = (below | above | roughly) & (paired | plus)
    form = _forms(phrases, valid & units_agree & ~contradictory)
    units, ambiguous = {"": 0}, first_ambiguous | second_ambiguous
    return Notation(form, corners, deviation, _index_units(unit, units), ambiguous, units)


def _index_units(written: Array, units: dict[str, int]) -> NDArray[np.int32]:
    """Adds the new ones to `units`."""
    names = written.tolist()
    for name in dict.fromkeys(names):
        units.setdefault(name, len(units))
    return np.fromiter(map(units.__getitem__, names), np.int32, len(names))


def _read_units(fields: pl.DataFrame, error: Bools) -> tuple[Array, Bools, Bools]:
    """Each phrase's unit, whether its error is relative, and whether its units make sense."""
    money, inner, last = (_words(fields[name]) for name in ("money", "inner", "unit"))
    relative = error & (last == "%") & (inner != "%")
    unit = np.where(relative, inner, last)
    sound = ((inner == "") | (inner == unit)) & ((money == "") | (unit == ""))
    for ordinal in _ORDINALS.intersection(unit):
        sound &= unit != ordinal
    return np.where(money == "", unit, money), relative, sound


def _read_brackets(fields: pl.DataFrame, notation: Notation) -> None:
    """Intervals, triangles and trapezoids. Overwrites their rows of `notation`."""
    if fields["a"].null_count() == len(fields):
        return
    a, b, c, d = (fields[name].cast(pl.Float64).to_numpy() for name in "abcd")
    two, three = np.isnan(c), np.isnan(d)
    last = np.where(two, b, np.where(three, c, d))
    corners = np.stack([a, np.where(two, a, b), np.where(three, b, c), last], axis=1)
    # A slope cannot start at infinity, so an open end is flat.
    corners[np.isneginf(a), 1], corners[np.isposinf(last), 2] = -np.inf, np.inf
    found = (a < np.inf) & (last > -np.inf)
    notation.form[found] = Form.NUMBER
    notation.corners[found] = corners[found]
    notation.unit[found] = _index_units(_words(fields["outer"])[found], notation.units)


def _scale_percents(notation: Notation) -> None:
    """Overwrites percentages with fractions."""
    percent = notation.has_unit("%")
    if percent.any():
        for array in (notation.corners, notation.deviation):
            # Through whole numbers, 12.3% is the very float that 0.123 is.
            written = array[percent]
            whole = np.rint(written * 1e9)
            array[percent] = np.where(whole / 1e9 == written, whole / 1e11, written / 100)


def word_form(text: str) -> Form:
    """Whether a word stands for a missing number, for a non-detect, or for neither."""
    return _WORDS.get(text.strip().lower(), Form.WORD)
