"""Information gains of all columns at a node of a crisp nominal table, and its children."""

from typing import NamedTuple

import numpy as np

from mistwood.trees.branching import order_levels
from mistwood.trees.entropy import NO_GAIN, TIE, beats, xlogx
from mistwood.trees.jit import Array, Number, i64, index, inline

DENSE_CELLS = 4_000_000  # no table of classes × levels is larger


class Codes(NamedTuple):
    """Training items. Levels are numbered across columns: column c has `first[c]:first[c + 1]`."""

    level: Array  # items × columns
    label: Array
    weight: Array
    first: Array


class Node(NamedTuple):
    """The items `start:stop` of the arena, rising. `key` is a hash of the conditions they meet."""

    start: int
    stop: int
    key: int


class Counter(NamedTuple):
    """Room to count in, and large nodes' tables, kept so that an update adds only new items."""

    arena: Array
    gains: Array
    tables: Array  # slots × classes × levels; the last slot is scratch
    owner: Array  # slots × (key, number of items counted)
    small: Array  # levels of one column × (classes and their total); zero between uses
    count: Array  # per level or class; zero between uses
    present: Array
    stop: Array


def make_counter(codes: Codes, n_classes: int, arena_size: int, table_bytes: int) -> Counter:
    n_levels, most = int(codes.first[-1]), int(np.diff(codes.first).max())
    width = n_levels if n_levels * n_classes <= DENSE_CELLS else 0
    slots = table_bytes // (8 * n_levels * n_classes) if width else 0
    count, present, stop = np.zeros((3, max(most, n_classes) + 1), np.int64)
    return Counter(
        np.empty(arena_size, np.uint32),
        np.empty(len(codes.first) - 1),
        np.empty((slots + 1, n_classes, width)),
        np.zeros((slots, 2), np.int64),
        np.zeros((most, n_classes + 1)),
        count,
        present,
        stop,
    )


@inline
def is_pure(codes: Codes, arena: Array, node: Node) -> bool:
    label = codes.label[arena[index(node.start)]]
    at = node.start + 1
    while at < node.stop and codes.label[arena[index(at)]] == label:
        at += 1
    return at == node.stop


@inline
def _fill_table(codes: Codes, counter: Counter, node: Node) -> Number:
    """Count a node into a slot of `counter.tables`, and return it. Larger nodes keep theirs."""
    slot, start, owner = len(counter.owner), node.start, counter.owner
    size, cells = node.stop - node.start, counter.tables.shape[1] * counter.tables.shape[2]
    if len(owner) and size * len(counter.gains) > 4 * cells:
        own = i64(index(node.key) % index(len(owner)))
        if owner[own, 1] and owner[own, 0] == node.key:
            start += owner[own, 1]
        if start > node.start or size > owner[own, 1]:
            slot, owner[own, 0], owner[own, 1] = own, node.key, size
    table = counter.tables[slot]
    for cell in range(cells if start == node.start else 0):
        table.flat[cell] = 0
    for at in range(start, node.stop):
        item = counter.arena[index(at)]
        totals, weight, levels = (
            table[index(codes.label[item])],
            codes.weight[item],
            codes.level[item],
        )
        for column in range(len(levels)):
            totals[levels[column]] += weight
    return slot


@inline
def _left_in_table(table: Array, first: int, stop: int) -> Number:
    information = 0.0
    for level in range(first, stop):
        weight = 0.0
        for label in range(len(table)):
            weight += table[label, index(level)]
            information -= xlogx(table[label, index(level)])
        information += xlogx(weight)
    return information


@inline
def _left_in_items(codes: Codes, counter: Counter, node: Node, column: int) -> Number:
    """For a node too small to be worth a table: count its items, then take each count out once."""
    small, last, information = counter.small, index(counter.small.shape[1] - 1), 0.0
    first = codes.first[column]
    for at in range(node.start, node.stop):
        item = counter.arena[index(at)]
        level = index(codes.level[item, index(column)] - first)
        small[level, index(codes.label[item])] += codes.weight[item]
        small[level, last] += codes.weight[item]
    for at in range(node.start, node.stop):
        item = counter.arena[index(at)]
        level, label = index(codes.level[item, index(column)] - first), index(codes.label[item])
        information += xlogx(small[level, last]) - xlogx(small[level, label])
        small[level, last] = small[level, label] = 0
    return information


@inline
def weigh_classes(codes: Codes, counter: Counter, start: int, stop: int) -> Number:
    """Sum the classes into `small[0]`, and list them in `present`. The caller clears the sums."""
    n_present = 0
    for at in range(start, stop):
        item = counter.arena[index(at)]
        label = index(codes.label[item])
        counter.present[index(n_present)] = label
        n_present += counter.small[0, label] == 0
        counter.small[0, label] += codes.weight[item]
    return n_present


@inline
def best_column(codes: Codes, counter: Counter, node: Node, every: bool) -> int:
    """The column of the highest gain, or -1 for no gain. `every` fills all of `counter.gains`."""
    cells = counter.tables.shape[1] * counter.tables.shape[2]
    dense = 0 < cells < 2 * (node.stop - node.start) * len(counter.gains)
    table = counter.tables[_fill_table(codes, counter, node) if dense else 0]
    weight = whole = 0.0
    for at in range(len(table) if dense else weigh_classes(codes, counter, node.start, node.stop)):
        label = at if dense else counter.present[at]
        total, counter.small[0, label] = counter.small[0, label], 0
        for level in range(codes.first[1] if dense else 0):
            total += table[label, level]
        weight, whole = weight + total, whole - xlogx(total)
    whole += xlogx(weight)
    best, best_gain = -1, 0.0
    for column in range(len(counter.gains)):
        if dense:
            left = _left_in_table(table, codes.first[column], codes.first[column + 1])
        else:
            left = _left_in_items(codes, counter, node, column)
        gain = (whole - left) / weight
        counter.gains[column] = gain if gain >= NO_GAIN else 0
        if gain >= NO_GAIN and beats(gain, column, best_gain, best):
            best, best_gain = column, gain
            if not every and left <= TIE * whole:  # nothing is left for a later column to gain
                break
    return best


@inline
def sort_by_level(codes: Codes, counter: Counter, node: Node, column: int, to: int) -> Number:
    """Copy a node to the arena from `to`, grouped by level. Returns how many levels it has.

    `counter.present` lists them, counted within the column, and `counter.stop` where each ends.
    """
    arena, count, first, n_present = counter.arena, counter.count, codes.first[column], 0
    for at in range(node.start, node.stop):
        level = index(codes.level[arena[index(at)], index(column)] - first)
        counter.present[index(n_present)] = level
        n_present += count[level] == 0
        count[level] += 1
    order_levels(count, counter.present, n_present, codes.first[column + 1] - first)
    for at in range(n_present):
        level = index(counter.present[at])
        count[level], to = to, to + count[level]
        counter.stop[at] = to
    for at in range(node.start, node.stop):
        level = index(codes.level[arena[index(at)], index(column)] - first)
        arena[index(count[level])] = arena[index(at)]
        count[level] += 1
    for at in range(n_present):
        count[index(counter.present[at])] = 0
    return n_present
