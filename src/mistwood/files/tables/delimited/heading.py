"""What each of the first records is: a note, the header, a second header or a row of data."""

import re
from collections.abc import Iterator
from itertools import pairwise

from mistwood.files.tables.delimited.likeness import (
    has_like,
    holds_values,
    is_number,
    is_plain_number,
    is_stand_in,
    is_value,
)
from mistwood.files.tables.delimited.records import TextRecord, column_cells, usual_fill
from mistwood.parsing.notation.grammar import Dialect
from mistwood.parsing.notation.parser import parse_notation

_ENOUGH_ROWS = 5  # to know what a column's cells are like
_UNIT = re.compile(
    r"[(\[].*[)\]]|.*[/%‰°µμ²³$€£].*|[kcdmn]?[gmlsv]|pp[mbt]|[hkm]?pa|k?hz|mmhg"
    r"|ntu|psu|bpm|m?mol|m?bar|k?cal|deg\w*|ft|lbs?|sec|min|h|hours?|days?|y(?:ea)?rs?|units?",
    re.IGNORECASE,
)
_NUMBERED_UNIT = re.compile(r"\W*(?:1/[^\W\d]|10[\^³⁶⁹]).*")
_TYPE = re.compile(
    r"<?(?:(?:u?int|float|[iuf](?=8|16|32|64))\d*|integer|bigint|long|double|dbl|real|decimal"
    r"|num(?:eric|erical|ber)?|continuous|discrete|nominal|ordinal|categor(?:y|ical)|factor|fct"
    r"|str(?:ing)?|text|chr|(?:var)?char(?:acter)?|object|bool(?:ean)?|logical|lgl"
    r"|date|time|datetime\d*|timestamp)(?:\([\d, ]+\))?>?",
    re.IGNORECASE,
)
_TYPE_CODE = re.compile(r"\d+[sdn]")  # a width and a type, as in the USGS's RDB files
_SURVEY_WORDS = ("response", "open-ended response")


def _with_columns(record: TextRecord, below: list[TextRecord]) -> Iterator[tuple[str, list[str]]]:
    """Each filled cell, with those under it."""
    for position, cell in enumerate(map(str.strip, record.cells)):
        if cell:
            yield cell, column_cells(below, position)


def first_full_record(sample: list[TextRecord]) -> int:
    """The position of the first that is no title. A title fills at most half the table's width."""
    width = usual_fill(sample)
    for position, record in enumerate(sample):
        filled = len(record.filled)
        over_row_names = not record.cells[0].strip() and filled == width - 1
        comment = record.cells[0].startswith("#") and len(record.cells) < width
        if (filled > width / 2 or over_row_names) and not comment:
            return position
    return 0


def header_position(sample: list[TextRecord]) -> int:
    """The first full record, unless a fuller row of names follows it before any data."""
    best = first_full_record(sample)
    for position in range(best + 1, len(sample) - 1):
        record, below, names = sample[position], sample[position + 1 :], sample[best].filled
        is_full = len(record.filled) >= usual_fill(below)
        if is_full and any(
            is_value(c) or has_like(col, c) for c, col in _with_columns(record, below)
        ):
            break
        is_better = len(set(record.filled)) > len(set(names)) or len(names) > len(record.cells)
        if is_full and is_better and _could_be_names(record, below, sample[best]):
            best = position
        elif _has_data(record, below):
            break
    return best


def _could_be_names(record: TextRecord, below: list[TextRecord], rival: TextRecord) -> bool:
    if not rival.cells[0].strip() and len(rival.filled) == len(record.filled) - 1:
        return False  # The rival stands over row names.
    over_values = [cell for cell, column in _with_columns(record, below) if holds_values(column)]
    is_known = [is_stand_in(c) or _UNIT.fullmatch(c) or _TYPE.fullmatch(c) for c in over_values]
    return not all(is_known)


def _has_data(record: TextRecord, below: list[TextRecord]) -> bool:
    """Whether a record is as wide as those below, and opens with a cell like theirs."""
    cell, column = next(_with_columns(record, below))
    return len(record.cells) == len(below[0].cells) and has_like(column, cell)


def first_row_position(sample: list[TextRecord]) -> int:
    """Where a table with no header starts. Its first rows may be sparse."""
    position = first_full_record(sample)
    while position and _has_data(sample[position - 1], sample[position:]):
        position -= 1
    return position


def is_data(record: TextRecord, below: list[TextRecord], has_titles: bool) -> bool | None:
    """Whether what stands in the header's place is a row of data. None if that is in doubt."""
    below = [row for row in below if row.cells != record.cells]  # Joined files repeat the header.
    numbers, n_levels, n_new = list[str](), 0, 0
    for cell, column in _with_columns(record, below):
        if is_plain_number(cell):
            numbers.append(cell)
        elif has_like(column, cell):
            n_levels += cell in column
        elif not holds_values(column):
            n_new += 1
        elif not is_stand_in(cell) and not is_value(cell):
            return False
        else:
            n_new += 1
    has_enough = len(below) >= _ENOUGH_ROWS
    if not numbers:
        return has_enough and n_levels >= 3 and n_levels > 2 * n_new
    values = parse_notation(numbers, Dialect()).corners[:, 0].tolist()
    rising, falling = (all(a < b for a, b in pairwise(v)) for v in (values, values[::-1]))
    # Years, doses and wavelengths are common names for columns, and they come in order.
    are_measurements = not rising and not falling and any(value % 1 for value in values)
    if has_enough and (are_measurements or (n_levels and (n_levels >= n_new or not rising))):
        return True
    is_series = rising and len(numbers) == len(record.cells) and not has_titles
    return False if n_new or is_series else None


def is_second_header(record: TextRecord, below: list[TextRecord], header: TextRecord) -> bool:
    """Whether a record has nothing that a row of data would have, and some sign of a heading."""
    if record.filled == header.filled:
        return any(holds_values(c) and not is_value(n) for n, c in _with_columns(record, below))
    if len(record.cells) > 1 and not "".join(record.cells).strip("-– "):  # A dash is no unit.
        return any(is_value(cell) for row in below for cell in row.filled)
    are_codes = len(record.filled) > 1 and all(map(_TYPE_CODE.fullmatch, record.filled))
    cells = []
    for cell, column in _with_columns(record, below):
        if cell.strip("-–"):
            is_amount = is_value(cell) and not are_codes and not _NUMBERED_UNIT.fullmatch(cell)
            if is_amount or has_like(column, cell):
                return False
            cells.append((cell, column))
    if not cells or not below:
        return False
    words = [cell for cell, _ in cells]
    if are_codes or (len(words) > 1 and all(map(_TYPE.fullmatch, words))):
        return True
    if len(record.cells) > 1 and any(word.lower() in _SURVEY_WORDS for word in words):
        return sum(word.lower() in _SURVEY_WORDS for word in words) > 1 or len(words) == 1
    over_values = [cell for cell, column in cells if holds_values(column) and not is_stand_in(cell)]
    if any(_UNIT.fullmatch(cell) or _TYPE.fullmatch(cell) for cell in over_values):
        return True
    return _describes(cells)


def _describes(cells: list[tuple[str, list[str]]]) -> bool:
    """Whether several different words each stand where only numbers or a few levels belong."""
    if any(is_stand_in(cell) for cell, _ in cells):
        return False
    # The next row is passed over, as it may be a third heading.
    known = [(cell, column[1:]) for cell, column in cells if len(column) >= _ENOUGH_ROWS]
    over_numbers = {cell for cell, column in known if all(map(is_number, column))}
    over_levels = {cell for cell, column in known if 2 * len(set(column)) <= len(column)}
    return len(over_numbers) >= 2 and len(over_numbers | over_levels) >= 3
