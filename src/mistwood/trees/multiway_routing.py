"""How a multiway split shares rows among its children. Growing and predicting both use it."""

from typing import NamedTuple

import numpy as np

from mistwood.arrays import Array, Floats32, Indices, Ints32, Rows32
from mistwood.kernels.jit import Number, f32, i64, inline, u64
from mistwood.trees.binary_routing import NodeRows, put
from mistwood.trees.layout import MISSING, Features, MixtureIndex

OUT_OF_CAPACITY = -1  # a kernel's answer when its buffers are too small
GOLDEN = 0.6180339887  # stepping by it spreads draws evenly over [0, 1)


class BranchBuffers(NamedTuple):
    """Buffers to cut a node's rows into parts, and to sort those by level."""

    level: Ints32  # (capacity,)
    weight: Floats32  # (capacity,)
    source: Ints32  # (capacity,): the entry that a part came from
    row: Rows32  # (capacity,)
    sorted_source: Ints32  # (capacity,): the same, in the order that `branch` leaves the parts in
    n_parts: Indices  # (n_levels + 1,); zero between uses
    present: Indices  # (n_levels + 1,): the levels that hold parts, rising
    stop: Indices  # (n_levels + 1,): where the entries of each of those end


def make_branch_buffers(size: int, n_levels: int) -> BranchBuffers:
    size += n_levels
    level, source, sorted_source = (np.empty(size, np.int32) for _ in range(3))
    count, present, stop = np.zeros((3, n_levels + 1), np.int64)
    weight, row = np.empty(size, np.float32), np.empty(size, np.uint32)
    return BranchBuffers(level, weight, source, row, sorted_source, count, present, stop)


@inline
def _add(parts: BranchBuffers, at: int, level: int, weight: float) -> Number:
    parts.level[u64(at)], parts.weight[u64(at)] = level, weight
    return at + (weight > 0)


@inline
def _cut_mixture(
    mixture_index: MixtureIndex,
    mixture: int,
    weight: float,
    min_row_weight: float,
    draw: float,
    parts: BranchBuffers,
    at: int,
) -> Number:
    first, stop, lightest = mixture_index.start[mixture], mixture_index.start[mixture + 1], f32(1)
    for item in range(first, stop):
        lightest = min(lightest, mixture_index.share[item])
    lots = max(1, int(weight / min_row_weight)) if weight * lightest < min_row_weight else 0
    passed, dealt = 0.0, 0
    for item in range(first, stop):
        passed = passed + mixture_index.share[item] if item + 1 < stop else 1.0
        won = min(int(lots * passed + draw), lots) - dealt
        part = weight * won / lots if lots else weight * mixture_index.share[item]
        at, dealt = _add(parts, at, mixture_index.level[item], part), dealt + won
    return at


@inline
def _cut(
    code: float,
    weight: float,
    n_levels: int,
    mixture_index: MixtureIndex,
    min_row_weight: float,
    draw: float,
    parts: BranchBuffers,
    at: int,
) -> Number:
    """Append a cell's parts. If any would be under `min_row_weight`, deal equal lots instead.

    Lots fall at even steps from `draw` along the cell's memberships, so on average each level gets
    its exact share.
    """
    if code >= 0:
        level = int(code)
        second = weight * (code - f32(level))
        if second > 0 and min(second, weight - second) < min_row_weight:
            lots = max(1, int(weight / min_row_weight))
            second = f32(weight * int(lots * (code - level) + draw) / lots)
        return _add(parts, _add(parts, at, level, weight - second), level + 1, second)
    if code < MISSING:
        return _cut_mixture(mixture_index, -2 - int(code), weight, min_row_weight, draw, parts, at)
    lots = max(1, int(weight / min_row_weight)) if weight < min_row_weight * n_levels else n_levels
    for lot in range(lots):
        at = _add(parts, at, int((lot + draw) * n_levels / lots), weight / lots)
    return at


@inline
def order_levels(count: Array, present: Array, n_present: int, n_levels: int) -> None:
    """Sort `present`, the levels whose `count` is above 0, in whichever way is cheaper."""
    if n_levels <= n_present * n_present:
        at = 0
        for level in range(n_levels):
            present[u64(at)] = level
            at += count[level] > 0
        return
    for done in range(1, n_present):
        level, at = present[done], done
        while at and present[at - 1] > level:
            present[at], at = present[at - 1], at - 1
        present[at] = level


@inline
def branch(
    features: Features,
    feature: int,
    entries: NodeRows,
    start: int,
    stop: int,
    min_row_weight: float,
    draw: float,
    step: float,
    parts: BranchBuffers,
) -> int:
    """Replace the entries from `start` by their parts, grouped by level and otherwise in order.

    Returns how many levels hold parts, as `present` and `stop` list them, or OUT_OF_CAPACITY.
    `draw` moves by `step` from entry to entry.
    """
    n_levels, n_parts = features.n_levels[feature], 0
    capacity = min(len(parts.level), len(entries.row) - start) - n_levels - 2
    for at in range(start, stop):
        if n_parts > capacity:
            return OUT_OF_CAPACITY
        row, first = entries.row[u64(at)], n_parts
        code, weight = features.centre[u64(feature), row], entries.weight[u64(at)]
        n_parts = _cut(
            code, weight, n_levels, features.mixture_index, min_row_weight, draw, parts, n_parts
        )
        for part in range(first, n_parts):
            parts.source[u64(part)], parts.row[u64(part)] = at, row
        draw += step - (draw + step >= 1)
    n_present = 0
    for part in range(n_parts):
        level = u64(parts.level[part])
        parts.present[u64(n_present)] = level
        n_present += parts.n_parts[level] == 0
        parts.n_parts[level] += 1
    order_levels(parts.n_parts, parts.present, n_present, n_levels)
    end = i64(start)
    for at in range(n_present):
        level = u64(parts.present[at])
        parts.n_parts[level], end = end, end + parts.n_parts[level]
        parts.stop[at] = end
    for part in range(n_parts):
        level = u64(parts.level[part])
        put(entries, parts.n_parts[level], parts.row[part], parts.weight[part])
        parts.sorted_source[u64(parts.n_parts[level] - start)] = parts.source[part]
        parts.n_parts[level] += 1
    for at in range(n_present):
        parts.n_parts[u64(parts.present[at])] = 0
    return n_present
