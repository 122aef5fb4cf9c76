"""How a two-way test shares rows between its children. Growing and predicting both use it."""

from typing import NamedTuple

import numpy as np

from mistwood.trees.jit import Array, Number, Record, f32, index, inline
from mistwood.trees.lanes import (
    PACK,
    STEPS,
    Lanes,
    bit_at,
    count_bits,
    fill,
    gather,
    load,
    maximum,
    minimum,
    positive,
    sqrt,
    store,
    to_front,
    total,
    where,
)
from mistwood.trees.layout import MISSING, RAMP, Blends, Features

UNLISTED = -1
# A ramp of this half-width is close to the standard normal's distribution function.
NORMAL_HALF_WIDTH = 1.6


class Entries(NamedTuple):
    """Rows, or parts of rows, that are in a node.

    They are read a pack at a time, past the node's end, so `row` must hold valid rows throughout.
    """

    row: Array
    weight: Array


def make_entries(size: int) -> Entries:
    return Entries(np.zeros(size, np.uint32), np.zeros(size, np.float32))


class Column(NamedTuple):
    """Where a feature lies in the flat arrays of Features: row r is at `first + r * stride`."""

    first: int
    stride: int
    vague: bool


class Child(NamedTuple):
    stop: int  # where its next entry is written
    weight: float  # that the last call gave it


@inline
def put(entries: Entries, at: int, row: int, weight: float) -> None:
    entries.row[index(at)], entries.weight[index(at)] = row, weight


@inline
def pack_weights(entries: Entries, at: int, stop: int) -> Lanes:
    """The weights of a pack of entries, and 0 past `stop`."""
    return where(fill(stop - at) > load(STEPS, 0), load(entries.weight, at), 0)


@inline
def list_branches(test: Record, branches: Array, child_of: Array) -> None:
    """Write a test's branches to `child_of[level + 1]`, which is all UNLISTED between tests."""
    for at in range(test.first_branch, test.stop_branch):
        child_of[index(branches[index(at)].level + 1)] = branches[index(at)].child


@inline
def forget_branches(test: Record, branches: Array, child_of: Array) -> None:
    for at in range(test.first_branch, test.stop_branch):
        child_of[index(branches[index(at)].level + 1)] = UNLISTED


@inline
def ramp_shares(offset: Lanes, slope: Lanes) -> Lanes:
    """A crisp cut makes an offset of 0 into NaN, of which `maximum` gives its second argument."""
    return minimum(maximum(0.5 + offset * slope, 0), 1)


@inline
def vague_shares(test: Record, centre: Lanes, spread: Lanes) -> Lanes:
    """The shares of imprecise cells, given also that their rows have reached this node.

    The node's rows replace the column's as the prior, so the less a cell says, the closer it comes
    to the share of a missing one.
    """
    doubt = spread * spread
    lean = (test.share - f32(0.5)) * f32(2 * NORMAL_HALF_WIDTH) / test.scale
    narrowing = 1 / (1 - doubt + doubt / (test.scale * test.scale))
    offset = (centre - (1 - doubt) * test.cut + doubt * lean) * narrowing
    reach = sqrt(test.half_width * test.half_width + NORMAL_HALF_WIDTH**2 * doubt * narrowing)
    shares = ramp_shares(offset, 0.5 / where(spread, reach, test.half_width))
    return where(spread == 1, test.share, shares)


@inline
def _level_share(test: Record, level: int, child_of: Array) -> Number:
    child = child_of[index(level + 1)]
    return test.share if child == UNLISTED else f32(child)


@inline
def _mixture_share(test: Record, mixture: int, child_of: Array, blends: Blends) -> Number:
    share = f32(0)
    for at in range(blends.start[mixture], blends.start[mixture + 1]):
        share += blends.share[at] * _level_share(test, blends.level[at], child_of)
    return f32(1) if share > f32(0.999999) else share


@inline
def find_shares(
    test: Record,
    branches: Array,
    features: Features,
    column: Column,
    rows: Array,
    start: int,
    stop: int,
    child_of: Array,
    shares: Array,
) -> None:
    """Write to `shares` how much of each of `rows[start:stop]` belongs to the second child."""
    if test.kind != RAMP and test.cut and not len(features.blends.level):
        listed, second = int(test.cut), int(test.half_width)
        for at in range(start, stop, PACK):
            level = minimum(gather(features.centre, column.first, column.stride, rows, at), 30)
            store(
                shares, at - start, where(bit_at(listed, level), bit_at(second, level), test.share)
            )
        return
    if test.kind != RAMP:
        list_branches(test, branches, child_of)
        for at in range(start, stop):
            level = int(features.centre.flat[index(column.first + rows[index(at)] * column.stride)])
            if level >= MISSING:
                shares[index(at - start)] = _level_share(test, level, child_of)
            else:
                shares[at - start] = _mixture_share(test, -2 - level, child_of, features.blends)
        forget_branches(test, branches, child_of)
        return
    slope = 0.5 / fill(test.half_width)
    for at in range(start, stop, PACK):
        centre = gather(features.centre, column.first, column.stride, rows, at)
        if column.vague:
            spread = gather(features.spread, column.first, column.stride, rows, at)
            store(shares, at - start, vague_shares(test, centre, spread))
        else:
            store(shares, at - start, ramp_shares(centre - test.cut, slope))


@inline
def _append(entries: Entries, at: int, rows: Lanes, weights: Lanes) -> Number:
    chosen = positive(weights)
    store(entries.row, at, to_front(rows, chosen))
    store(entries.weight, at, to_front(weights, chosen))
    return at + count_bits(chosen)


@inline
def divide(
    entries: Entries,
    start: int,
    stop: int,
    shares: Array,
    first_share: int,
    floor: float,
    draws: Lanes,
    first: int,
    second: int,
) -> tuple[Child, Child]:
    """Share the entries `start:stop` between two children, written from `first` and `second`.

    A row is never cut into a part lighter than `floor`, which bounds the cost of soft tests. It
    goes whole to the second child instead, if its share there is above its lane of `draws`.

    The first child may begin at `start` or before it, and so overwrite its parent. The second
    must begin at least a pack past `stop`, and spoils a pack past its own end.
    """
    next_rows, next_weights = load(entries.row, stop), load(entries.weight, stop)
    first_weight = second_weight = fill(0)
    for at in range(start, stop, PACK):
        rows, weight = load(entries.row, at), pack_weights(entries, at, stop)
        share = load(shares, first_share + at - start)
        part = weight * share
        whole = where(share > draws, weight, 0)
        part = where(minimum(part, weight - part) > floor, part, whole)
        first = _append(entries, first, rows, weight - part)
        second = _append(entries, second, rows, part)
        first_weight, second_weight = first_weight + (weight - part), second_weight + part
    store(entries.row, stop, next_rows)
    store(entries.weight, stop, next_weights)
    return Child(first, total(first_weight)), Child(second, total(second_weight))
