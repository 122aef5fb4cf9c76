"""How a two-way split shares rows between its children. Growing and predicting both use it."""

from typing import NamedTuple

import numpy as np

from mistwood.arrays import Array, Floats32, Rows32
from mistwood.constants import FOREST
from mistwood.kernels.jit import Number, Record, f32, inline, u64
from mistwood.kernels.simd import (
    ROW_LANES,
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
from mistwood.trees.layout import MISSING, RAMP, Features, MixtureIndex

UNLISTED = -1


class NodeRows(NamedTuple):
    """Rows, or parts of rows, that are in a node.

    They are read a pack at a time, past the node's end, so `row` must hold valid rows throughout.
    """

    row: Rows32  # (capacity,)
    weight: Floats32  # (capacity,)


def make_node_rows(size: int) -> NodeRows:
    return NodeRows(np.zeros(size, np.uint32), np.zeros(size, np.float32))


class FeatureView(NamedTuple):
    """Where a feature lies in the flat arrays of Features: row r is at `first + r * stride`."""

    first: int
    stride: int
    is_imprecise: bool


class ChildRows(NamedTuple):
    stop: int  # where its next entry is written
    weight: float  # that the last call gave it


@inline
def put(entries: NodeRows, at: int, row: int, weight: float) -> None:
    entries.row[u64(at)], entries.weight[u64(at)] = row, weight


@inline
def load_weights(entries: NodeRows, at: int, stop: int) -> Lanes:
    """The weights of a pack of entries, and 0 past `stop`."""
    return where(fill(stop - at) > load(STEPS, 0), load(entries.weight, at), 0)


@inline
def list_branches(split: Record, branches: Array, child_of: Array) -> None:
    """Write a split's branches to `child_of[level + 1]`, which is all UNLISTED between splits."""
    for at in range(split.first_branch, split.stop_branch):
        child_of[u64(branches[u64(at)].level + 1)] = branches[u64(at)].child


@inline
def forget_branches(split: Record, branches: Array, child_of: Array) -> None:
    for at in range(split.first_branch, split.stop_branch):
        child_of[u64(branches[u64(at)].level + 1)] = UNLISTED


@inline
def ramp_shares(offset: Lanes, slope: Lanes) -> Lanes:
    """A crisp cut makes an offset of 0 into NaN, of which `maximum` gives its second argument."""
    return minimum(maximum(0.5 + offset * slope, 0), 1)


@inline
def imprecise_shares(split: Record, centre: Lanes, spread: Lanes) -> Lanes:
    """The shares of imprecise cells, given also that their rows have reached this node.

    The node's rows replace the column's as the prior, so the less a cell says, the closer it comes
    to the share of a missing one.
    """
    variance = spread * spread
    lean = (split.share - f32(0.5)) * f32(2 * FOREST.normal_half_width) / split.scale
    narrowing = 1 / (1 - variance + variance / (split.scale * split.scale))
    offset = (centre - (1 - variance) * split.cut + variance * lean) * narrowing
    blur = FOREST.normal_half_width**2 * variance * narrowing
    reach = sqrt(split.half_width * split.half_width + blur)
    shares = ramp_shares(offset, 0.5 / where(spread, reach, split.half_width))
    return where(spread == 1, split.share, shares)


@inline
def _level_share(split: Record, level: int, child_of: Array) -> Number:
    child = child_of[u64(level + 1)]
    return split.share if child == UNLISTED else f32(child)


@inline
def _mixture_share(
    split: Record, mixture: int, child_of: Array, mixture_index: MixtureIndex
) -> Number:
    share = f32(0)
    for at in range(mixture_index.start[mixture], mixture_index.start[mixture + 1]):
        share += mixture_index.share[at] * _level_share(split, mixture_index.level[at], child_of)
    return f32(1) if share > f32(0.999999) else share


@inline
def find_shares(
    split: Record,
    branches: Array,
    features: Features,
    column: FeatureView,
    rows: Array,
    start: int,
    stop: int,
    child_of: Array,
    shares: Array,
) -> None:
    """Write to `shares` how much of each of `rows[start:stop]` belongs to the second child."""
    if split.kind != RAMP and split.cut and not len(features.mixture_index.level):
        listed, second = int(split.cut), int(split.half_width)
        for at in range(start, stop, ROW_LANES):
            level = minimum(gather(features.centre, column.first, column.stride, rows, at), 30)
            store(
                shares, at - start, where(bit_at(listed, level), bit_at(second, level), split.share)
            )
        return
    if split.kind != RAMP:
        list_branches(split, branches, child_of)
        for at in range(start, stop):
            level = int(features.centre.flat[u64(column.first + rows[u64(at)] * column.stride)])
            if level >= MISSING:
                shares[u64(at - start)] = _level_share(split, level, child_of)
            else:
                shares[at - start] = _mixture_share(
                    split, -2 - level, child_of, features.mixture_index
                )
        forget_branches(split, branches, child_of)
        return
    slope = 0.5 / fill(split.half_width)
    for at in range(start, stop, ROW_LANES):
        centre = gather(features.centre, column.first, column.stride, rows, at)
        if column.is_imprecise:
            spread = gather(features.spread, column.first, column.stride, rows, at)
            store(shares, at - start, imprecise_shares(split, centre, spread))
        else:
            store(shares, at - start, ramp_shares(centre - split.cut, slope))


@inline
def _append(entries: NodeRows, at: int, rows: Lanes, weights: Lanes) -> Number:
    chosen = positive(weights)
    store(entries.row, at, to_front(rows, chosen))
    store(entries.weight, at, to_front(weights, chosen))
    return at + count_bits(chosen)


@inline
def divide(
    entries: NodeRows,
    start: int,
    stop: int,
    shares: Array,
    first_share: int,
    min_row_weight: float,
    draws: Lanes,
    first: int,
    second: int,
) -> tuple[ChildRows, ChildRows]:
    """Share the entries `start:stop` between two children, written from `first` and `second`.

    To bound the cost of soft splits, a row is never cut into a part lighter than `min_row_weight`.
    It goes whole to the second child instead, if its share there is above its lane of `draws`.

    The first child may begin at `start` or before it, and so overwrite its parent. The second
    must begin at least a pack past `stop`, and spoils a pack past its own end.
    """
    next_rows, next_weights = load(entries.row, stop), load(entries.weight, stop)
    first_weight = second_weight = fill(0)
    for at in range(start, stop, ROW_LANES):
        rows, weight = load(entries.row, at), load_weights(entries, at, stop)
        share = load(shares, first_share + at - start)
        part = weight * share
        whole = where(share > draws, weight, 0)
        part = where(minimum(part, weight - part) > min_row_weight, part, whole)
        first = _append(entries, first, rows, weight - part)
        second = _append(entries, second, rows, part)
        first_weight, second_weight = first_weight + (weight - part), second_weight + part
    store(entries.row, stop, next_rows)
    store(entries.weight, stop, next_weights)
    return ChildRows(first, total(first_weight)), ChildRows(second, total(second_weight))
