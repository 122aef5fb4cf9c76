"""The reader of KEEL's `.dat` files, with their notation for low-quality data."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from mistwood.arrays import Indices
from mistwood.errors import InputError, NoRowsError, notify
from mistwood.files.tables.numbers import as_numbers, as_plain_numbers
from mistwood.files.tables.table_file import LineError, TableFile, checked_name, refuse_cells

_DATA_LINE = re.compile(rb"^[ \t]*+@data\b", re.IGNORECASE | re.MULTILINE)
_KEEL_ONLY = re.compile(
    rb"^[ \t]*+@(?:input|output|attribute\s++[^\s'\"{]++\s++(?:interval|subset|imprecise)\b)",
    re.IGNORECASE | re.MULTILINE,
)
_ARFF_ONLY = re.compile(
    rb"^[ \t]*+(?:@attribute\s++\S++\s++(?:numeric|string|date|relational)\b"
    rb"|[^%\n]*?['\"]|\{\s*+(?:\d++\s|\})|[^@%\n]*,\s*+\{[\d.]++\}[ \t]*+$)",
    re.IGNORECASE | re.MULTILINE,
)
_REAL_RANGE = re.compile(rb"^[ \t]*+@attribute\s++\S++\s++real\s*+\[", re.IGNORECASE | re.MULTILINE)
_ATTRIBUTE = re.compile(r"('[^']++'|[^\s{]++)\s*+([a-zA-Z]*+)\s*+(\{.*\}|\[.*\]|)")
_NUMERIC_KINDS = ("real", "integer", "numeric", "interval", "fuzzy")
_MISSING = ["", "?", "<null>", "{?}", "[?]"]
_UNLABELED = "unlabeled"

# A cell and its comma. Commas inside brackets and braces belong to the cell.
_CELL = r"(?:\[[^\[\]{}]*\]|\{[^\[\]{}]*\}|[^,\[\]{}])*,"
_NUMBER = r"\s*[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?\s*"
_QUANTITY = rf"^(?:{_NUMBER}|\[{_NUMBER}(?:,{_NUMBER}){{1,3}}\])$"


class _Attribute(NamedTuple):
    kind: str
    levels: list[str]


class _Header(NamedTuple):
    attributes: dict[str, _Attribute]
    inputs: list[str]
    outputs: list[str]
    data_line: int


def is_keel(text: bytes, name: str) -> bool:
    """Whether an ARFF-like file has KEEL's own words, or KEEL's habits and none of ARFF's."""
    data = _DATA_LINE.search(text)
    header = text[: data.start()] if data else text
    if _KEEL_ONLY.search(header):
        return True
    has_habits = name.lower().endswith((".dat", ".dat.gz")) or _REAL_RANGE.search(header)
    return bool(has_habits or text.find(b"<null>") > len(header)) and not _ARFF_ONLY.search(text)


def read_keel(text: bytes, name: str) -> TableFile:
    """Read UTF-8 `text`. `name` is what notices call the file."""
    written = pl.Series([text.decode()]).str.split("\n")[0].str.strip_chars()
    header = _read_header(written)
    body = written.slice(header.data_line)
    is_row = (body != "") & ~body.str.starts_with("%")
    lines = np.flatnonzero(is_row.to_numpy()) + header.data_line + 1
    if not len(lines):
        raise NoRowsError("it has a header but no rows")
    width = len(header.attributes)
    cells = _cells(body.filter(is_row), lines, width)
    columns = [
        _column(cells.gather_every(width, at).alias(column), header, lines)
        for at, column in enumerate(header.attributes)
    ]
    _mention_roles(header, name)
    return TableFile(pl.DataFrame(columns), lines, header.outputs[-1] if header.outputs else None)


def _declarations(written: pl.Series) -> Iterator[tuple[int, str, str]]:
    for line, text in enumerate(written, start=1):
        if text and not text.startswith("%"):
            keyword, *rest = text.split(maxsplit=1)
            yield line, keyword.lower(), "".join(rest)


def _read_header(written: pl.Series) -> _Header:
    header = _Header({}, [], [], 0)
    for line, keyword, rest in _declarations(written):
        if keyword == "@data" and header.attributes and not rest:
            return header._replace(outputs=_outputs(header), data_line=line)
        if keyword == "@attribute":
            name, attribute = _attribute(rest, line)
            if header.attributes.setdefault(name, attribute) is not attribute:
                raise LineError(line, f"a second attribute is named {name!r}; rename it")
        elif keyword in ("@input", "@inputs"):
            header.inputs.extend(_declared_names(rest, header, line))
        elif keyword in ("@output", "@outputs"):
            header.outputs.extend(_declared_names(rest, header, line))
        elif keyword != "@relation":
            found = written[line - 1][:40]
            raise LineError(line, f"expected @attribute, or @data alone, but found {found!r}")
    raise InputError("it has a KEEL header but no @data line")


def _attribute(text: str, line: int) -> tuple[str, _Attribute]:
    match = _ATTRIBUTE.fullmatch(text)
    if match is None:
        raise LineError(line, "an attribute needs a name, then a type or {levels}")
    name, kind, domain = checked_name(match[1].strip("'"), line), match[2].lower(), match[3]
    if kind in ("", "subset") and domain.startswith("{"):
        levels = filter(None, (level.strip() for level in domain[1:-1].split(",")))
        return name, _Attribute("nominal", list(dict.fromkeys(levels)))
    if kind not in (*_NUMERIC_KINDS, "imprecise"):
        problem = f"the type {kind!r} is not real, integer, interval, imprecise or {{levels}}"
        raise LineError(line, problem, name)
    return name, _Attribute(kind, [])


def _declared_names(text: str, header: _Header, line: int) -> list[str]:
    names = [name.strip("'") for name in re.findall(r"'[^']*'|[^\s,]+", text)]
    for name in names:
        if name not in header.attributes:
            raise LineError(line, f"{name!r} is not among the attributes above")
    return names


def _unlisted(header: _Header) -> list[str]:
    """The attributes that a file with @inputs gives no role."""
    listed = {*header.inputs, *header.outputs}
    return [name for name in header.attributes if name not in listed] if header.inputs else []


def _outputs(header: _Header) -> list[str]:
    """With no @outputs, the one attribute that is no input is the output, or else the last."""
    if not header.inputs and not header.outputs:
        return list(header.attributes)[-1:]
    unlisted = _unlisted(header)
    return header.outputs or (unlisted if len(unlisted) == 1 else [])


def _mention_roles(header: _Header, name: str) -> None:
    if unlisted := _unlisted(header):
        notify(
            f"{name}: @inputs lists {len(header.inputs)} of the "
            f"{len(header.inputs) + len(unlisted)} inputs; the others are read too "
            f"({', '.join(unlisted)}), and --ignore leaves one out"
        )
    if len(header.outputs) > 1:
        notify(
            f"{name}: @outputs lists {', '.join(header.outputs)}; all but the target are read as "
            "inputs, and --ignore leaves one out"
        )


def _cells(rows: pl.Series, lines: Indices, width: int) -> pl.Series:
    """Every cell, row after row."""
    rows = rows + ","
    unbalanced = ~rows.str.contains(f"^(?:{_CELL})*$")
    if unbalanced.any():
        raise LineError(lines[unbalanced.arg_true()[0]], "its brackets or braces do not pair up")
    cells = rows.str.extract_all(_CELL)
    counts = cells.list.len()
    for row in (counts != width).arg_true().head(1):
        problem = f"the header has {width} attributes but this row has {counts[row]} values"
        raise LineError(lines[row], problem)
    return cells.explode().str.head(-1).str.strip_chars()


def _column(cells: pl.Series, header: _Header, lines: Indices) -> pl.Series:
    kind, levels = header.attributes[cells.name]
    last = next(reversed(header.attributes))
    if cells.name in (header.outputs or [last]):
        levels = [level for level in levels if level != _UNLABELED]
        cells = cells.replace(_UNLABELED, None)
    cells = cells.replace(_MISSING, None)
    if kind == "nominal":
        return _nominal(cells, levels, lines)
    if kind == "imprecise":
        return as_plain_numbers(cells)
    refuse_cells(cells, ~cells.str.contains(_QUANTITY), lines, "is not a number or an interval")
    numbers = as_numbers(cells)
    return numbers if numbers.count() == cells.count() else cells


def _nominal(cells: pl.Series, levels: list[str], lines: Indices) -> pl.Series:
    """Levels in the header's order, or text if some cell is a set of several."""
    cells = cells.str.replace(r"^\{\s*([^,/]*?)\s*\}$", "${1}")
    known = set(levels)
    strange = [cell for cell in cells.drop_nulls().unique() if not _fits(cell, known)]
    bad = cells.is_in(pl.Series(strange, dtype=pl.String).implode())
    refuse_cells(cells, bad, lines, "is not among the levels in the header, nor a set of them")
    return cells if cells.str.starts_with("{").any() else cells.cast(pl.Enum(levels))


def _fits(cell: str, levels: set[str]) -> bool:
    if not (cell.startswith("{") and cell.endswith("}")):
        return cell in levels
    members = (member.strip() for member in cell[1:-1].split(","))
    return all(m in levels or re.sub(r"^[0-9.]+\s*/\s*", "", m) in levels for m in members)
