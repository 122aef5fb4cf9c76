"""A command's output file: checked before any slow work, and written in one step."""

import io
import os
import sys
import zipfile
from collections.abc import Iterable
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from mistwood.errors import InputError, printable_lines
from mistwood.files.atomic import replacing

if TYPE_CHECKING:
    import polars as pl

_OTHER_FORMATS = (".arff", ".gz", ".json", ".ods", ".parquet", ".tsv", ".xls", ".xlsx", ".zip")


def check_output(output: Path, *inputs: str | Path | None) -> None:
    """Refuse a path that cannot be written, or that is one of the command's own inputs."""
    if output.is_dir():
        raise InputError(f"{output} is a folder; -o takes the name of a file")
    if not output.parent.is_dir():
        raise InputError(f"{output}: there is no folder {output.parent}")
    if output.is_file() and any(_is_same(output, source) for source in inputs if source):
        raise InputError(f"{output} is an input of this command; choose another name for -o")


def check_result_output(output: Path, *inputs: str | Path | None) -> None:
    """For anything but a model. One that keeps its rows may be their only copy."""
    check_output(output, *inputs)
    if output.is_file() and zipfile.is_zipfile(output):
        raise InputError(f"{output} is a saved model or a workbook; choose another name")


def checked_csv_output(output: Path | None, *inputs: str | Path | None) -> Path | None:
    """The checked path, or None for standard output, which may be typed as `-`."""
    if output is None or output == Path("-"):
        return None
    check_result_output(output, *inputs)
    if output.suffix.lower() in _OTHER_FORMATS:
        raise InputError(f"-o writes CSV, so name the file {output.with_suffix('.csv').name}")
    return output


def write_table(frame: "pl.DataFrame", output: Path | None) -> None:
    """Write CSV to `output`, or to standard output."""
    write_pieces([frame], output)


def write_pieces(frames: "Iterable[pl.DataFrame]", output: Path | None) -> None:
    """Write frames that have the same columns as one CSV table, each as it comes.

    A terminal is shown control characters as text. A file or a pipe gets them as they are.
    """
    from mistwood.files.tables.delimited.writer import write_csv

    with replacing(output) if output else nullcontext(sys.stdout.buffer) as file:
        for position, frame in enumerate(frames):
            if file.isatty():
                write_csv(frame, shown := io.BytesIO(), header=not position)
                file.write(printable_lines(shown.getvalue().decode()).encode())
            else:
                write_csv(frame, file, header=not position)
        file.flush()


def _is_same(output: Path, source: str | Path) -> bool:
    with suppress(OSError):
        status = os.fstat(sys.stdin.fileno()) if source == "-" else Path(source).stat()
        return os.path.samestat(output.stat(), status)
    return False
