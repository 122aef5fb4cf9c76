"""Information gains of all columns at a node of a crisp nominal table, and its children."""

from typing import NamedTuple

import numpy as np

from mistwood.arrays import Array, Floats, Indices, Rows32
from mistwood.kernels.jit import Number, i64, inline, u64
from mistwood.trees.entropy import NO_GAIN, TIE, beats, xlogx
from mistwood.trees.multiway_routing import order_levels

DENSE_CELLS = 4_000_000  # no table of classes × levels is larger


class NominalData(NamedTuple):
    """Training items. Levels are numbered across columns: column c has `first[c]:first[c + 1]`."""

    level: Rows32  # (n_items, n_columns)
    label: Indices  # (n_items,)
    weight: Floats  # (n_items,)
    first: Indices  # (n_columns + 1,)


class ItemRange(NamedTuple):
    """The items `start:stop` of the arena, rising. `key` is a hash of the conditions they meet."""

    start: int
    stop: int
    key: int


class CountTables(NamedTuple):
    """Buffers to count in, and large nodes' tables, kept so that an update adds only new items."""

    arena: Rows32  # (capacity,): the items of the nodes under way
    gains: Floats  # (n_columns,)
    tables: Floats  # (n_slots + 1, n_classes, n_levels); the last slot is scratch
    owner: Indices  # (n_slots, 2): a node's key, and its number of items counted
    small: Floats  # (a column's levels, n_classes + 1), with their total; zero between uses
    n_items: Indices  # (max(a column's levels, n_classes) + 1,); zero between uses
    present: Indices  # the same shape: the levels or classes that have items
    stop: Indices  # the same shape: where each one's items end


def make_count_tables(
    data: NominalData, n_classes: int, arena_size: int, table_bytes: int
) -> CountTables:
    n_levels, most = int(data.first[-1]), int(np.diff(data.first).max())
    width = n_levels if n_levels * n_classes <= DENSE_CELLS else 0
    slots = table_bytes // (8 * n_levels * n_classes) if width else 0
    count, present, stop = np.zeros((3, max(most, n_classes) + 1), np.int64)
    return CountTables(
        np.empty(arena_size, np.uint32),
        np.empty(len(data.first) - 1),
        np.empty((slots + 1, n_classes, width)),
        np.zeros((slots, 2), np.int64),
        np.zeros((most, n_classes + 1)),
        count,
        present,
        stop,
    )


@inline
def is_pure(data: NominalData, arena: Array, node: ItemRange) -> bool:
    label = data.label[arena[u64(node.start)]]
    at = node.start + 1
    while at < node.stop and data.label[arena[u64(at)]] == label:
        at += 1
    return at == node.stop


@inline
def _fill_table(data: NominalData, counts: CountTables, node: ItemRange) -> Number:
    """Count a node into a slot of `counts.tables`, and return it. Larger nodes keep theirs."""
    slot, start, owner = len(counts.owner), node.start, counts.owner
    size, cells = node.stop - node.start, counts.tables.shape[1] * counts.tables.shape[2]
    if len(owner) and size * len(counts.gains) > 4 * cells:
        own = i64(u64(node.key) % u64(len(owner)))
        if owner[own, 1] and owner[own, 0] == node.key:
            start += owner[own, 1]
        if start > node.start or size > owner[own, 1]:
            slot, owner[own, 0], owner[own, 1] = own, node.key, size
    table = counts.tables[slot]
    if start == node.start:
        for cell in range(cells):
            table.flat[cell] = 0
    for at in range(start, node.stop):
        item = counts.arena[u64(at)]
        totals, weight, levels = (table[u64(data.label[item])], data.weight[item], data.level[item])
        for column in range(len(levels)):
            totals[levels[column]] += weight
    return slot


@inline
def _left_in_table(table: Array, first: int, stop: int) -> Number:
    information = 0.0
    for level in range(first, stop):
        weight = 0.0
        for label in range(len(table)):
            weight += table[label, u64(level)]
            information -= xlogx(table[label, u64(level)])
        information += xlogx(weight)
    return information


@inline
def _left_in_items(data: NominalData, counts: CountTables, node: ItemRange, column: int) -> Number:
    """For a node too small to be worth a table: count its items, then take each count out once."""
    small, last, information = counts.small, u64(counts.small.shape[1] - 1), 0.0
    first = data.first[column]
    for at in range(node.start, node.stop):
        item = counts.arena[u64(at)]
        level = u64(data.level[item, u64(column)] - first)
        small[level, u64(data.label[item])] += data.weight[item]
        small[level, last] += data.weight[item]
    for at in range(node.start, node.stop):
        item = counts.arena[u64(at)]
        level, label = u64(data.level[item, u64(column)] - first), u64(data.label[item])
        information += xlogx(small[level, last]) - xlogx(small[level, label])
        small[level, last] = small[level, label] = 0
    return information


@inline
def weigh_classes(data: NominalData, counts: CountTables, start: int, stop: int) -> Number:
    """Sum the classes into `small[0]`, and list them in `present`. The caller clears the sums."""
    n_present = 0
    for at in range(start, stop):
        item = counts.arena[u64(at)]
        label = u64(data.label[item])
        counts.present[u64(n_present)] = label
        n_present += counts.small[0, label] == 0
        counts.small[0, label] += data.weight[item]
    return n_present


@inline
def best_column(data: NominalData, counts: CountTables, node: ItemRange, every: bool) -> int:
    """The column of the highest gain, or -1 for no gain. `every` fills all of `counts.gains`."""
    cells = counts.tables.shape[1] * counts.tables.shape[2]
    dense = 0 < cells < 2 * (node.stop - node.start) * len(counts.gains)
    table = counts.tables[_fill_table(data, counts, node) if dense else 0]
    weight = whole = 0.0
    for at in range(len(table) if dense else weigh_classes(data, counts, node.start, node.stop)):
        label = at if dense else counts.present[at]
        total, counts.small[0, label] = counts.small[0, label], 0
        if dense:
            for level in range(data.first[1]):
                total += table[label, level]
        weight, whole = weight + total, whole - xlogx(total)
    whole += xlogx(weight)
    best, best_gain = -1, 0.0
    for column in range(len(counts.gains)):
        if dense:
            left = _left_in_table(table, data.first[column], data.first[column + 1])
        else:
            left = _left_in_items(data, counts, node, column)
        gain = (whole - left) / weight
        counts.gains[column] = gain if gain >= NO_GAIN else 0
        if gain >= NO_GAIN and beats(gain, column, best_gain, best):
            best, best_gain = column, gain
            if not every and left <= TIE * whole:  # nothing is left for a later column to gain
                break
    return best


@inline
def sort_by_level(
    data: NominalData, counts: CountTables, node: ItemRange, column: int, to: int
) -> Number:
    """Copy a node to the arena from `to`, grouped by level. Returns how many levels it has.

    `counts.present` lists them, counted within the column, and `counts.stop` where each ends.
    """
    arena, count, first, n_present = counts.arena, counts.n_items, data.first[column], 0
    for at in range(node.start, node.stop):
        level = u64(data.level[arena[u64(at)], u64(column)] - first)
        counts.present[u64(n_present)] = level
        n_present += count[level] == 0
        count[level] += 1
    order_levels(count, counts.present, n_present, data.first[column + 1] - first)
    for at in range(n_present):
        level = u64(counts.present[at])
        count[level], to = to, to + count[level]
        counts.stop[at] = to
    for at in range(node.start, node.stop):
        level = u64(data.level[arena[u64(at)], u64(column)] - first)
        arena[u64(count[level])] = arena[u64(at)]
        count[level] += 1
    for at in range(n_present):
        count[u64(counts.present[at])] = 0
    return n_present
