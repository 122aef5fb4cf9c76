"""Spelling a file's labels as a model spells its classes."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from mistwood.cells.mixtures import is_set, split_sets
from mistwood.cells.spellings import differ_only_in_style, squeeze
from mistwood.cli.models import to_number
from mistwood.errors import CellError


def as_classes(y: pl.Series, classes: Sequence[Any]) -> pl.Series:
    """`y` in the type and spelling of `classes`. A label that is none of them is a new class."""
    texts = y.cast(pl.String)
    if isinstance(classes[0], str):
        return texts.replace({text: _respelt(text, classes) for text in texts.unique()})
    numbers = {text: _whole_number(text) for text in texts.unique()}
    strangers = [text for text, number in numbers.items() if number is None]
    if strangers:
        row = texts.is_in(strangers).arg_true()[0]
        problem = f"cannot be a class of this model, whose classes are like {classes[0]!r}."
        raise CellError(row, y.name, texts[row], problem)
    return texts.replace_strict(numbers, return_dtype=pl.Int64)


def _respelt(text: str, classes: Sequence[str]) -> str:
    if not is_set(text):
        return _class_like(text, classes)
    members = split_sets([text], [True])
    pairs = zip(members.weight.tolist(), members.names, strict=True)
    return "{" + ", ".join(f"{weight}/{_class_like(n, classes)}" for weight, n in pairs) + "}"


def _class_like(text: str, classes: Sequence[str]) -> str:
    text = squeeze(text)
    if text in classes:
        return text
    return next((name for name in classes if _are_alike(text, squeeze(name))), text)


def _are_alike(text: str, name: str) -> bool:
    if text.casefold() == name.casefold():
        return text == name or differ_only_in_style([text, name], None)
    # Only with a decimal point are two spellings one number: `007` and `7` are different codes.
    return "." in text + name and to_number(text) == to_number(name)


def _whole_number(text: str) -> int | None:
    if text.isdecimal():
        return int(text) if int(text) < 2**63 else None
    number = {"true": 1.0, "false": 0.0}.get(text.casefold(), to_number(text))
    return int(number) if number.is_integer() and abs(number) < 2**63 else None
