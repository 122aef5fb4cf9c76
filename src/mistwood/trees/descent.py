"""The one descent: from a batch of rows to the leaves that they reach in a tree.

The batch moves through the tree together, node by node, so a test is read once for all its rows
and the inner loops have no branches to mispredict.
"""

from typing import NamedTuple

import numpy as np

from mistwood.trees.jit import Array, f32, i64, index, inline, scramble
from mistwood.trees.lanes import PACK, fill, load, store
from mistwood.trees.layout import LEAF, Features, Tree
from mistwood.trees.routing import (
    UNLISTED,
    Column,
    Entries,
    divide,
    find_shares,
    make_entries,
    put,
)

FULL = -1  # a kernel's answer when it needs more room

# A node that rows passed or reached, and a stretch of entries that goes with it.
VISIT = np.dtype([("node", "i4"), ("start", "i4"), ("stop", "i4")], align=True)


class Trail(NamedTuple):
    """The result of a descent, `visits` and `reached`, and the room that it works in.

    Visits are listed depth first. The rows that end at a visit are `reached[start:stop]`.
    """

    visits: Array
    reached: Entries
    pending: Array
    entries: Entries
    shares: Array
    child_of: Array


def make_trail(n_rows: int, n_nodes: int, n_levels: int, room: int) -> Trail:
    """`room` is how many parts of a row can be held at once."""
    return Trail(
        np.empty(n_nodes, VISIT),
        make_entries(room * (n_rows + 4 * PACK)),
        np.empty(n_nodes, VISIT),
        make_entries(room * (n_rows + 4 * PACK)),
        np.zeros(n_rows + PACK, np.float32),
        np.full(n_levels + 1, UNLISTED, np.int32),
    )


@inline
def note(visits: Array, at: int, node: int, start: int, stop: int) -> None:
    visit = visits[index(at)]
    visit.node, visit.start, visit.stop = node, start, stop


@inline
def _copy(source: Entries, start: int, stop: int, target: Entries, to: int) -> int:
    for at in range(start, stop, PACK):
        store(target.row, to + at - start, load(source.row, at))
        store(target.weight, to + at - start, load(source.weight, at))
    return to + stop - start


@inline
def descend(
    tree: Tree, features: Features, voters: Array, floor: float, least_weight: float, trail: Trail
) -> int:
    """Send rows down `tree`. Overwrites `trail`, and returns its number of visits, or FULL.

    `voters` marks the rows to send; if it is empty, all go. `floor` is the lightest part that a
    row is cut into. A node with no more training weight than `least_weight` counts as a leaf.
    """
    entries, n_rows, count = trail.entries, features.centre.shape[1], 0
    for row in range(n_rows):
        put(entries, count, row, f32(1))
        count += voters[row] if len(voters) else True
    note(trail.pending, 0, 0, 0, count)
    n_pending, n_visits, n_reached = min(count, 1), 0, 0
    while n_pending:
        n_pending -= 1
        visit = trail.pending[index(n_pending)]
        at, start, stop = visit.node, i64(visit.start), i64(visit.stop)
        node = tree.nodes[index(at)]
        if max(stop, n_reached) + stop - start + 2 * PACK > len(entries.row):
            return FULL
        n_visits += 1
        if node.test == LEAF or node.weight <= least_weight:
            note(trail.visits, n_visits - 1, at, n_reached, n_reached + stop - start)
            n_reached = _copy(entries, start, stop, trail.reached, n_reached)
            continue
        note(trail.visits, n_visits - 1, at, 0, 0)
        test = tree.tests[index(node.test)]
        column = Column(test.feature * n_rows, 1, features.vague[index(test.feature)])
        find_shares(
            test,
            tree.branches,
            features,
            column,
            entries.row,
            start,
            stop,
            trail.child_of,
            trail.shares,
        )
        # One draw for all the rows at a node, so that no row's answer depends on its neighbours.
        draws = fill(scramble(at + (len(tree.nodes) << 32)))
        first, second = divide(
            entries, start, stop, trail.shares, 0, floor, draws, start, stop + PACK
        )
        note(trail.pending, n_pending, test.child, start, first.stop)
        n_pending += first.stop > start
        note(trail.pending, n_pending, test.child + 1, stop + PACK, second.stop)
        n_pending += second.stop > stop + PACK
    return n_visits
