"""Finding out from the cells whether a comma is a decimal mark."""

import re
from collections.abc import Mapping

import numpy as np
import polars as pl

from mistwood.arrays import Floats
from mistwood.parsing.notation.grammar import LOOKALIKES, Dialect, Form, read_spelling

_SAMPLED = 100
# What a cell can show besides "." and ",", the surest first.
_MONEY, DOUBTFUL_COMMA, DOUBTFUL_POINT = "$1,234", "1,234", "1.234"
BOTH, LISTS = ".,", "1,2,3"


def is_list(text: str) -> bool:
    """`1,2,3`, beside which `1,2` is two choices and no number."""
    return text.count(",") > 1 and re.fullmatch("[0-9]{1,2}(,[0-9]{1,2})+", text) is not None


def opens_with_points(texts: pl.Series) -> bool:
    """Whether the first cells show decimal points, and no comma in a number."""
    return _shown_at_top(texts) - {DOUBTFUL_POINT, ""} == {"."}


def _shown_at_top(texts: pl.Series) -> set[str]:
    return set(map(_shown_by, texts.head(_SAMPLED).drop_nulls()))


def shown_decimal(texts: pl.Series) -> str:
    """What a column of text shows of its decimal mark; "" if nothing."""
    marks = _shown_at_top(texts)
    marked = texts.filter(texts.str.contains(",[0-9]" if "." in marks else "[.,][0-9]"))
    is_sure = ~marked.str.contains(r"\b[1-9][0-9]{0,2}[.,][0-9]{3}\b")
    for chosen in (is_sure, ~is_sure, is_sure & marked.str.contains(r"\.[0-9]")):
        marks |= set(map(_shown_by, marked.filter(chosen).head(_SAMPLED)))
    if LISTS in marks:
        return LISTS
    if marks >= {".", ","}:
        return BOTH
    return next((m for m in (".", ",", _MONEY, DOUBTFUL_COMMA, DOUBTFUL_POINT) if m in marks), "")


def _shown_by(text: str) -> str:
    if "." not in text and "," not in text and "(" not in text:
        return ""
    if is_list(text):
        return LISTS
    text = text.translate(LOOKALIKES)
    point, comma = (read_spelling(text, Dialect(mark)) for mark in ".,")
    if point.form != comma.form:
        return "," if comma.form >= Form.NUMBER else "."
    if point.has_doubtful_parentheses and "." not in text:
        return _MONEY
    numbers = [[each.value_in(text) for each in own.numerals] for own in (point, comma)]
    if numbers[0] != numbers[1] and "," in text:
        return _MONEY if point.is_money or "(" in text else DOUBTFUL_COMMA
    if numbers[0] != numbers[1]:
        return DOUBTFUL_POINT
    written = "".join(text[each.start : each.start + each.length] for each in point.numerals)
    return "," if "," in written else "." if "." in written else ""


def settle_decimals(shown: Mapping[str, str], has_point: bool) -> dict[str, str]:
    """Each column's mark, by what it shows or else the table. "" leaves it open.

    `has_point` says whether the table's other columns have fractions.
    """
    has_comma, shows_point = "," in shown.values(), "." in shown.values()
    table = "." if (has_point or shows_point) and not has_comma else ""
    marks = {
        **{".": ".", ",": ",", "": table, _MONEY: ".", BOTH: "", LISTS: ""},
        DOUBTFUL_COMMA: "," if has_comma and not shows_point else table,
        DOUBTFUL_POINT: "." if has_point or shows_point else "," if has_comma else "",
    }
    return {name: marks[own] for name, own in shown.items()}


def has_fractions(numbers: Floats) -> bool:
    """Whether plain numbers near the top of a table show that its decimal mark is the point."""
    top = numbers[:1000]
    return bool((top > np.floor(top)).any())
