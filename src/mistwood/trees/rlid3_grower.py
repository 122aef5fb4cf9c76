"""Grows an RLID3 tree, copying from the last one every subtree that no new item reaches."""

from typing import NamedTuple

import numpy as np

from mistwood.trees.branching import FULL, order_levels
from mistwood.trees.building import (
    BRANCHES,
    NODES,
    TALLIES,
    Site,
    add_branch,
    add_tally,
    close_node,
    open_multiway,
    start_tree,
)
from mistwood.trees.jit import Array, Record, inline, kernel
from mistwood.trees.layout import LEAF, Tree
from mistwood.trees.level_gains import (
    Codes,
    Counter,
    Node,
    best_column,
    is_pure,
    sort_by_level,
    weigh_classes,
)
from mistwood.trees.lookahead import DONE, STOP, Trials, child_key, choose_column

NO_NODE = -1

# `old` is the node of the last tree with the same conditions. With no items, it is to be copied.
JOB = np.dtype(
    [(name, "i8") for name in ("node", "old", "start", "stop", "key", "top")], align=True
)


class Workshop(NamedTuple):
    counter: Counter
    trials: Trials
    jobs: Array
    gains: Array
    levels: Array  # those of the node being split, and where each ends


@inline
def _queue(jobs: Array, at: int, node: int, old: int, items: Node, top: int) -> None:
    job = jobs[at]
    job.node, job.old, job.top = node, old, top
    job.start, job.stop, job.key = items.start, items.stop, items.key


@inline
def _add_node(
    site: Site, codes: Codes, counter: Counter, start: int, stop: int, depth: int
) -> None:
    n_present, totals = weigh_classes(codes, counter, start, stop), counter.small[0]
    order_levels(totals, counter.present, n_present, len(totals))
    for at in range(n_present):
        add_tally(site, counter.present[at], totals[counter.present[at]], 0)
        totals[counter.present[at]] = 0
    close_node(site, depth)


@inline
def _copy_children(
    site: Site, node: int, old_tree: Tree, test: Record, jobs: Array, n_jobs: int
) -> int:
    open_multiway(site, node, test.feature)
    for at in range(test.stop_branch - test.first_branch):
        old, child = (
            test.child + at,
            add_branch(site, old_tree.branches[test.first_branch + at].level),
        )
        for tally in range(old_tree.nodes[old].first_tally, old_tree.nodes[old + 1].first_tally):
            add_tally(site, old_tree.tallies[tally].label, old_tree.tallies[tally].weight, 0)
        close_node(site, old_tree.nodes[old].depth)
        _queue(jobs, n_jobs, child, old, Node(0, 0, 0), 0)
        n_jobs += old_tree.nodes[old].test != LEAF
    return n_jobs


@inline
def _split(
    site: Site,
    codes: Codes,
    shop: Workshop,
    n_jobs: int,
    column: int,
    old_tree: Tree,
    first_new: int,
) -> int:
    """Add the children of the job at `n_jobs`, and queue them in its place."""
    job, counter = shop.jobs[n_jobs], shop.counter
    node, items, start = job.node, Node(job.start, job.stop, job.key), job.top
    top, count = (
        start + items.stop - items.start,
        sort_by_level(codes, counter, items, column, start),
    )
    for child in range(count):
        shop.levels[child, 0], shop.levels[child, 1] = counter.present[child], counter.stop[child]
    old_child = branch = stop_branch = 0
    if job.old != NO_NODE and old_tree.nodes[job.old].test != LEAF:
        test = old_tree.tests[old_tree.nodes[job.old].test]
        if test.feature == column:
            old_child, branch, stop_branch = test.child, test.first_branch, test.stop_branch
    open_multiway(site, node, column)
    for child in range(count):
        level, stop, old = shop.levels[child, 0], shop.levels[child, 1], NO_NODE
        if branch < stop_branch and old_tree.branches[branch].level == level:
            old, branch = old_child + old_tree.branches[branch].child, branch + 1
        below = Node(start, stop, child_key(items.key, codes.first[column] + level))
        if old != NO_NODE and counter.arena[stop - 1] < first_new:
            below = Node(0, 0, 0)
            shop.trials.signal[DONE] += stop - start
        _queue(shop.jobs, n_jobs, add_branch(site, level), old, below, top)
        _add_node(site, codes, counter, start, stop, site.tree.nodes[node].depth + 1)
        start, n_jobs = stop, n_jobs + 1
    return n_jobs


@kernel
def grow(
    site: Site,
    codes: Codes,
    items: Array,
    shop: Workshop,
    lookahead: bool,
    old_tree: Tree,
    first_new: int,
) -> bool:
    """Grow a tree on the rising `items`, overwriting `site`. False means that it needs more room.

    `old_tree` was grown on those before `first_new`, and `shop` remembers only those and these.
    """
    counter, trials = shop.counter, shop.trials
    for at in range(len(items)):
        counter.arena[at] = items[at]
    start_tree(site)
    _add_node(site, codes, counter, 0, len(items), 0)
    _queue(shop.jobs, 0, 0, 0 if first_new else NO_NODE, Node(0, len(items), 0), len(items))
    n_jobs, trials.signal[DONE] = 1, 0
    while n_jobs and not trials.signal[STOP]:
        n_jobs -= 1
        job = shop.jobs[n_jobs]
        node = Node(job.start, job.stop, job.key)
        used = max(site.used[NODES], site.used[BRANCHES], site.used[TALLIES] // 4, n_jobs)
        if used + len(items) >= min(len(site.tree.nodes), len(shop.jobs)):
            return False
        if node.start == node.stop:
            test = old_tree.nodes[job.old].test
            if test != LEAF:
                n_jobs = _copy_children(
                    site, job.node, old_tree, old_tree.tests[test], shop.jobs, n_jobs
                )
            continue
        column = (
            -1
            if is_pure(codes, counter.arena, node)
            else best_column(codes, counter, node, lookahead)
        )
        if column < 0:
            trials.signal[DONE] += node.stop - node.start
            continue
        if lookahead:
            for other in range(len(shop.gains)):
                shop.gains[other] = counter.gains[other]
            column = choose_column(codes, counter, trials, node, job.top, shop.gains)
        if column == FULL or job.top + node.stop - node.start > len(counter.arena):
            return False
        n_jobs = _split(site, codes, shop, n_jobs, column, old_tree, first_new)
    return True
