"""Where the table is in a CSV or TSV file: its separator, its header and its rows."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from mistwood.errors import InputError
from mistwood.files.tables.table_file import LineError

# In order of preference: commas also turn up inside names and numbers.
_SEPARATORS = "\t;,|"
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}
_SEPARATOR_HINT = re.compile(rb'"?sep=([ -~\t])"?[,;\t]*\n')
_SAMPLED_RECORDS = 100


class TextRecord(NamedTuple):
    """The cells between two line ends. A quoted cell can make it span lines."""

    line: int
    last_line: int
    cells: list[str]


class Layout(NamedTuple):
    separator: str
    header: TextRecord
    titles: list[TextRecord]
    sample: list[TextRecord]  # the first rows below the header
    units: TextRecord | None

    @property
    def last_heading_line(self) -> int:
        return (self.units or self.header).last_line


def records(text: bytes, separator: str) -> Iterator[TextRecord]:
    """Yield the records that have something in them."""
    lines = io.TextIOWrapper(io.BytesIO(text), encoding="utf-8", newline="\n")
    padding = re.compile(rf'(?<!")" +(?={re.escape(separator)}|$)')
    unpadded = (padding.sub('"', line) if '" ' in line else line for line in lines)
    reader = csv.reader(unpadded, delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            if "".join(cells).strip():
                yield TextRecord(line, reader.line_num, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise LineError(line, f"a quoted cell is not closed properly ({error})") from error


def find_layout(text: bytes, separator: str | None) -> Layout:
    """Work out the layout from the top of the file. `separator`, if given, is not questioned."""
    if hint := _SEPARATOR_HINT.match(text):
        separator, text = separator or hint[1].decode(), text[hint.end() - 1 :]
    if separator is None:
        separator = max(_SEPARATORS, key=lambda each: _regularity(_sample(text, each)))
    separator = _checked(separator)
    sample = _sample(text, separator) or list(islice(records(text, separator), 1))
    if not sample:
        raise InputError("it is empty")
    start = _header_position(sample)
    rows = sample[start + 1 :]
    has_units = rows and is_units_row(rows[0].cells, [row.cells for row in rows[1:]])
    units = rows.pop(0) if has_units else None
    return Layout(separator, sample[start], sample[:start], rows, units)


def _checked(separator: str) -> str:
    separator = _SEPARATOR_NAMES.get(separator, separator)
    if len(separator.encode()) != 1 or separator in '"\r\n':
        raise InputError(f"the separator must be one character, tab or space, not {separator!r}")
    return separator


def _sample(text: bytes, separator: str) -> list[TextRecord]:
    """The first records, as far as they can be read with this separator."""
    sample: list[TextRecord] = []
    with suppress(LineError):
        sample.extend(islice(records(text, separator), _SAMPLED_RECORDS))
    return sample


def _regularity(sample: list[TextRecord]) -> tuple[int, int]:
    """How many records share a width above one; failing that, how many could be read at all."""
    widths = Counter(len(record.cells) for record in sample if len(record.cells) > 1)
    return max(widths.values(), default=0), len(sample)


def _filled(record: TextRecord) -> int:
    return sum(1 for cell in record.cells if cell.strip())


def _header_position(sample: list[TextRecord]) -> int:
    """The first record that is no title. A title fills at most half the table's width."""
    fills = sorted(_filled(record) for record in sample)
    width = fills[len(fills) * 3 // 4]
    for position, record in enumerate(sample):
        over_row_names = not record.cells[0].strip() and _filled(record) == width - 1
        comment = record.cells[0].startswith("#") and len(record.cells) < width
        if (_filled(record) > width / 2 or over_row_names) and not comment:
            return position
    return 0


_AMOUNT = re.compile(r"\W*(?!1/[^\W\d]|10[\^³⁶⁹])\d")
_UNIT = re.compile(
    r"(?!#?n/a$)(?:[(\[].*[)\]]|.*[/%‰°µμ²³$€£].*|[kcdmn]?[gmlsv]|pp[mbt]|[hkm]?pa|k?hz|mmhg"
    r"|ntu|psu|bpm|m?mol|m?bar|k?cal|deg\w*|ft|lbs?|sec|min|h|hours?|days?|y(?:ea)?rs?|units?)",
    re.IGNORECASE,
)


def is_units_row(first: list[str], below: list[list[str]]) -> bool:
    """Whether `first` has no amount and no level in it, and a unit above a column of numbers."""
    if len(first) > 1 and not "".join(first).strip("-– "):  # A dash stands for no unit.
        return any(_AMOUNT.match(cell) for row in below for cell in row)
    has_unit = False
    for position, cell in enumerate(map(str.strip, first)):
        column = [row[position].strip() for row in below if position < len(row)]
        if _AMOUNT.match(cell) or (cell.strip("-–") and cell in column):
            return False
        has_unit |= bool(_UNIT.fullmatch(cell)) and _holds_amounts(column)
    return has_unit


def _holds_amounts(column: list[str]) -> bool:
    return sum(1 for cell in column if _AMOUNT.match(cell)) > sum(map(bool, column)) / 2
