"""A 64-bit hash of each labelled row, the same in every process and as a schema grows.

Model files hold digests of these hashes, so a change here makes saved models forget their batches.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from mistwood.arrays import Array, Bools, Hashes, Indices
from mistwood.cells.labels import Labels
from mistwood.cells.schema import Schema
from mistwood.cells.table import Cells
from mistwood.kernels.jit import inline, kernel
from mistwood.parsing.columns.numbers import outer_limits
from mistwood.parsing.group_keys import hash_text

_CELLS_AT_ONCE = 65_536
_HALF = np.uint64(32)
_STIR = np.uint64(0xD6E8FEB86659FD93)
_SHARE_STEPS = 2**30  # shares are rounded, since their last bits depend on the order of a sum


class _Keys(NamedTuple):
    """The hashes of a schema's names."""

    columns: Hashes  # (n_columns,)
    categorical: Bools  # (n_columns,)
    first_level: Indices  # (n_columns,): places in `levels`
    levels: Hashes  # (n_levels + 1,)


def hash_rows(schema: Schema, cells: Cells, labels: Labels) -> Array:
    """The sum of a hash for each cell and for the label."""
    keys = _keys(tuple([c.levels if c.kind == "categorical" else () for c in schema.inputs]))
    cells = _pin_outer_limits(cells, schema) if len(cells.trapezoids.row) else cells
    return _hash_labels(labels) + _hash_cells(cells, keys)


def hash_cells(cells: Cells) -> Array:
    """Of rows under one schema, in which a level goes by its number."""
    return _hash_cells(cells, _keys(((),) * cells.values.shape[1]))


def _hash_cells(cells: Cells, keys: _Keys) -> Array:
    hashes = np.zeros(len(cells), np.uint64)
    for start in range(0, len(cells), step := _CELLS_AT_ONCE // len(keys.columns) + 1):
        values = np.add(cells.values[start : start + step], 0.0, order="C")  # -0.0 becomes 0.0
        _add_values(values, values.view(np.uint64), keys, hashes[start : start + step])
    if len(cells.trapezoids.row):
        np.add.at(hashes, cells.trapezoids.row, _hash_trapezoids(cells, keys))
    if len(cells.mixtures.row):
        row, column, level, share = cells.mixtures
        named = keys.categorical.any()
        names = keys.levels[keys.first_level[column] + level] if named else _mix(level.astype("u8"))
        np.add.at(hashes, row, _with_shares(names ^ keys.columns[column], share))
    return hashes


@lru_cache(maxsize=8)
def _keys(levels: tuple[tuple[str, ...], ...]) -> _Keys:
    sizes = np.array([len(names) for names in levels])
    columns = np.array([hash_text(f"column {at}") for at in range(len(levels))], np.uint64)
    names = np.array([hash_text(name) for names in levels for name in names] + [0], np.uint64)
    return _Keys(columns, sizes > 0, np.cumsum(sizes) - sizes, names)


@lru_cache(maxsize=8)
def _class_keys(classes: tuple[Any, ...]) -> Array:
    """1, 1.0 and True are one class, whichever type the list of classes has come to have."""
    names = (int(label) if isinstance(label, float | bool) else label for label in classes)
    return np.array([hash_text(f"class {name}") for name in names], np.uint64)


def _hash_labels(labels: Labels) -> Array:
    keys = _class_keys(tuple(labels.classes.tolist()))
    hashes: Array = keys[labels.codes]
    if len(labels.row) > len(labels):
        in_set = np.bincount(labels.row)[labels.row] > 1
        members = _with_shares(keys[labels.code[in_set]], labels.share[in_set])
        np.add.at(hashes, labels.row[in_set], members)
    return hashes


@kernel
def _add_values(values: Array, bits: Array, keys: _Keys, hashes: Array) -> None:
    """A blank adds nothing, so it hashes alike whatever kind its column turns out to be."""
    for row in range(len(values)):
        total = hashes[row]
        for column in range(values.shape[1]):
            value, word = values[row, column], bits[row, column]
            if value == value:
                if keys.categorical[column]:
                    word = keys.levels[keys.first_level[column] + int(value)]
                total += _mix_word(word ^ keys.columns[column])
        hashes[row] = total


def _pin_outer_limits(cells: Cells, schema: Schema) -> Cells:
    """`ND` and `TNTC` move with the range of their column, so they are hashed at infinity."""
    trapezoids = cells.trapezoids
    low, high = np.array([outer_limits(column) for column in schema.inputs])[trapezoids.column].T
    values, corners = cells.values.copy(), trapezoids.corners.copy()
    for end, limits, pinned in ((0, low, -np.inf), (3, high, np.inf)):
        moving = (corners[:, end] == pinned) & (corners[:, 3 - end] == limits)
        values[trapezoids.row[moving], trapezoids.column[moving]] = corners[moving] = pinned
    return Cells(values, trapezoids._replace(corners=corners), cells.mixtures)


def _hash_trapezoids(cells: Cells, keys: _Keys) -> Array:
    hashes: Array = keys.columns[cells.trapezoids.column]
    for numbers in (*cells.trapezoids.corners.T, cells.trapezoids.deviation):
        hashes = _mix(hashes ^ _bits(numbers))
    return hashes


def _with_shares(names: Array, shares: Array) -> Array:
    return _mix(names + np.rint(shares * _SHARE_STEPS).astype(np.uint64))


def _bits(numbers: Array) -> Array:
    """A copy as integers. Adding 0 turns -0.0 into 0.0."""
    return (numbers + 0.0).view(np.uint64)


def _mix(words: Array) -> Array:
    """Spread every bit over the whole word."""
    for _ in range(2):
        words = (words ^ (words >> _HALF)) * _STIR
    return words ^ (words >> _HALF)


_mix_word = inline(_mix)
