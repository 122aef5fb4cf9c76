"""A short cut for a few rows, where setting up each column would cost more than its cells."""

import math
from typing import Any

import numpy as np

from mistwood.arrays import Floats
from mistwood.cells.schema import Column, Schema
from mistwood.cells.table import Trapezoids
from mistwood.cells.trapezoids import compact, is_reversed
from mistwood.parsing.notation.fast_path import Mark, Tokens, split_one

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
    """Fill `values` for the inputs `left`, if all their cells are obvious or commonly spelt."""
    parts = []
    for at in left:
        column = schema.inputs[at]
        if not column.is_plain or column.sets or column.decimal == ",":
            return None
        for row in rows:
            part = _split(row[schema.positions[column.name]], column)
            if part is None or (part[0] == Mark.ERROR and column.error_is == "bound"):
                return None
            parts.append(part)
    mark, first, second = np.array(parts).T
    corners, deviation, valid = Tokens(mark.astype(np.int8), first, second).meaning()
    if not (valid | np.isnan(first)).all() or is_reversed(corners).any():
        return None
    cells = compact(np.empty(len(parts)), np.arange(len(parts)), corners, deviation)
    values[:, left] = cells.values.reshape(len(left), len(rows)).T
    which, row = np.divmod(cells.trapezoids.row, len(rows))
    return cells.trapezoids._replace(row=row, column=np.array(left, np.int64)[which])


def _split(cell: object, column: Column) -> tuple[Mark, float, float] | None:
    if type(cell) is str:
        return split_one(cell)
    number = _obvious(cell, column)
    return None if number is None else (Mark.NONE, number, math.nan)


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
