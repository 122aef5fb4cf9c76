"""Telling a row of units under the header from a row of data."""

import re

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
