"""ARFF's words and its header: the attributes' names and types."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import polars as pl

from mistwood.errors import InputError
from mistwood.files.tables.table_file import LineError, checked_name

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
# As in Weka, commas and spaces both part tokens. A quote that is never closed is a token alone.
TOKEN = rf"""{_QUOTED}|[{{}}]|%.*|[^\s,{{}}%'"][^\s,{{}}%]*|['"]"""
# As in Weka, a backslash before any other character is dropped.
_ESCAPES = {"\\" + chr(code): chr(code) for code in range(32, 127)}
_ESCAPES |= {"\\n": "\n", "\\r": "\r", "\\t": "\t"}

_OPENING = re.compile(rb"(?:\s++|%[^\n]*+)*+@(?:relation|attribute)\b", re.IGNORECASE)
_NUMERIC = re.compile(r"(?:numeric|real|integer)(?:\[.*)?")

_JAVA_DATE_PART = re.compile(r"'[^']*'|\.S+|([A-Za-z])\1*|%")
_STRFTIME = {
    **{"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m"},
    **{"dd": "%d", "d": "%d", "DDD": "%j", "EEEE": "%A", "EEE": "%a", "a": "%p"},
    **{"HH": "%H", "H": "%H", "hh": "%I", "h": "%I", "mm": "%M", "m": "%M", "ss": "%S", "s": "%S"},
    **{".SSS": "%.3f", "Z": "%z", "X": "%#z", "XXX": "%#z", "%": "%%", "''": "'"},
}


class Attribute(NamedTuple):
    name: str
    dtype: pl.DataType
    date_format: str = ""


def is_arff(text: bytes) -> bool:
    """Whether the first thing after any comments is an ARFF declaration."""
    return _OPENING.match(text) is not None


def unquote(tokens: pl.Series) -> pl.Series:
    """The values that `tokens` spell."""
    quoted = (tokens.str.starts_with("'") | tokens.str.starts_with('"')).fill_null(False)
    if not quoted.any():
        return tokens
    return tokens.str.slice(1).str.head(-1).str.replace_many(_ESCAPES).zip_with(quoted, tokens)


def read_header(lines: Iterable[str]) -> tuple[list[Attribute], int]:
    """The attributes, and the number of the `@data` line."""
    attributes: dict[str, Attribute] = {}
    for line, text in enumerate(lines, start=1):
        tokens = [token for token in re.findall(TOKEN, text) if not token.startswith("%")]
        keyword = tokens[0].lower() if tokens else ""
        if keyword == "@data" and attributes and len(tokens) == 1:
            return list(attributes.values()), line
        if keyword == "@attribute":
            attribute = _attribute(tokens[1:], line)
            if attributes.setdefault(attribute.name, attribute) is not attribute:
                raise LineError(line, f"a second attribute is named {attribute.name!r}; rename it")
        elif keyword not in ("", "@relation"):
            raise LineError(line, f"expected @attribute, or @data alone, but found {text[:40]!r}")
    raise InputError("it has an ARFF header but no @data line")


def _attribute(tokens: list[str], line: int) -> Attribute:
    if "'" in tokens or '"' in tokens:
        raise LineError(line, "a quote is not closed")
    if len(tokens) < 2:
        raise LineError(line, "an attribute needs a name and a type")
    name, kind, *rest = unquote(pl.Series(tokens)).to_list()
    name, kind = checked_name(name, line), kind.lower()
    if _NUMERIC.fullmatch(kind):
        return Attribute(name, pl.Float64())
    if kind == "string":
        return Attribute(name, pl.String())
    if kind == "date":
        pattern = " ".join(rest) or "yyyy-MM-dd'T'HH:mm:ss"
        return Attribute(name, pl.Datetime("us"), _strftime(pattern, line))
    if kind == "{":
        if "}" not in tokens:
            raise LineError(line, "the list of levels needs its closing } on the same line", name)
        levels = rest[: tokens.index("}") - 2]
        return Attribute(name, pl.Enum(list(dict.fromkeys(levels))))
    if kind == "relational":
        raise LineError(line, "relational attributes are not supported; flatten the table", name)
    raise LineError(line, f"the type {kind!r} is not numeric, string, date or {{levels}}", name)


def _strftime(pattern: str, line: int) -> str:
    """Translate a Java date pattern."""

    def translate(match: re.Match[str]) -> str:
        part = match[0]
        if part in _STRFTIME:
            return _STRFTIME[part]
        if part.startswith("'"):
            return part[1:-1].replace("%", "%%")
        raise LineError(line, f"{part!r} in the date format {pattern!r} is not supported")

    return _JAVA_DATE_PART.sub(translate, pattern)
