"""From a `--columns` file and the column flags to the estimators' `columns=`."""

import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mistwood.errors import InputError


def gather_declarations(
    file: Path | None,
    ignore: Sequence[str] | None,
    categorical: Sequence[str] | None,
    numeric: Sequence[str] | None,
    group: str | None,
) -> dict[str, Any]:
    """One declaration per column. A flag replaces what the file says about its column."""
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
    return (_read_toml(file) if file else {}) | flagged


def _read_toml(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeError) as error:
        raise InputError(f"{file}: it is not valid TOML in UTF-8: {error}") from error
