"""Cut points for a numeric column, proposed by a decision tree on that column alone."""

import math
from typing import NamedTuple

import numpy as np

from mistwood.arrays import Array, Floats, Indices
from mistwood.kernels.jit import inline, kernel
from mistwood.trees.entropy import NO_GAIN, TIE, xlogx

MAX_CUTS = 15
CLEAR_GAIN = 20.0  # nats; a cut that gains this much may leave few rows on a side


class SortedColumn(NamedTuple):
    """A column's known cells by rising value, one item per row and class."""

    value: Floats  # (n_items,)
    label: Indices  # (n_items,)
    weight: Floats  # (n_items,)


@inline
def _information(totals: Array) -> tuple[float, float, int]:
    """The weight, the weight times the entropy, and the number of classes."""
    weight, information, n_present = 0.0, 0.0, 0
    for total in totals:
        weight, information = weight + total, information - xlogx(total)
        n_present += total > 1e-9
    return weight, information + xlogx(weight), n_present


@inline
def _weigh_sides(column: SortedColumn, start: int, cut: int, stop: int, sides: Array) -> None:
    for label in range(sides.shape[1]):
        sides[0, label] = sides[1, label] = sides[2, label] = 0
    for at in range(start, stop):
        sides[int(at >= cut), column.label[at]] += column.weight[at]
        sides[2, column.label[at]] += column.weight[at]


@inline
def _worth_its_length(column: SortedColumn, start: int, cut: int, stop: int, sides: Array) -> bool:
    """Fayyad and Irani's test: a cut must save more than it takes to describe."""
    _weigh_sides(column, start, cut, stop, sides)
    weight, whole, n_classes = _information(sides[2])
    cost = math.log(max(weight - 1, 1)) + n_classes * (math.log(3) - whole / weight)
    cost += math.log(1 - 2 * math.exp(-n_classes * math.log(3)))
    for side in range(2):
        weight, information, n_classes = _information(sides[side])
        whole, cost = whole - information, cost + n_classes * information / weight
    return whole > cost


@inline
def _best_cut(
    column: SortedColumn, start: int, stop: int, strict: bool, least: float, sides: Array
) -> tuple[int, float]:
    """Where the second side of the best cut begins, and what it gains; 0 if nothing."""
    _weigh_sides(column, start, start, stop, sides)
    weight, whole, _ = _information(sides[1])
    classes, first, best, best_at = xlogx(weight) - whole, 0.0, NO_GAIN * weight, 0
    for at in range(start, stop - 1):
        label, moved = column.label[at], column.weight[at]
        classes -= xlogx(sides[0, label]) + xlogx(sides[1, label])
        sides[0, label], sides[1, label] = sides[0, label] + moved, sides[1, label] - moved
        classes += xlogx(sides[0, label]) + xlogx(sides[1, label])
        first += moved
        if column.value[at] < column.value[at + 1]:
            gain = whole + classes - xlogx(first) - xlogx(weight - first)
            sound = min(first, weight - first) >= least or gain > CLEAR_GAIN
            if sound and gain > best * (1 + TIE):
                best, best_at = gain, at + 1
    if not best_at or (strict and not _worth_its_length(column, start, best_at, stop, sides)):
        return 0, 0.0
    return best_at, best


@kernel
def split_best_first(
    column: SortedColumn, strict: bool, least: float, cuts: Array, leaves: Array, sides: Array
) -> int:
    """Write up to `len(cuts)` cuts, as places in `column`, in the order made. Returns how many.

    Overwrites `leaves` (start, stop, best cut and gain of each) and `sides` (3 × classes).
    """
    leaves[0, 0], leaves[0, 1], changed = 0, len(column.value), 0
    for count in range(len(cuts)):
        for leaf in range(count + 1):
            if leaf == changed or leaf == count:  # noqa: SIM109
                start, stop = int(leaves[leaf, 0]), int(leaves[leaf, 1])
                leaves[leaf, 2], leaves[leaf, 3] = _best_cut(
                    column, start, stop, strict, least, sides
                )
        changed = 0
        for leaf in range(count + 1):
            if leaves[leaf, 3] > leaves[changed, 3] * (1 + TIE):
                changed = leaf
        if not leaves[changed, 3]:
            return count
        cuts[count] = leaves[changed, 2]
        leaves[count + 1, 0], leaves[count + 1, 1] = cuts[count], leaves[changed, 1]
        leaves[changed, 1] = cuts[count]
    return len(cuts)


def propose_cuts(column: SortedColumn, n_classes: int, strict: bool) -> Array:
    """Places in `column`, the most useful first. `strict` keeps only those that pay their way."""
    weight = column.weight.sum()
    most = MAX_CUTS if strict else min(MAX_CUTS, int(weight ** (1 / 3)) + 1)
    least = 0.0 if strict else min(0.1 * weight, 3 * math.sqrt(weight))
    cuts = np.empty(most, np.int64)
    leaves = np.empty((most + 1, 4))
    sides = np.empty((3, n_classes))
    return cuts[: split_best_first(column, strict, least, cuts, leaves, sides)]


def even_cuts(column: SortedColumn, n_sets: int) -> Array:
    """The places, between different values, that come closest to equal weights."""
    steps = np.flatnonzero(column.value[1:] > column.value[:-1])
    if not len(steps):
        return steps
    passed = np.cumsum(column.weight)
    wanted = passed[-1] * np.arange(1, n_sets) / n_sets
    return np.unique(steps[np.abs(passed[steps] - wanted[:, None]).argmin(axis=1)]) + 1


def cut_values(column: SortedColumn, places: Array) -> Array:
    """Halfway between the values on either side. A value equal to a cut lies below it."""
    low, high = column.value[places - 1], column.value[places]
    middle = low / 2 + high / 2
    return np.where((low <= middle) & (middle < high), middle, low)
