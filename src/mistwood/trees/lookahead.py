"""RLID3's choice of column: gain over the leaves of a plain ID3 tree tried below it.

Items are only ever added. So the conditions that a node's items meet, in any order, and their
number say exactly which items they are, and its leaf count can be remembered under those two.
"""

from typing import NamedTuple

import numpy as np

from mistwood.trees.branching import FULL
from mistwood.trees.entropy import TIE, beats
from mistwood.trees.jit import Array, Number, i64, index, inline, mix
from mistwood.trees.level_gains import Codes, Counter, Node, best_column, is_pure, sort_by_level

# Places in `signal`: set by the caller to give up, and items in leaves so far.
STOP, DONE = range(2)
_OPEN = -1
_WORTH_REMEMBERING = 4  # items

# A node to look at, whose children go to the arena from `top`. One that has been split waits under
# its children, with the number of leaves found before it in `before`.
TASK = np.dtype([(name, "i8") for name in ("start", "stop", "key", "top", "before")], align=True)


class Trials(NamedTuple):
    tasks: Array
    memo: Array  # slots × (key, number of items, leaves); a newcomer takes the slot
    signal: Array


@inline
def child_key(key: int, level: int) -> Number:
    return i64(index(key) + mix(level + 1))


@inline
def _push(tasks: Array, at: int, start: int, stop: int, key: int, top: int, before: int) -> None:
    task = tasks[index(at)]
    task.start, task.stop, task.key, task.top, task.before = start, stop, key, top, before


@inline
def count_leaves(
    codes: Codes,
    counter: Counter,
    trials: Trials,
    root: Node,
    top: int,
    first_column: int,
    most: float,
) -> Number:
    """The leaves of the ID3 tree under `first_column`, or FULL. It gives up once past `most`."""
    tasks, memo = trials.tasks, trials.memo
    _push(tasks, 0, root.start, root.stop, root.key, top, _OPEN)
    n_tasks, n_open, found, column = 1, 1, 0, first_column
    while n_tasks and found + n_open <= most and not trials.signal[STOP]:
        n_tasks -= 1
        task = tasks[index(n_tasks)]
        node, top = Node(task.start, task.stop, task.key), task.top
        size, slot = node.stop - node.start, index(node.key) & index(len(memo) - 1)
        if task.before != _OPEN:
            memo[slot, 0], memo[slot, 1], memo[slot, 2] = node.key, size, found - task.before
            continue
        n_open -= 1
        if column < 0:
            if is_pure(codes, counter.arena, node):
                found += 1
                continue
            if size >= _WORTH_REMEMBERING:
                if memo[slot, 0] == node.key and memo[slot, 1] == size:
                    found += memo[slot, 2]
                    continue
                task.before, n_tasks = found, n_tasks + 1
            column = best_column(codes, counter, node, False)
            if column < 0:
                found += 1
                continue
        if top + size > len(counter.arena) or n_tasks + size >= len(tasks):
            return FULL
        start = top
        for child in range(sort_by_level(codes, counter, node, column, top)):
            key = child_key(node.key, codes.first[column] + counter.present[child])
            _push(tasks, n_tasks, start, counter.stop[child], key, top + size, _OPEN)
            start, n_tasks, n_open = counter.stop[child], n_tasks + 1, n_open + 1
        column = -1
    return found + n_open


@inline
def choose_column(
    codes: Codes, counter: Counter, trials: Trials, node: Node, top: int, gains: Array
) -> int:
    """The column of the highest gain per leaf, given `gains`, which it clears. FULL if out of room.

    Columns are tried by falling gain, so that most trials can be given up early.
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
        leaves = count_leaves(codes, counter, trials, node, top, column, most)
        if leaves == FULL:
            return FULL
        if leaves <= most and (not best_score or beats(gain / leaves, column, best_score, best)):
            best, best_score = column, gain / leaves
