"""Declarations as lines of TOML, which the standard library only reads."""

import re
from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any

_BARE_KEY = re.compile("[A-Za-z0-9_-]+")
_ESCAPED = re.compile('[\x00-\x1f\x7f-\x9f\u2028\u2029"\\\\]')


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


def toml_lines(declared: Mapping[str, Mapping[str, Any]]) -> list[str]:
    """A line for each key of each column."""
    return [
        f"{_key(name)}.{key} = {_value(value)}"
        for name, keys in declared.items()
        for key, value in keys.items()
    ]
