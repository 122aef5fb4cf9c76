"""Where the table is in a CSV or TSV file: its separator, its header and its rows."""

import re
from collections import Counter
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from mistwood.errors import InputError
from mistwood.files.tables.delimited.heading import (
    first_row_position,
    header_position,
    is_data,
    is_second_header,
)
from mistwood.files.tables.delimited.records import TextRecord, records
from mistwood.files.tables.table_file import LineError, ReadOptions

# In order of preference: commas also turn up inside names and numbers.
_SEPARATORS = "\t;,|"
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}
_SEPARATOR_HINT = re.compile(rb'"?sep=([ -~\t])"?[,;\t]*\n')
_SAMPLED_RECORDS = 100
_MAX_SECOND_HEADERS = 3


class Layout(NamedTuple):
    separator: str
    header: TextRecord  # if the file has none, made-up names on the line of the first row
    last_heading_line: int
    sample: list[TextRecord]  # the first rows of data
    has_header: bool
    notices: list[str]  # what was guessed or left out


def find_layout(text: bytes, options: ReadOptions) -> Layout:
    """Work out the layout from the top of the file. What `options` state is not questioned."""
    separator, line = options.separator, options.header_line
    skip = min(line - 1, len(text)) if line else 0
    if hint := _SEPARATOR_HINT.match(text):
        separator, skip = separator or hint[1].decode(), max(skip, 1)
    if separator is None:
        separator = max(_SEPARATORS, key=lambda each: _regularity(_sample(text, each, skip)))
    separator = _checked(separator)
    sample = _sample(text, separator, skip) or list(islice(records(text, separator, skip), 1))
    if line and (not sample or sample[0].line != line):
        raise LineError(line, "there is no header here; --header counts every line, from 1")
    if not sample:
        raise InputError("it is empty")
    if line == 0:
        return _without_header(separator, sample, [])
    start = 0 if line else header_position(sample)
    header, *rows = sample[start:]
    is_row = False if line else is_data(header, rows, has_titles=start > 0)
    if is_row is None:
        advice = f"use --header none if it is, or --header {header.line} if it names the columns"
        raise LineError(header.line, f"this looks like a row of data; {advice}")
    if is_row:
        notice = (
            f"line {header.line} is data, so there is no header and the columns are called x0, x1 "
            f"and so on; --header {header.line} makes it the header"
        )
        return _without_header(separator, sample, [notice])
    above = f"the header is on line {header.line}; the text above it is left out"
    return _with_header(separator, header, rows, [above] if start else [])


def _with_header(
    separator: str, header: TextRecord, rows: list[TextRecord], notices: list[str]
) -> Layout:
    last = header
    for _ in range(_MAX_SECOND_HEADERS):
        if not rows or not is_second_header(rows[0], rows[1:], header):
            break
        last, *rows = rows
        notices = [*notices, f"line {last.line} holds units or a second header, and is left out"]
    return Layout(separator, header, last.last_line, rows, True, notices)


def _without_header(separator: str, sample: list[TextRecord], notices: list[str]) -> Layout:
    start = first_row_position(sample)
    rows, (line, _, cells) = sample[start:], sample[start]
    if start:
        notices = [*notices, f"the table starts on line {line}; the text above it is left out"]
    # Columns that only trailing separators make get no name, so they go if they stay empty.
    used = max(at for row in rows for at, cell in enumerate(row.cells) if cell.strip())
    names = [f"x{at}" if at <= used else "" for at in range(len(cells))]
    return Layout(separator, TextRecord(line, line, names), line - 1, rows, False, notices)


def _checked(separator: str) -> str:
    separator = _SEPARATOR_NAMES.get(separator, separator)
    if len(separator.encode()) != 1 or separator in '"\r\n':
        raise InputError(f"the separator must be one character, tab or space, not {separator!r}")
    return separator


def _sample(text: bytes, separator: str, skip: int) -> list[TextRecord]:
    """The first records, as far as they can be read with this separator."""
    sample: list[TextRecord] = []
    with suppress(LineError):
        sample.extend(islice(records(text, separator, skip), _SAMPLED_RECORDS))
    return sample


def _regularity(sample: list[TextRecord]) -> tuple[int, int]:
    """How many records share a width above one; failing that, how many could be read at all."""
    widths = Counter(len(record.cells) for record in sample if len(record.cells) > 1)
    return max(widths.values(), default=0), len(sample)
