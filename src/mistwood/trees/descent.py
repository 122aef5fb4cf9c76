"""The one descent: from a batch of rows to the leaves that they reach in a tree.

The batch moves through the tree together, node by node, so a test is read once for all its rows
and the inner loops have no branches to mispredict.
"""

from typing import NamedTuple

import numpy as np

from mistwood.trees.branching import FULL, GOLDEN, Parts, branch, make_parts
from mistwood.trees.jit import Array, Record, f32, i64, index, inline, mix, scramble
from mistwood.trees.lanes import PACK, fill, load, prefetch, store
from mistwood.trees.layout import LEAF, MULTIWAY, Features, Tree
from mistwood.trees.routing import (
    UNLISTED,
    Column,
    Entries,
    divide,
    find_shares,
    forget_branches,
    list_branches,
    make_entries,
    put,
)

TOO_SOFT = "Rows are cut into too many parts. Raise degree_floor, or set a max_depth."

# A node that rows passed or reached, and a stretch of entries that goes with it.
VISIT = np.dtype([("node", "i4"), ("start", "i4"), ("stop", "i4")], align=True)


class Trail(NamedTuple):
    """The result of a descent, `visits` and `reached`, and the room that it works in.

    Visits are listed depth first. The rows that end at a visit are `reached[start:stop]`. A node
    where some rows end and others pass is visited twice, first by those that end.
    """

    visits: Array
    reached: Entries
    pending: Array
    entries: Entries
    shares: Array
    child_of: Array
    parts: Parts


def make_trail(n_rows: int, n_nodes: int, n_levels: int, room: int) -> Trail:
    """`room` is how many parts of a row can be held at once."""
    size = room * (n_rows + 4 * PACK) + n_levels
    return Trail(
        np.empty(2 * n_nodes, VISIT),
        make_entries(size),
        np.empty(n_nodes, VISIT),
        make_entries(size),
        np.zeros(n_rows + PACK, np.float32),
        np.full(n_levels + 1, UNLISTED, np.int32),
        make_parts(size, n_levels),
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
def _fan_out(
    tree: Tree, test: Record, count: int, start: int, n_pending: int, n_reached: int, trail: Trail
) -> tuple[int, int]:
    """Queue the children that `branch` gave rows. Rows for a level with no child end here."""
    list_branches(test, tree.branches, trail.child_of)
    for at in range(count):
        child, stop = trail.child_of[trail.parts.present[at] + 1], trail.parts.stop[at]
        if child == UNLISTED:
            for entry in range(start, stop):
                put(trail.reached, n_reached, trail.entries.row[entry], trail.entries.weight[entry])
                n_reached += 1
        else:
            note(trail.pending, n_pending, test.child + child, start, stop)
            n_pending += 1
        start = stop
    forget_branches(test, tree.branches, trail.child_of)
    return n_pending, n_reached


@inline
def descend(
    tree: Tree,
    features: Features,
    voters: Array,
    floor: float,
    least_weight: float,
    trail: Trail,
    luck: int,
) -> int:
    """Send rows down `tree`. Overwrites `trail`, and returns its number of visits, or FULL.

    `voters` marks the rows to send; if it is empty, all go. `floor` is the lightest part that a
    row is cut into. A node with no more training weight than `least_weight` counts as a leaf.
    With a `luck` of 0, the rows at a node share one draw, so that no row's answer depends on its
    neighbours. Any other seeds a draw for each row, and needs a `floor` of 1.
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
        test = tree.tests[index(node.test)]
        for child in range(2):
            prefetch(tree.tests, tree.nodes[index(test.child + child)].test)
        prefetch(tree.tallies, node.first_tally)
        key = at + (len(tree.nodes) << 32) + (luck << 20)
        draw, step = scramble(key), GOLDEN if luck else 0.0
        if test.kind == MULTIWAY:
            count = branch(
                features, test.feature, entries, start, stop, floor, draw, step, trail.parts
            )
            if count == FULL or n_reached + trail.parts.stop[count - 1] - start + PACK > len(
                entries.row
            ):
                return FULL
            n_pending, ended = _fan_out(tree, test, count, start, n_pending, n_reached, trail)
            note(trail.visits, n_visits - 1, at, n_reached, ended)
            n_visits, n_reached = n_visits + (ended > n_reached), ended
            note(trail.visits, n_visits - 1, at, 0, 0)
            continue
        note(trail.visits, n_visits - 1, at, 0, 0)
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
        for entry in range(stop - start if luck else 0):
            trail.shares[entry] = trail.shares[entry] > scramble(mix(key) + index(entry))
        first, second = divide(
            entries, start, stop, trail.shares, 0, floor, fill(draw), start, stop + PACK
        )
        note(trail.pending, n_pending, test.child, start, first.stop)
        n_pending += first.stop > start
        note(trail.pending, n_pending, test.child + 1, stop + PACK, second.stop)
        n_pending += second.stop > stop + PACK
    return n_visits
