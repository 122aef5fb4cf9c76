"""The one descent: from a batch of rows to the leaves that they reach in a tree.

The batch moves through the tree together, node by node, so a split is read once for all its rows
and the inner loops have no branches to mispredict.
"""

from typing import NamedTuple

import numpy as np

from mistwood.arrays import Array, Bools, Floats32, Indices, Ints32, Records
from mistwood.kernels.jit import Record, f32, i64, inline, u64
from mistwood.kernels.random import hash_uniform, mix
from mistwood.kernels.simd import ROW_LANES, fill, load, prefetch, store
from mistwood.trees.binary_routing import (
    UNLISTED,
    FeatureView,
    NodeRows,
    divide,
    find_shares,
    forget_branches,
    list_branches,
    make_node_rows,
    put,
)
from mistwood.trees.layout import LEAF, MULTIWAY, Features, Tree
from mistwood.trees.multiway_routing import (
    GOLDEN,
    OUT_OF_CAPACITY,
    BranchBuffers,
    branch,
    make_branch_buffers,
)

TOO_SOFT = "Rows are cut into too many parts. Raise degree_floor, or set a max_depth."

# A node that rows passed or reached, and a stretch of entries that goes with it.
VISIT = np.dtype([("node", "i4"), ("start", "i4"), ("stop", "i4")], align=True)


class DescentBuffers(NamedTuple):
    """The result of a descent, `visits` and `reached`, and the room that it works in.

    Visits are listed depth first. The rows that end at a visit are `reached[start:stop]`. A node
    where some rows end and others pass is visited twice, first by those that end.
    """

    visits: Records  # (2 * n_nodes,) of VISIT
    reached: NodeRows
    pending: Records  # (n_nodes,) of VISIT
    entries: NodeRows
    shares: Floats32  # (n_rows + ROW_LANES,)
    child_of: Ints32  # (n_levels + 1,)
    parts: BranchBuffers


class Traversal(NamedTuple):
    """A batch of rows, and the trees that it goes down in turn."""

    directory: Indices  # (n_trees, 4, 2), as `Forest` gives it
    features: Features
    tree_mask: Bools  # (n_trees, n_rows), or (n_trees, 0) if every tree gets every row
    min_row_weight: float  # the lightest part that a row is cut into
    descent: DescentBuffers


def make_descent_buffers(n_rows: int, n_nodes: int, n_levels: int, capacity: int) -> DescentBuffers:
    """`capacity` is how many parts of a row can be held at once."""
    size = capacity * (n_rows + 4 * ROW_LANES) + n_levels
    return DescentBuffers(
        np.empty(2 * n_nodes, VISIT),
        make_node_rows(size),
        np.empty(n_nodes, VISIT),
        make_node_rows(size),
        np.zeros(n_rows + ROW_LANES, np.float32),
        np.full(n_levels + 1, UNLISTED, np.int32),
        make_branch_buffers(size, n_levels),
    )


@inline
def set_visit(visits: Array, at: int, node: int, start: int, stop: int) -> None:
    visit = visits[u64(at)]
    visit.node, visit.start, visit.stop = node, start, stop


@inline
def _copy(source: NodeRows, start: int, stop: int, target: NodeRows, to: int) -> int:
    for at in range(start, stop, ROW_LANES):
        store(target.row, to + at - start, load(source.row, at))
        store(target.weight, to + at - start, load(source.weight, at))
    return to + stop - start


@inline
def _fan_out(
    tree: Tree,
    split: Record,
    count: int,
    start: int,
    n_pending: int,
    n_reached: int,
    descent: DescentBuffers,
) -> tuple[int, int]:
    """Queue the children that `branch` gave rows. Rows for a level with no child end here."""
    entries = descent.entries
    list_branches(split, tree.branches, descent.child_of)
    for at in range(count):
        child, stop = descent.child_of[descent.parts.present[at] + 1], descent.parts.stop[at]
        if child == UNLISTED:
            for entry in range(start, stop):
                put(descent.reached, n_reached, entries.row[entry], entries.weight[entry])
                n_reached += 1
        else:
            set_visit(descent.pending, n_pending, split.child + child, start, stop)
            n_pending += 1
        start = stop
    forget_branches(split, tree.branches, descent.child_of)
    return n_pending, n_reached


@inline
def descend(
    tree: Tree, traversal: Traversal, row_mask: Bools, min_weight: float, row_seed: int
) -> int:
    """Send rows down `tree`. Returns its number of visits in `descent`, or OUT_OF_CAPACITY.

    `row_mask` marks the rows to send; if it is empty, all go. A node with no more training weight
    than `min_weight` counts as a leaf. With a `row_seed` of 0, the rows at a node share one draw,
    so that no row's answer depends on its neighbours. Any other seeds a draw for each row, and
    needs a `min_row_weight` of 1.
    """
    _, features, _, min_row_weight, descent = traversal
    entries, n_rows, count = descent.entries, features.centre.shape[1], 0
    for row in range(n_rows):
        put(entries, count, row, f32(1))
        count += row_mask[row] if len(row_mask) else True
    set_visit(descent.pending, 0, 0, 0, count)
    n_pending, n_visits, n_reached = min(count, 1), 0, 0
    parts, shares, child_of = descent.parts, descent.shares, descent.child_of
    while n_pending:
        n_pending -= 1
        visit = descent.pending[u64(n_pending)]
        at, start, stop = visit.node, i64(visit.start), i64(visit.stop)
        node = tree.nodes[u64(at)]
        if max(stop, n_reached) + stop - start + 2 * ROW_LANES > len(entries.row):
            return OUT_OF_CAPACITY
        n_visits += 1
        if node.split == LEAF or node.weight <= min_weight:
            set_visit(descent.visits, n_visits - 1, at, n_reached, n_reached + stop - start)
            n_reached = _copy(entries, start, stop, descent.reached, n_reached)
            continue
        split = tree.splits[u64(node.split)]
        for child in range(2):
            prefetch(tree.splits, tree.nodes[u64(split.child + child)].split)
        prefetch(tree.class_counts, node.first_count)
        key = at + (len(tree.nodes) << 32) + (row_seed << 20)
        draw, step = hash_uniform(key), GOLDEN if row_seed else 0.0
        if split.kind == MULTIWAY:
            count = branch(
                features, split.feature, entries, start, stop, min_row_weight, draw, step, parts
            )
            spare = len(entries.row) - n_reached - ROW_LANES
            if count == OUT_OF_CAPACITY or parts.stop[count - 1] - start > spare:
                return OUT_OF_CAPACITY
            n_pending, ended = _fan_out(tree, split, count, start, n_pending, n_reached, descent)
            set_visit(descent.visits, n_visits - 1, at, n_reached, ended)
            n_visits, n_reached = n_visits + (ended > n_reached), ended
            set_visit(descent.visits, n_visits - 1, at, 0, 0)
            continue
        set_visit(descent.visits, n_visits - 1, at, 0, 0)
        column = FeatureView(split.feature * n_rows, 1, features.is_imprecise[u64(split.feature)])
        find_shares(
            split, tree.branches, features, column, entries.row, start, stop, child_of, shares
        )
        if row_seed:
            for entry in range(stop - start):
                shares[entry] = shares[entry] > hash_uniform(mix(key) + u64(entry))
        first, second = divide(
            entries, start, stop, shares, 0, min_row_weight, fill(draw), start, stop + ROW_LANES
        )
        set_visit(descent.pending, n_pending, split.child, start, first.stop)
        n_pending += first.stop > start
        set_visit(descent.pending, n_pending, split.child + 1, stop + ROW_LANES, second.stop)
        n_pending += second.stop > stop + ROW_LANES
    return n_visits
