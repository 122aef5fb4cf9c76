"""Grows one tree of the default forest: two-way ramps, with fractional rows."""

import numpy as np

from mistwood.kernels.jit import Record, f32, i64, inline, kernel, u64
from mistwood.kernels.random import randint, uniform
from mistwood.kernels.simd import ROW_LANES, load
from mistwood.trees.binary_routing import ChildRows, divide, find_shares
from mistwood.trees.builder import (
    BRANCHES,
    CLASS_COUNTS,
    NODES,
    SPLITS,
    STOP,
    ClassRuns,
    TreeBuffers,
    WeightedRows,
    add_class_count,
    close_node,
    init_root,
    minority_weight,
    runs_of,
)
from mistwood.trees.descent import set_visit
from mistwood.trees.layout import Features
from mistwood.trees.ramp.cuts import SplitWorkspace, lane_column
from mistwood.trees.ramp.splitter import GrowthParams, LaneLayout, find_split


def make_split_workspace(n_items: int, n_levels: int) -> SplitWorkspace:
    return SplitWorkspace(
        np.zeros(1, np.uint64),
        np.empty(1024, np.float32),
        np.zeros(n_items + ROW_LANES, np.float32),
        np.zeros(n_items + ROW_LANES, np.float32),
        np.zeros((n_levels + 1, 2), np.float32),
        np.empty(n_levels + 1, np.int64),
    )


@inline
def _has_capacity(buffers: TreeBuffers, runs: ClassRuns, stop: int) -> bool:
    return bool(
        buffers.used[NODES] + 2 < len(buffers.tree.nodes)
        and buffers.used[CLASS_COUNTS] + 4 * (runs.stop - runs.first)
        < len(buffers.tree.class_counts)
        and buffers.used[BRANCHES] + len(buffers.child_of) < len(buffers.tree.branches)
        and 2 * stop - runs.start + 2 * ROW_LANES < len(buffers.entries.row)
    )


@inline
def _split(
    buffers: TreeBuffers,
    runs: ClassRuns,
    split: Record,
    rows: Features,
    lane: int,
    min_row_weight: float,
    workspace: SplitWorkspace,
    depth: int,
) -> tuple[int, int]:
    """Route the node's entries class by class, and add its two children."""
    stop, n_runs = buffers.run_stop[u64(runs.stop - 1)], runs.stop - runs.first
    tree, entries, shares, start = buffers.tree, buffers.entries, buffers.shares, runs.start
    view, counts = lane_column(rows, lane), tree.class_counts
    find_shares(
        split, tree.branches, rows, view, entries.row, start, stop, buffers.child_of, shares
    )
    first, second = ChildRows(start, f32(0)), ChildRows(stop + ROW_LANES, f32(0))
    waiting = buffers.used[CLASS_COUNTS] + 2 * n_runs  # where the second child's counts wait
    for run in range(n_runs):
        draws = load(workspace.noise, randint(workspace.state, len(workspace.noise) - ROW_LANES))
        end, offset = buffers.run_stop[u64(runs.first + run)], start - runs.start
        first, second = divide(
            entries, start, end, shares, offset, min_row_weight, draws, first.stop, second.stop
        )
        add_class_count(buffers, counts[u64(runs.first + run)].label, first.weight, first.stop)
        counts[u64(waiting + run)].weight = second.weight
        buffers.run_stop[u64(waiting + run)], start = second.stop, end
    close_node(buffers, depth + 1)
    for run in range(n_runs):
        label, count_at = counts[u64(runs.first + run)].label, u64(waiting + run)
        add_class_count(buffers, label, counts[count_at].weight, buffers.run_stop[count_at])
    close_node(buffers, depth + 1)
    return first.stop, second.stop


@kernel
def grow_ramp_tree(
    buffers: TreeBuffers,
    sample: WeightedRows,
    rows: Features,
    layout: LaneLayout,
    growth: GrowthParams,
    workspace: SplitWorkspace,
    seed: int,
) -> bool:
    """Grow a tree, overwriting `buffers` and `workspace`. False means that they are too small."""
    workspace.state[0] = seed
    for at in range(len(workspace.noise)):
        workspace.noise[at] = uniform(workspace.state)
    set_visit(buffers.pending, 0, 0, 0, init_root(buffers, sample))
    n_pending = 1
    while n_pending and not buffers.signal[STOP]:
        n_pending -= 1
        visit = buffers.pending[u64(n_pending)]
        node, stop = buffers.tree.nodes[u64(visit.node)], i64(visit.stop)
        depth = node.depth
        runs = runs_of(buffers, visit.node, i64(visit.start))
        if depth >= growth.max_depth or node.weight < growth.min_split_weight:
            continue
        if minority_weight(buffers, runs) <= growth.min_minority_weight:
            continue
        if not _has_capacity(buffers, runs, stop):
            return False
        split = buffers.tree.splits[buffers.used[SPLITS]]
        lane = find_split(split, buffers, runs, rows, layout, growth, workspace)
        if lane < 0:
            continue
        child, n_counts = buffers.used[NODES] - 1, buffers.used[CLASS_COUNTS]
        first, second = _split(
            buffers, runs, split, rows, lane, growth.min_row_weight, workspace, depth
        )
        nodes = buffers.tree.nodes
        if min(nodes[child].weight, nodes[child + 1].weight) <= growth.min_leaf_weight:
            buffers.used[NODES], buffers.used[CLASS_COUNTS] = child + 1, n_counts
            nodes[child].weight = nodes[child].depth = 0
            continue
        split.feature, split.child, node.split = layout.feature[lane], child, buffers.used[SPLITS]
        buffers.used[SPLITS] += 1
        buffers.used[BRANCHES] += split.stop_branch - split.first_branch
        set_visit(buffers.pending, n_pending, child, runs.start, first)
        set_visit(buffers.pending, n_pending + 1, child + 1, stop + ROW_LANES, second)
        n_pending += 2
    return True
