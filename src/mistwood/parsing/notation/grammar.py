"""The notation of numeric cells: which form a text has, and where its numbers stand."""

import re
from enum import IntEnum
from functools import cache, lru_cache
from typing import NamedTuple

from mistwood.cells.schema import CURRENCIES, TITRE


class Form(IntEnum):
    """What a text is. Those from NUMBER on have numbers."""

    WORD = 0
    MISSING = 1
    NONDETECT = 2
    TOO_MANY = 3
    NAMED = 4  # one of a column's fuzzy sets
    NUMBER = 5
    BELOW = 6
    ABOVE = 7
    ABOUT = 8
    INTERVAL = 9
    TRIANGLE = 10
    TRAPEZOID = 11
    DEVIATION = 12
    RELATIVE_DEVIATION = 13


MISSING_MARKS = frozenset(["", "?", "{?}", "{}", "<null>", "NaN", "nan", "<NA>"])  # in any column
_NO_NUMBER = ["na", "n/a", "n.a.", "#n/a", "nat", "null", "-", "--", "."]
_NONDETECTS = ["nd", "n.d.", "bdl", "bql", "blq", "not detected", "non-detect", "nondetect"]
_LIMITS = ["lod", "loq", "lloq", "dl", "mdl", "rl", "lor"]
_WORDS = {
    **dict.fromkeys([*map(str.lower, MISSING_MARKS), *_NO_NUMBER], Form.MISSING),
    **dict.fromkeys(_NONDETECTS, Form.NONDETECT),
    **{f"<{gap}{limit}": Form.NONDETECT for limit in _LIMITS for gap in ("", " ")},
    **dict.fromkeys(["tntc", "too numerous to count"], Form.TOO_MANY),
}

# The first pattern that fits decides. A space stands for any white space or none, and a unit may
# follow. A is an amount: a number with any sign, currency and unit. C is a corner in brackets.
_NEGATIVE = r"\( A \)"
_PATTERNS = [
    (Form.BELOW, r"(?i:(?:nd|bdl)? (?:<=?|=<|≤)|under|below|up to|(?:less|fewer)(?: than)?) A"),
    (Form.BELOW, r"(?i:nd|bdl) \( <? A \)"),
    (Form.BELOW, r"A (?i:(?:or|and) (?:less|fewer|under|below|lower|younger))"),
    (Form.ABOVE, r"(?i:>=?|=>|≥|over|above|at least|(?:more|greater)(?: than)?) A"),
    (Form.ABOVE, r"A (?i:\+|(?:or|and) (?:more|over|up|above|higher|greater|older))"),
    (Form.ABOUT, r"(?i:~|about|approx\.?|circa|ca\.) A"),
    (Form.DEVIATION, r"A (?:±|\+/?-) A"),
    (Form.INTERVAL, r"A (?:-|\.\.|to) A"),
    (Form.INTERVAL, r"[\[(\]] C [,;] C [\])\[]"),
    (Form.TRIANGLE, r"[\[(\]] C (?P<then>[,;]) C (?P=then) C [\])\[]"),
    (Form.TRAPEZOID, r"[\[(\]] C (?P<then>[,;]) C (?P=then) C (?P=then) C [\])\[]"),
    (Form.NUMBER, _NEGATIVE),
    (Form.NUMBER, r"(?:==?|(?P<estimated>E))? A"),
]

_EXPONENT = r"(?:[eE][-+]?[0-9]+)?"
_PLAIN = rf"(?:[0-9]+\.[0-9]+|[0-9]+(?:\.(?!\.))?|\.[0-9]+){_EXPONENT}"
_GROUPED = r"[1-9][0-9]{{0,2}}(?:[{0}'\x20][0-9]{{3}})+(?:[{1}][0-9]+)?"
# The decimal mark settles `1,234` and `1.234`. `1,5` and `2.5` mean the same under either.
_THOUSANDS = {decimal: _GROUPED.format(other, decimal) for decimal, other in (".,", ",.")}
_COMMA = rf"[0-9]*,[0-9]+{_EXPONENT}"
_LETTER = r"(?:[^\W\d_¹²³⁰-⁹]|[%‰°℃℉€£¥$])"
_UNIT_WORD = rf"(?:[x×]1[01]|{_LETTER}|/[0-9]*+)(?:{_LETTER}|[/^][0-9]*+|[.·*⁻¹²³⁶⁹])*[1-4]?"
_MULTIPLES = {"k": 1e3, "K": 1e3, "m": 1e6, "M": 1e6, "bn": 1e9, "B": 1e9}  # of money
_ORDINALS = ("st", "nd", "rd", "th")
_MAX_LENGTH = 200

TO_TEMPLATE = bytes.maketrans(b"0123456789", b"1" * 10)

# Not Unicode's NFKC, which would turn 10² into 102.
LOOKALIKES = str.maketrans(
    {chr(0xFEE0 + code): chr(code) for code in range(0x21, 0x41)}
    | dict(zip("−–—‐‑‒≦⩽≧⩾≈～∼［］μ’", "------≤≤≥≥~~~[]µ'", strict=True))
    | dict.fromkeys("\xa0\u2009\u202f", " ")
    | {"∞": "inf", "…": "..", "\u200b": "", "\ufeff": ""}
)


class Dialect(NamedTuple):
    """What a column must settle, since one cell cannot."""

    decimal: str = "."
    negative_parentheses: bool = False  # whether `(3,900)` is −3900, and no interval


class Numeral(NamedTuple):
    start: int
    length: int
    factor: float  # its sign, times any multiple such as `k`
    decimal: str  # the decimal mark if it has marks to resolve, and otherwise ""
    is_grouped: bool  # in thousands

    def value_in(self, text: str) -> float:
        digits = text[self.start : self.start + self.length]
        if self.decimal:
            digits = re.sub(f"[^-+0-9eE{self.decimal}]", "", digits).replace(",", ".")
        return self.factor * float(digits)


class Spelling(NamedTuple):
    """How a text is built. Texts that differ only in their digits share one, unless `is_own`."""

    form: Form
    numerals: tuple[Numeral, ...] = ()
    unit: str = ""
    has_doubtful_comma: bool = False  # as `1,234`, or `1,5`, if no decimal mark is known
    has_doubtful_parentheses: bool = False  # as `(3,900)`
    is_own: bool = False

    @property
    def is_money(self) -> bool:
        return bool(self.unit) and self.unit in CURRENCIES


def word_form(text: str) -> Form:
    """Whether a word stands for a missing number, for one beyond a limit, or for neither."""
    return _WORDS.get(text.strip().lower(), Form.WORD)


@lru_cache(maxsize=2**14)
def read_spelling(text: str, dialect: Dialect) -> Spelling:
    """`text` has no lookalikes left."""
    if len(text) > _MAX_LENGTH or not re.search("[0-9]", text):
        return Spelling(word_form(text))
    patterns = _compiled(dialect.decimal)
    found = ((form, match) for form, pattern in patterns if (match := pattern.fullmatch(text)))
    form, match = next(found, (Form.WORD, None))
    negative = patterns[-2][1].fullmatch(text)
    if negative and form == Form.INTERVAL and (negative["grouped0"] or dialect.decimal == ","):
        if dialect.negative_parentheses:
            form, match = Form.NUMBER, negative
        spelling = _build(form, match, dialect.decimal, dialect.negative_parentheses)
        return spelling._replace(has_doubtful_comma=False, has_doubtful_parentheses=True)
    return _build(form, match, dialect.decimal, bool(negative) and form == Form.NUMBER)


@cache
def _compiled(decimal: str) -> list[tuple[Form, re.Pattern[str]]]:
    money = rf"(?:(?P<money#>[{CURRENCIES}]|{TITRE}) (?P<minus#>-)?)?"
    number = rf"(?P<grouped#>{_THOUSANDS[decimal]})|(?P<comma#>{_COMMA})|(?P<plain#>{_PLAIN})"
    comma = r"(?<!,)(?P<comma#>[0-9]++,[0-9]++(?!,[0-9]))|" if decimal == "," else ""
    parts = {
        "A": rf"(?P<sign#>[-+])?{money}(?:{number})(?: (?P<unit#>{_UNIT_WORD}))??",
        "C": rf"(?P<sign#>[-+])?(?:{comma}(?P<plain#>{_PLAIN}|(?i:inf(?:inity)?)))",
    }

    def expand(pattern: str) -> re.Pattern[str]:
        places = iter("0123")
        pattern = re.sub(r"\b[AC]\b", lambda p: parts[p[0]].replace("#", next(places)), pattern)
        unit = rf"(?P<unit>{_UNIT_WORD}(?:\x20{_UNIT_WORD})?|\*)?"
        return re.compile(f" {pattern} {unit} ".replace(" ", r"\s*+"))

    return [(form, expand(pattern)) for form, pattern in _PATTERNS]


def _build(form: Form, match: re.Match[str] | None, decimal: str, is_negative: bool) -> Spelling:
    if match is None:
        return Spelling(Form.WORD)
    found = {name: text or "" for name, text in match.groupdict().items()}
    places = [at for at in "0123" if f"sign{at}" in found]
    units = [found.get(f"unit{at}", "") for at in places]
    if units[-1] and found["unit"]:
        return Spelling(Form.WORD)
    units[-1] = units[-1] or found["unit"]
    money = {found.get(f"money{at}", "") for at in places} - {""}
    numerals = []
    for at, unit in zip(places, units, strict=True):
        [kind] = (each for each in ("grouped", "comma", "plain") if found.get(each + at))
        (start, stop), mark = (
            match.span(kind + at),
            {"grouped": decimal, "comma": ","}.get(kind, ""),
        )
        sign = -1 if is_negative or "-" in found[f"sign{at}"] + found.get(f"minus{at}", "") else 1
        factor = sign * (_MULTIPLES.get(unit, 1) if money else 1)
        numerals.append(Numeral(start, stop - start, factor, mark, kind == "grouped"))
    is_own = bool(money) and form == Form.INTERVAL and units[1] in _MULTIPLES and not units[0]
    if is_own:  # `$50-75k`, but not `$500-1k`
        low, high = (each._replace(factor=1).value_in(match.string) for each in numerals)
        numerals[0] = numerals[0]._replace(factor=numerals[low <= high].factor)
    if form == Form.DEVIATION and units[1] == "%" != units[0]:
        form, units = Form.RELATIVE_DEVIATION, units[:1]
    if money:
        units = [*(unit for unit in units if unit not in _MULTIPLES), *money]
    unit, *others = {*units, found.get("estimated", "")} - {""} or {""}
    if others or unit in _ORDINALS:
        return Spelling(Form.WORD, is_own=any(map(str.isdigit, "".join(units))))
    grouped = (re.fullmatch("[0-9]+,[0-9]{3}", found.get(f"grouped{at}", "")) for at in places)
    is_money = bool(money) or unit in (*CURRENCIES,) or is_negative
    has_comma = (any(grouped) and not is_money) or any(each.decimal == "," for each in numerals)
    is_own = is_own or any(map(str.isdigit, unit))
    return Spelling(form, tuple(numerals), unit, has_comma, is_own=is_own)
