"""A CSV or TSV text, record by record."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from mistwood.files.tables.table_file import LineError


class TextRecord(NamedTuple):
    """The cells between two line ends. A quoted cell can make it span lines."""

    line: int
    last_line: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        """The cells that have something in them, trimmed."""
        return list(filter(None, map(str.strip, self.cells)))


def records(text: bytes, separator: str, skip: int = 0) -> Iterator[TextRecord]:
    """Yield the records that have something in them, below the first `skip` lines."""
    lines = islice(io.TextIOWrapper(io.BytesIO(text), encoding="utf-8", newline="\n"), skip, None)
    padding = re.compile(rf'(?<!")" +(?={re.escape(separator)}|$)')
    unpadded = (padding.sub('"', line) if '" ' in line else line for line in lines)
    reader = csv.reader(unpadded, delimiter=separator, skipinitialspace=True, strict=True)
    line = skip + 1
    try:
        for cells in reader:
            if "".join(cells).strip():
                yield TextRecord(line, skip + reader.line_num, cells)
            line = skip + reader.line_num + 1
    except csv.Error as error:
        raise LineError(line, f"a quoted cell is not closed properly ({error})") from error


def usual_fill(rows: list[TextRecord]) -> int:
    """How many cells a row of the table fills, even if most of `rows` are notes."""
    return sorted(len(row.filled) for row in rows)[len(rows) * 3 // 4]


def column_cells(rows: list[TextRecord], position: int) -> list[str]:
    """The filled cells of one column, trimmed."""
    cells = (row.cells[position].strip() for row in rows if position < len(row.cells))
    return list(filter(None, cells))
