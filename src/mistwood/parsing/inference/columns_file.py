"""A schema as declarations again, and declarations as a TOML file."""

import re
from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any

from mistwood.cells.schema import Schema
from mistwood.parsing.inference.declarations import declared_keys

Declared = dict[str, dict[str, Any]]

_CATEGORICAL = {"type": "categorical"}
_BARE_KEY = re.compile("[A-Za-z0-9_-]+")
_ESCAPED = re.compile('[\x00-\x1f\x7f-\x9f\u2028\u2029"\\\\]')


def declarations_of(schema: Schema, columns: Mapping[Any, Any] | None) -> Declared:
    """What was declared, and the type that each other column was found to have."""
    declared = declared_keys(columns or {}, schema.names)
    found: Declared = {name: {} for name in schema.names}
    for column in schema.inputs:
        if column.kind == "ordered":
            found[column.name] = {"order": list(column.levels)}
        elif not column.blank and not column.bounds:
            found[column.name] = {"type": column.kind}
            if "%" in column.dates:
                found[column.name]["dates"] = column.dates
    found |= {name: {"type": "ignore"} for name in schema.ids}
    merged = {name: found.get(name, {}) | declared.get(name, {}) for name in found | declared}
    if "*" in schema.names:  # That key stands for every column, so this one goes by position.
        merged[str(schema.positions["*"])] = merged.pop("*")
    merged = {"*": dict((columns or {}).get("*", {}))} | merged
    return {name: keys for name, keys in merged.items() if keys}


def columns_toml(declared: Declared, suggestions: Declared) -> str:
    """A line for each key. A suggestion takes effect once its `#` is removed."""
    lines = [line for name, keys in declared.items() for line in _lines(name, keys)]
    if suggestions:
        lines += ["", "## These columns seem to belong together. Remove each # to join them."]
    for name, keys in suggestions.items():
        if qualifier := keys.get("qualifier"):
            lines = [line for line in lines if line not in _lines(qualifier, _CATEGORICAL)]
        lines += [f"# {line}" for line in _lines(name, keys)]
    return "\n".join(lines)


def _lines(name: str, keys: Mapping[str, Any]) -> list[str]:
    return [f"{_key(name)}.{key} = {_value(value)}" for key, value in keys.items()]


def _key(name: str) -> str:
    return name if _BARE_KEY.fullmatch(name) else _value(name)


def _value(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Real):
        return str(value) if isinstance(value, Integral) else repr(float(value))
    if isinstance(value, Mapping):
        return "{ " + ", ".join(f"{_key(str(k))} = {_value(v)}" for k, v in value.items()) + " }"
    if isinstance(value, Iterable) and not isinstance(value, str):
        return f"[{', '.join(map(_value, value))}]"
    return '"' + _ESCAPED.sub(lambda char: f"\\u{ord(char[0]):04x}", str(value)) + '"'
