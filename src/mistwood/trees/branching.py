"""How a multiway test shares rows among its children. Growing and predicting both use it."""

from typing import NamedTuple

import numpy as np

from mistwood.trees.jit import Array, Number, f32, i64, index, inline
from mistwood.trees.layout import MISSING, Blends, Features
from mistwood.trees.routing import Entries, put

FULL = -1  # a kernel's answer when it needs more room
GOLDEN = 0.6180339887  # stepping by it spreads draws evenly over [0, 1)


class Parts(NamedTuple):
    """Room to cut a node's rows into parts, and to sort those by level."""

    level: Array
    weight: Array
    source: Array  # the entry that a part came from
    row: Array
    sorted_source: Array  # the same, in the order that `branch` leaves the parts in
    count: Array  # per level; zero between uses
    present: Array  # the levels that hold parts, rising
    stop: Array  # where the entries of each of those end


def make_parts(size: int, n_levels: int) -> Parts:
    size += n_levels
    level, source, sorted_source = (np.empty(size, np.int32) for _ in range(3))
    count, present, stop = np.zeros((3, n_levels + 1), np.int64)
    weight, row = np.empty(size, np.float32), np.empty(size, np.uint32)
    return Parts(level, weight, source, row, sorted_source, count, present, stop)


@inline
def _add(parts: Parts, at: int, level: int, weight: float) -> Number:
    parts.level[index(at)], parts.weight[index(at)] = level, weight
    return at + (weight > 0)


@inline
def _cut_blend(
    blends: Blends, mixture: int, weight: float, floor: float, draw: float, parts: Parts, at: int
) -> Number:
    first, stop, lightest = blends.start[mixture], blends.start[mixture + 1], f32(1)
    for item in range(first, stop):
        lightest = min(lightest, blends.share[item])
    lots = max(1, int(weight / floor)) if weight * lightest < floor else 0
    passed, dealt = 0.0, 0
    for item in range(first, stop):
        passed = passed + blends.share[item] if item + 1 < stop else 1.0
        won = min(int(lots * passed + draw), lots) - dealt
        part = weight * won / lots if lots else weight * blends.share[item]
        at, dealt = _add(parts, at, blends.level[item], part), dealt + won
    return at


@inline
def _cut(
    code: float,
    weight: float,
    n_levels: int,
    blends: Blends,
    floor: float,
    draw: float,
    parts: Parts,
    at: int,
) -> Number:
    """Append a cell's parts. If any would be under `floor`, deal out equal lots no lighter than it.

    Lots fall at even steps from `draw` along the cell's memberships, so on average each level gets
    its exact share.
    """
    if code >= 0:
        level = int(code)
        second = weight * (code - f32(level))
        if second > 0 and min(second, weight - second) < floor:
            lots = max(1, int(weight / floor))
            second = f32(weight * int(lots * (code - level) + draw) / lots)
        return _add(parts, _add(parts, at, level, weight - second), level + 1, second)
    if code < MISSING:
        return _cut_blend(blends, -2 - int(code), weight, floor, draw, parts, at)
    lots = max(1, int(weight / floor)) if weight < floor * n_levels else n_levels
    for lot in range(lots):
        at = _add(parts, at, int((lot + draw) * n_levels / lots), weight / lots)
    return at


@inline
def order_levels(count: Array, present: Array, n_present: int, n_levels: int) -> None:
    """Sort `present`, the levels whose `count` is above 0, in whichever way is cheaper."""
    if n_levels <= n_present * n_present:
        at = 0
        for level in range(n_levels):
            present[index(at)] = level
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
    entries: Entries,
    start: int,
    stop: int,
    floor: float,
    draw: float,
    step: float,
    parts: Parts,
) -> int:
    """Replace the entries from `start` by their parts, grouped by level and otherwise in order.

    Returns how many levels hold parts, as `parts.present` and `parts.stop` list them, or FULL.
    `draw` moves by `step` from entry to entry.
    """
    n_levels, n_parts = features.n_levels[feature], 0
    room = min(len(parts.level), len(entries.row) - start) - n_levels - 2
    for at in range(start, stop):
        if n_parts > room:
            return FULL
        row, first = entries.row[index(at)], n_parts
        code, weight = features.centre[index(feature), row], entries.weight[index(at)]
        n_parts = _cut(code, weight, n_levels, features.blends, floor, draw, parts, n_parts)
        for part in range(first, n_parts):
            parts.source[index(part)], parts.row[index(part)] = at, row
        draw += step - (draw + step >= 1)
    n_present = 0
    for part in range(n_parts):
        level = index(parts.level[part])
        parts.present[index(n_present)] = level
        n_present += parts.count[level] == 0
        parts.count[level] += 1
    order_levels(parts.count, parts.present, n_present, n_levels)
    end = i64(start)
    for at in range(n_present):
        level = index(parts.present[at])
        parts.count[level], end = end, end + parts.count[level]
        parts.stop[at] = end
    for part in range(n_parts):
        level = index(parts.level[part])
        put(entries, parts.count[level], parts.row[part], parts.weight[part])
        parts.sorted_source[index(parts.count[level] - start)] = parts.source[part]
        parts.count[level] += 1
    for at in range(n_present):
        parts.count[index(parts.present[at])] = 0
    return n_present
