"""Grows an RLID3 tree, copying from the last one every subtree that no new item reaches."""

from typing import NamedTuple

import numpy as np

from mistwood.arrays import Array, Floats, Indices, Records
from mistwood.kernels.jit import Record, inline, kernel
from mistwood.trees.builder import (
    BRANCHES,
    CLASS_COUNTS,
    ITEMS_DONE,
    NODES,
    STOP,
    TreeBuffers,
    add_branch,
    add_class_count,
    close_node,
    open_multiway,
    start_tree,
)
from mistwood.trees.layout import LEAF, Tree
from mistwood.trees.multiway_routing import OUT_OF_CAPACITY, order_levels
from mistwood.trees.rlid3.gains import (
    CountTables,
    ItemRange,
    NominalData,
    best_column,
    is_pure,
    sort_by_level,
    weigh_classes,
)
from mistwood.trees.rlid3.lookahead import LookaheadState, child_key, choose_column

NO_NODE = -1

# `old` is the node of the last tree with the same conditions. With no items, it is to be copied.
JOB = np.dtype(
    [(name, "i8") for name in ("node", "old", "start", "stop", "key", "top")], align=True
)


class RLID3Workspace(NamedTuple):
    counts: CountTables
    search: LookaheadState
    jobs: Records  # (capacity,) of JOB
    gains: Floats  # (n_columns,)
    levels: Indices  # (n_levels, 2): those of the node being split, and where each ends


@inline
def _queue(jobs: Array, at: int, node: int, old: int, items: ItemRange, top: int) -> None:
    job = jobs[at]
    job.node, job.old, job.top = node, old, top
    job.start, job.stop, job.key = items.start, items.stop, items.key


@inline
def _add_node(
    buffers: TreeBuffers, data: NominalData, counts: CountTables, start: int, stop: int, depth: int
) -> None:
    n_present, totals = weigh_classes(data, counts, start, stop), counts.small[0]
    order_levels(totals, counts.present, n_present, len(totals))
    for at in range(n_present):
        add_class_count(buffers, counts.present[at], totals[counts.present[at]], 0)
        totals[counts.present[at]] = 0
    close_node(buffers, depth)


@inline
def _copy_children(
    buffers: TreeBuffers, node: int, old_tree: Tree, split: Record, jobs: Array, n_jobs: int
) -> int:
    open_multiway(buffers, node, split.feature)
    for at in range(split.stop_branch - split.first_branch):
        old = split.child + at
        child = add_branch(buffers, old_tree.branches[split.first_branch + at].level)
        for count_at in range(old_tree.nodes[old].first_count, old_tree.nodes[old + 1].first_count):
            count = old_tree.class_counts[count_at]
            add_class_count(buffers, count.label, count.weight, 0)
        close_node(buffers, old_tree.nodes[old].depth)
        _queue(jobs, n_jobs, child, old, ItemRange(0, 0, 0), 0)
        n_jobs += old_tree.nodes[old].split != LEAF
    return n_jobs


@inline
def _split(
    buffers: TreeBuffers,
    data: NominalData,
    workspace: RLID3Workspace,
    n_jobs: int,
    column: int,
    old_tree: Tree,
    first_new: int,
) -> int:
    """Add the children of the job at `n_jobs`, and queue them in its place."""
    job, counts = workspace.jobs[n_jobs], workspace.counts
    node, items, start = job.node, ItemRange(job.start, job.stop, job.key), job.top
    top = start + items.stop - items.start
    count = sort_by_level(data, counts, items, column, start)
    for child in range(count):
        workspace.levels[child, 0] = counts.present[child]
        workspace.levels[child, 1] = counts.stop[child]
    old_child = branch = stop_branch = 0
    if job.old != NO_NODE and old_tree.nodes[job.old].split != LEAF:
        split = old_tree.splits[old_tree.nodes[job.old].split]
        if split.feature == column:
            old_child, branch, stop_branch = split.child, split.first_branch, split.stop_branch
    open_multiway(buffers, node, column)
    for child in range(count):
        level, stop, old = workspace.levels[child, 0], workspace.levels[child, 1], NO_NODE
        if branch < stop_branch and old_tree.branches[branch].level == level:
            old, branch = old_child + old_tree.branches[branch].child, branch + 1
        below = ItemRange(start, stop, child_key(items.key, data.first[column] + level))
        if old != NO_NODE and counts.arena[stop - 1] < first_new:
            below = ItemRange(0, 0, 0)
            workspace.search.signal[ITEMS_DONE] += stop - start
        _queue(workspace.jobs, n_jobs, add_branch(buffers, level), old, below, top)
        _add_node(buffers, data, counts, start, stop, buffers.tree.nodes[node].depth + 1)
        start, n_jobs = stop, n_jobs + 1
    return n_jobs


@kernel
def grow_rlid3_tree(
    buffers: TreeBuffers,
    data: NominalData,
    items: Array,
    workspace: RLID3Workspace,
    lookahead: bool,
    old_tree: Tree,
    first_new: int,
) -> bool:
    """Grow a tree on the rising `items`, overwriting `buffers`. False means they are too small.

    `old_tree` was grown on those before `first_new`, and `workspace` has met no others.
    """
    counts, search = workspace.counts, workspace.search
    for at in range(len(items)):
        counts.arena[at] = items[at]
    start_tree(buffers)
    _add_node(buffers, data, counts, 0, len(items), 0)
    _queue(
        workspace.jobs, 0, 0, 0 if first_new else NO_NODE, ItemRange(0, len(items), 0), len(items)
    )
    n_jobs, search.signal[ITEMS_DONE] = 1, 0
    while n_jobs and not search.signal[STOP]:
        n_jobs -= 1
        job = workspace.jobs[n_jobs]
        node = ItemRange(job.start, job.stop, job.key)
        used = max(buffers.used[NODES], buffers.used[BRANCHES], buffers.used[CLASS_COUNTS] // 4)
        if max(used, n_jobs) + len(items) >= min(len(buffers.tree.nodes), len(workspace.jobs)):
            return False
        if node.start == node.stop:
            split = old_tree.nodes[job.old].split
            if split != LEAF:
                n_jobs = _copy_children(
                    buffers, job.node, old_tree, old_tree.splits[split], workspace.jobs, n_jobs
                )
            continue
        is_leaf = is_pure(data, counts.arena, node)
        column = -1 if is_leaf else best_column(data, counts, node, lookahead)
        if column < 0:
            search.signal[ITEMS_DONE] += node.stop - node.start
            continue
        if lookahead:
            for other in range(len(workspace.gains)):
                workspace.gains[other] = counts.gains[other]
            column = choose_column(data, counts, search, node, job.top, workspace.gains)
        if column == OUT_OF_CAPACITY or job.top + node.stop - node.start > len(counts.arena):
            return False
        n_jobs = _split(buffers, data, workspace, n_jobs, column, old_tree, first_new)
    return True
