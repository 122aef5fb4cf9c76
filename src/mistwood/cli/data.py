"""Reading a command's DATA."""

from collections.abc import Iterator
from typing import Any

from mistwood.cli.options import DecimalMark, Reading
from mistwood.files.tables.read import read_pieces, read_table
from mistwood.files.tables.table_file import TableFile

_MARKS = {DecimalMark.point: ".", DecimalMark.comma: ",", None: None}


def read_data(data: str, reading: Reading) -> TableFile:
    return read_table(data, **_keywords(reading), details=True)


def read_data_in_pieces(data: str, reading: Reading) -> Iterator[TableFile]:
    """Without holding all of a large file."""
    return read_pieces(data, **_keywords(reading))


def _keywords(reading: Reading) -> dict[str, Any]:
    return reading._asdict() | {"decimal": _MARKS[reading.decimal]}
