"""RLID3's choice of column: gain over the leaves of a plain ID3 tree tried below it.

Items are only ever added. So the conditions that a node's items meet, in any order, and their
number say exactly which items they are, and its leaf count can be remembered under those two.
"""

from typing import NamedTuple

import numpy as np

from mistwood.arrays import Array, Indices, Records
from mistwood.kernels.jit import Number, i64, inline, u64
from mistwood.kernels.random import mix
from mistwood.trees.builder import STOP
from mistwood.trees.entropy import TIE, beats
from mistwood.trees.multiway_routing import OUT_OF_CAPACITY
from mistwood.trees.rlid3.gains import (
    CountTables,
    ItemRange,
    NominalData,
    best_column,
    is_pure,
    sort_by_level,
)

_OPEN = -1
_WORTH_REMEMBERING = 4  # items

# A node to look at, whose children go to the arena from `top`. One that has been split waits under
# its children, with the number of leaves found before it in `before`.
TASK = np.dtype([(name, "i8") for name in ("start", "stop", "key", "top", "before")], align=True)


class LookaheadState(NamedTuple):
    tasks: Records  # (capacity,) of TASK
    memo: Indices  # (n_slots, 3): key, number of items, leaves; a newcomer takes the slot
    signal: Indices  # (8,), the builder's


@inline
def child_key(key: int, level: int) -> Number:
    return i64(u64(key) + mix(level + 1))


@inline
def _push(tasks: Array, at: int, start: int, stop: int, key: int, top: int, before: int) -> None:
    task = tasks[u64(at)]
    task.start, task.stop, task.key, task.top, task.before = start, stop, key, top, before


@inline
def count_leaves(
    data: NominalData,
    counts: CountTables,
    search: LookaheadState,
    root: ItemRange,
    top: int,
    first_column: int,
    most: float,
) -> Number:
    """The leaves of the ID3 tree under `first_column`, up to `most`; or OUT_OF_CAPACITY."""
    tasks, memo = search.tasks, search.memo
    _push(tasks, 0, root.start, root.stop, root.key, top, _OPEN)
    n_tasks, n_open, found, column = 1, 1, 0, first_column
    while n_tasks and found + n_open <= most and not search.signal[STOP]:
        n_tasks -= 1
        task = tasks[u64(n_tasks)]
        node, top = ItemRange(task.start, task.stop, task.key), task.top
        size, slot = node.stop - node.start, u64(node.key) & u64(len(memo) - 1)
        if task.before != _OPEN:
            memo[slot, 0], memo[slot, 1], memo[slot, 2] = node.key, size, found - task.before
            continue
        n_open -= 1
        if column < 0:
            if is_pure(data, counts.arena, node):
                found += 1
                continue
            if size >= _WORTH_REMEMBERING:
                if memo[slot, 0] == node.key and memo[slot, 1] == size:
                    found += memo[slot, 2]
                    continue
                task.before, n_tasks = found, n_tasks + 1
            column = best_column(data, counts, node, False)
            if column < 0:
                found += 1
                continue
        if top + size > len(counts.arena) or n_tasks + size >= len(tasks):
            return OUT_OF_CAPACITY
        start = top
        for child in range(sort_by_level(data, counts, node, column, top)):
            key = child_key(node.key, data.first[column] + counts.present[child])
            _push(tasks, n_tasks, start, counts.stop[child], key, top + size, _OPEN)
            start, n_tasks, n_open = counts.stop[child], n_tasks + 1, n_open + 1
        column = -1
    return found + n_open


@inline
def choose_column(
    data: NominalData,
    counts: CountTables,
    search: LookaheadState,
    node: ItemRange,
    top: int,
    gains: Array,
) -> int:
    """The column of the highest gain per leaf, or OUT_OF_CAPACITY. Clears `gains`.

    Columns are tried by falling gain, so that most trial trees can be given up early.
    """
    best, best_score = 0, 0.0
    while True:
        column = 0
        for other in range(len(gains)):
            column = other if gains[other] > gains[column] else column
        gain, gains[column] = gains[column], 0
        most = gain / best_score * (1 + 2 * TIE) if best_score else np.inf
        if not gain or most < 2:
            return best
        leaves = count_leaves(data, counts, search, node, top, column, most)
        if leaves == OUT_OF_CAPACITY:
            return OUT_OF_CAPACITY
        if leaves <= most and (not best_score or beats(gain / leaves, column, best_score, best)):
            best, best_score = column, gain / leaves
