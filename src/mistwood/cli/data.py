"""Reading a command's DATA."""

from collections.abc import Iterator, Mapping
from typing import Any

from mistwood.cli.options import DecimalMark, Reading
from mistwood.files.tables.labelled import reading_declarations
from mistwood.files.tables.read import read_pieces, read_table
from mistwood.files.tables.table_file import TableFile

_MARKS = {DecimalMark.point: ".", DecimalMark.comma: ",", None: None}


def read_data(data: str, reading: Reading, columns: Mapping[str, Any] | None = None) -> TableFile:
    return read_table(data, columns=columns, **_keywords(reading), details=True)


def read_data_in_pieces(
    data: str, reading: Reading, columns: Mapping[str, Any] | None = None
) -> Iterator[TableFile]:
    """Without holding all of a large file."""
    return read_pieces(data, columns=columns, **_keywords(reading))


def _keywords(reading: Reading) -> dict[str, Any]:
    return reading._asdict() | {"decimal": _MARKS[reading.decimal]}


def read_for_model(data: str, reading: Reading, model: Any, target: str | None = None) -> TableFile:
    return read_data(
        data, reading, reading_declarations(model.schema_, target or model.target_name_)
    )
