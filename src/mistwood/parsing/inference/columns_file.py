"""A schema as declarations again, and declarations as a TOML file."""

from collections.abc import Mapping
from typing import Any

from mistwood.cells.schema import Schema
from mistwood.errors import with_remedies
from mistwood.parsing.columns.words import word_levels
from mistwood.parsing.inference.declarations import by_name, declared_keys
from mistwood.toml import toml_lines

Declared = dict[str, dict[str, Any]]

_CATEGORICAL = {"type": "categorical"}


def declarations_of(schema: Schema, columns: Mapping[Any, Any] | None) -> Declared:
    """What was declared, and the type that each other column was found to have."""
    declared = declared_keys(columns or {}, schema.names)
    found: Declared = {name: {} for name in schema.names}
    for column in schema.inputs:
        if column.holds == "spellings":  # declared numeric, it would not keep them
            found[column.name] = {}
        elif column.kind == "ordered":
            found[column.name] = {"order": list(column.levels)}
        elif not column.blank and not column.bounds and column.holds == "values":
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
    lines = toml_lines(declared)
    if suggestions:
        lines += ["", "## These columns seem to belong together. Remove each # to join them."]
    for name, keys in suggestions.items():
        if qualifier := keys.get("qualifier"):
            lines = [line for line in lines if line not in toml_lines({qualifier: _CATEGORICAL})]
        lines += [f"# {line}" for line in toml_lines({name: keys})]
    return "\n".join(lines)


def with_found_words(columns: Mapping[Any, Any] | None, schema: Schema) -> Any:
    """Declarations under which no part of a table takes the whole table's words for typos."""
    found = {}
    for words, owner in zip(schema.inputs, schema.owners, strict=True):
        if words.holds == "values":
            continue
        column = schema.inputs[owner]
        levels = word_levels(words, column)
        if with_digits := [level for level in levels if any(map(str.isdigit, level))]:
            found[column.name] = {"words": with_digits}
    return with_remedies(by_name(columns, schema.names), found) if found else columns
