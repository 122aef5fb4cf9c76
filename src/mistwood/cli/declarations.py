"""From a `--columns` file and the column flags to the estimators' `columns=`."""

import tomllib
from pathlib import Path
from typing import Any

from mistwood.cli.options import Declaring
from mistwood.errors import InputError


def gather_declarations(declaring: Declaring) -> dict[str, Any]:
    """One declaration per column. A type flag replaces the file's, and `--declare` adds to it."""
    file, ignore, categorical, numeric, group, declare = declaring
    flags = {
        "ignore": ignore,
        "categorical": categorical,
        "numeric": numeric,
        "group": None if group is None else [group],
    }
    flagged: dict[str, str] = {}
    for kind, names in flags.items():
        for name in names or ():
            if flagged.setdefault(name, kind) != kind:
                raise InputError(f"column {name!r} has both --{flagged[name]} and --{kind}")
    declared = (_read_toml(file) if file else {}) | flagged
    for line in declare or ():
        for name, keys in _read_line(line).items():
            declared[name] = _as_keys(name, declared.get(name, {})) | _as_keys(name, keys)
    return declared


def _read_line(line: str) -> dict[str, Any]:
    try:
        return tomllib.loads(line)
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"--declare {line!r} is not a line of TOML: {error}. Quote words and unusual names, "
            """as in --declare '"my grade".order = ["low", "high"]'"""
        ) from error


def _as_keys(name: str, declared: object) -> dict[str, Any]:
    if isinstance(declared, str):
        return {"type": declared}
    if not isinstance(declared, dict):
        raise InputError(f"column {name!r} needs a type or a key, as in {name}.missing = [-999]")
    return declared


def _read_toml(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeError) as error:
        raise InputError(f"{file}: it is not valid TOML in UTF-8: {error}") from error
