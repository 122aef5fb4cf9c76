"""A short cut for a few rows, where setting up each column would cost more than its cells."""

import math
from typing import Any

from mistwood.cells.schema import Column, Schema
from mistwood.cells.trapezoids import Floats

FEW_ROWS = 128


def read_obvious(rows: list[Any], schema: Schema, values: Floats) -> list[int]:
    """Fill `values` for the inputs that hold only numbers, blanks and levels spelt as in training.

    Returns the other inputs, which are for the full reader.
    """
    positions, left = schema.positions, []
    for at, column in enumerate(schema.inputs):
        position = positions.get(column.name)
        obvious = position is not None and _obvious(rows[0][position], column) is not None
        found = [_obvious(row[position], column) for row in rows] if obvious else [None]
        if None in found:
            left.append(at)
        else:
            values[:, at] = found
    return left


def _obvious(cell: object, column: Column) -> float | None:
    if column.levels:
        return (
            math.nan
            if cell is None
            else column.level_index.get(cell)
            if type(cell) is str
            else None
        )
    if not column.is_plain:
        return None
    if cell is None:
        return math.nan
    return cell if type(cell) is float or (type(cell) is int and abs(cell) < 2**53) else None
