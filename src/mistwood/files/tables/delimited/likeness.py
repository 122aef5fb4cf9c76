"""Whether a cell is like those of a column, which is what tells data from headings and notes."""

import re
from functools import lru_cache

from mistwood.parsing.notation.grammar import (
    LOOKALIKES,
    Dialect,
    Form,
    Spelling,
    read_spelling,
    word_form,
)

_DIGITS = re.compile("[0-9]+")
_TEMPLATE = LOOKALIKES | str.maketrans("0123456789", "1" * 10)
_DATE_OR_TIME = re.compile(r"\d+[-/. ]\w+[-/. ]\d+.*|\d+:\d\d.*")
_STAND_IN = re.compile(
    r"[<>].*|#.*[!?]|\?+|n[/.]?[acdmrst]\.|n/[acdmrst]|w/o|(?:not?|too|below|above) .*"
    r"|unk|unknown|un\w+(?:ed|able)|missing|none|nil|blank|empty|absent|present|pending|refused"
    r"|declined|lost"
    r"|redacted|withheld|invalid|error|failed|trace|tbd|neg(?:ative)?|pos(?:itive)?|low|high",
    re.IGNORECASE,
)


@lru_cache(maxsize=2**12)
def _spelling(template: str) -> Spelling:
    spelling = read_spelling(template, Dialect("."))
    may_differ = spelling.form == Form.WORD and "," in template
    return read_spelling(template, Dialect(",")) if may_differ else spelling


def is_number(cell: str) -> bool:
    """Whether a cell is a number in any notation, under either decimal mark."""
    return _spelling(cell.translate(_TEMPLATE)).form >= Form.NUMBER


def is_plain_number(cell: str) -> bool:
    """Whether it is one exact number, with no unit."""
    return shape(cell) == (Form.NUMBER, "")


def is_value(cell: str) -> bool:
    """Whether a cell is a number, a date or a time."""
    return is_number(cell) or _DATE_OR_TIME.fullmatch(cell) is not None


def is_stand_in(cell: str) -> bool:
    """Whether a word is one that people write in place of a number."""
    word = cell.strip("()[] ")
    is_tag = word.startswith("<") and word.endswith(">")  # as `<dbl>`
    return word_form(word) != Form.WORD or (not is_tag and _STAND_IN.fullmatch(word) is not None)


def shape(cell: str) -> tuple[Form, str]:
    """What like cells share: a number's form and unit, or a text apart from its digits."""
    spelling = _spelling(cell.translate(_TEMPLATE))
    if spelling.form >= Form.NUMBER:
        return spelling.form, spelling.unit
    return Form.WORD, _DIGITS.sub("1", cell.casefold())


def has_like(column: list[str], cell: str) -> bool:
    """Whether a column has this level, a code such as this, or a number written this way."""
    return shape(cell) in map(shape, column)


def holds_values(column: list[str]) -> bool:
    """Whether most of a column's cells, stand-ins aside, are numbers, dates or times."""
    cells = [is_value(cell) for cell in column if is_value(cell) or not is_stand_in(cell)]
    return sum(cells) > len(cells) / 2
