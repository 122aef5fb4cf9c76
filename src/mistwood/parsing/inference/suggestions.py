"""Noticing columns that look like companions of one another, by their names and their values."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from mistwood.arrays import Floats
from mistwood.cells.schema import Schema
from mistwood.cells.table import Cells
from mistwood.parsing.columns.companions import read_qualifier

Suggestion = tuple[str, dict[str, Any]]

_ENDS = {"lo": "hi", "low": "high", "lower": "upper", "min": "max", "lb": "ub", "from": "to"}
_ERROR_PAIRS = {"err1": "err2", "plus": "minus", "errplus": "errminus"}
_ERRORS = ("err", "error", "sd", "std", "se", "sigma", "unc", "uncertainty", "e")
_QUALIFIERS = (
    "qualifier",
    "qual",
    "q",
    "flag",
    "sign",
    "relation",
    "operator",
    "op",
    "remark",
    "cen",
    "censored",
    "nd",
)
_CORNERS = (("a1", "a2", "a3", "a4"), ("inf0", "inf1", "sup1", "sup0"), ("a", "b", "c", "d"))
_AFFIX = (
    re.compile(r"(?P<stem>.+)[ _.-](?P<tag>\w+)"),
    re.compile(r"(?P<tag>[^\W_]+)[ _.-](?P<stem>.+)"),
)
_MOSTLY = 0.95  # a few reversed rows do not hide a pair. Once it is declared, each gets its error.


def suggest_companions(schema: Schema, cells: Cells) -> dict[str, dict[str, Any]]:
    """Declarations that would join columns which are now separate inputs."""
    free = [(at, column) for at, column in enumerate(schema.columns) if not column.companions]
    numeric = {c.name: cells.values[:, at] for at, c in free if c.kind == "numeric"}
    marks = {
        c.name
        for _, c in free
        if c.style == "boolean" or (c.levels and all(map(read_qualifier, c.levels)))
    }
    numeric = {name: values for name, values in numeric.items() if name not in marks}
    suggested: dict[str, dict[str, Any]] = {}
    for stem, tagged in _families([*numeric, *sorted(marks)]).items():
        numbers = {tag: name for tag, name in tagged.items() if name in numeric}
        found = next(_bounds(stem, numbers, numeric, schema), None)
        if found is None and stem in numeric:
            qualifiers = [tagged[tag] for tag in _QUALIFIERS if tagged.get(tag) in marks]
            keys = _errors(numbers) | ({"qualifier": qualifiers[0]} if qualifiers else {})
            found = (stem, keys) if keys else None
        if found is not None:
            suggested[found[0]] = found[1]
    signs = {
        c.name for _, c in free if c.name in marks and any(level[0] in "<>≤≥" for level in c.levels)
    }
    for name in sorted(signs - {keys.get("qualifier") for keys in suggested.values()}):
        at = schema.positions[
            name
        ]  # under any name, signs go with the numbers after or before them
        beside = (*schema.names[at + 1 : at + 2], *schema.names[:at][-1:])
        if owner := next(
            (other for other in beside if other in numeric and other not in suggested), None
        ):
            suggested[owner] = {"qualifier": name}
    return suggested


def _families(names: list[str]) -> dict[str, dict[str, str]]:
    """Names by stem and tag: `price_lo` and `LB_price` have the stem `price`, and `lo` has none."""
    families: dict[str, dict[str, str]] = {"": {name.lower(): name for name in names}}
    for name in names:
        for match in filter(None, (affix.fullmatch(name) for affix in _AFFIX)):
            families.setdefault(match["stem"], {})[match["tag"].lower()] = name
    return families


def _bounds(
    stem: str, tagged: dict[str, str], numeric: dict[str, Floats], schema: Schema
) -> Iterator[Suggestion]:
    name = stem or "value"
    is_taken = name in schema.names
    for tags in (*_ENDS.items(), *_CORNERS):
        if all(tag in tagged for tag in tags):
            parts = [tagged[tag] for tag in tags]
            if not _rise([numeric[part] for part in parts]):
                continue
            if len(parts) == 4:
                yield f"{name} shape" if is_taken else name, {"corners": parts}
            else:
                fits = name in numeric and _rise([numeric[n] for n in (parts[0], name, parts[1])])
                keys = {"low": parts[0], "high": parts[1]}
                yield f"{name} range" if is_taken and not fits else name, keys


def _errors(tagged: dict[str, str]) -> dict[str, Any]:
    for plus, minus in _ERROR_PAIRS.items():
        if plus in tagged and minus in tagged:
            return {"error": [tagged[plus], tagged[minus]]}
    return next(({"error": tagged[tag]} for tag in _ERRORS if tag in tagged), {})


def _rise(columns: list[Floats]) -> bool:
    stacked = np.stack(columns, axis=1)
    complete = stacked[~np.isnan(stacked).any(axis=1)]
    in_order = (complete[:, :-1] <= complete[:, 1:]).all(axis=1)
    return len(complete) > 0 and bool(in_order.mean() >= _MOSTLY)
