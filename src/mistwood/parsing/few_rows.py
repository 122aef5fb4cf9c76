"""A short cut for a few rows, where setting up each column would cost more than its cells."""

import math
from typing import Any, cast

import numpy as np

from mistwood.arrays import Floats
from mistwood.cells.schema import Column, Schema
from mistwood.cells.table import Trapezoids
from mistwood.cells.trapezoids import compact, is_reversed
from mistwood.parsing.notation.grammar import Dialect, Form
from mistwood.parsing.notation.parser import parse_notation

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


def read_common(
    rows: list[Any], schema: Schema, left: list[int], values: Floats
) -> Trapezoids | None:
    """Fill `values` for the inputs `left`, if all their cells are in notation with no unit."""
    if not left:
        return Trapezoids()
    columns = [schema.inputs[at] for at in left]
    if any(
        not c.is_plain or c.sets or c.words or c.decimal == "," or c.error_is == "bound"
        for c in columns
    ):
        return None
    cells = [row[schema.positions[column.name]] for column in columns for row in rows]
    notation = parse_notation(["" if cell is None else str(cell) for cell in cells], Dialect())
    is_common = all(
        (form == Form.MISSING or form >= Form.NUMBER) and not any(rest)
        for form, _, *rest in notation.spellings
    )
    if not is_common or not notation.form.all() or is_reversed(notation.corners).any():
        return None
    read = compact(
        np.empty(len(cells)), np.arange(len(cells)), notation.corners, notation.deviation
    )
    values[:, left] = read.values.reshape(len(left), len(rows)).T
    which, row = np.divmod(read.trapezoids.row, len(rows))
    return read.trapezoids._replace(row=row, column=np.array(left, np.int64)[which])


def _obvious(cell: object, column: Column) -> float | None:
    if cell is None:
        return math.nan if column.levels or column.is_plain else None
    if column.levels:
        return column.level_index.get(cell) if type(cell) is str else None
    is_number = type(cell) is float or (type(cell) is int and abs(cell) < 2**53)
    return cast(float, cell) if is_number and column.is_plain else None
