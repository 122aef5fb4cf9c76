"""Checks on an output path, made before any slow work."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from mistwood.errors import InputError


def check_output(output: Path, *inputs: str | Path | None) -> None:
    """Refuse a path that cannot be written, or that is one of the command's own inputs."""
    if output.is_dir():
        raise InputError(f"{output} is a folder; -o takes the name of a file")
    if not output.parent.is_dir():
        raise InputError(f"{output}: there is no folder {output.parent}")
    if output.is_file() and any(_is_same(output, source) for source in inputs if source):
        raise InputError(f"{output} is an input of this command; choose another name for -o")


def _is_same(output: Path, source: str | Path) -> bool:
    with suppress(OSError):
        status = os.fstat(sys.stdin.fileno()) if source == "-" else Path(source).stat()
        return os.path.samestat(output.stat(), status)
    return False
