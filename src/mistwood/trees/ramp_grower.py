"""Grows one tree of the default forest: two-way ramps, with fractional rows."""

import numpy as np

from mistwood.trees.building import (
    BRANCHES,
    HALT,
    NODES,
    TALLIES,
    TESTS,
    Runs,
    Sample,
    Site,
    add_tally,
    close_node,
    minority_weight,
    plant,
    runs_of,
)
from mistwood.trees.cuts import Scratch, lane_column
from mistwood.trees.descent import note
from mistwood.trees.jit import Record, below, f32, i64, index, inline, kernel, uniform
from mistwood.trees.lanes import PACK, load
from mistwood.trees.layout import Features
from mistwood.trees.routing import Child, divide, find_shares
from mistwood.trees.split_search import Effort, Layout, find_split


def make_scratch(n_items: int, n_levels: int) -> Scratch:
    return Scratch(
        np.zeros(1, np.uint64),
        np.empty(1024, np.float32),
        np.zeros(n_items + PACK, np.float32),
        np.zeros(n_items + PACK, np.float32),
        np.zeros((n_levels + 1, 2), np.float32),
        np.empty(n_levels + 1, np.int64),
    )


@inline
def _has_room(site: Site, runs: Runs, stop: int) -> bool:
    return bool(
        site.used[NODES] + 2 < len(site.tree.nodes)
        and site.used[TALLIES] + 4 * (runs.stop - runs.first) < len(site.tree.tallies)
        and site.used[BRANCHES] + len(site.child_of) < len(site.tree.branches)
        and 2 * stop - runs.start + 2 * PACK < len(site.entries.row)
    )


@inline
def _split(
    site: Site,
    runs: Runs,
    test: Record,
    rows: Features,
    lane: int,
    floor: float,
    scratch: Scratch,
    depth: int,
) -> tuple[int, int]:
    """Route the node's entries class by class, and add its two children."""
    stop, n_runs = site.run_stop[index(runs.stop - 1)], runs.stop - runs.first
    column = lane_column(rows, lane)
    find_shares(
        test,
        site.tree.branches,
        rows,
        column,
        site.entries.row,
        runs.start,
        stop,
        site.child_of,
        site.shares,
    )
    start, first, second = runs.start, Child(runs.start, f32(0)), Child(stop + PACK, f32(0))
    waiting = site.used[TALLIES] + 2 * n_runs  # the second child's tallies, until the first's end
    for run in range(n_runs):
        draws = load(scratch.noise, below(scratch.state, len(scratch.noise) - PACK))
        end = site.run_stop[index(runs.first + run)]
        first, second = divide(
            site.entries,
            start,
            end,
            site.shares,
            start - runs.start,
            floor,
            draws,
            first.stop,
            second.stop,
        )
        add_tally(site, site.tree.tallies[index(runs.first + run)].label, first.weight, first.stop)
        site.tree.tallies[index(waiting + run)].weight = second.weight
        site.run_stop[index(waiting + run)], start = second.stop, end
    close_node(site, depth + 1)
    for run in range(n_runs):
        label, tally = site.tree.tallies[index(runs.first + run)].label, index(waiting + run)
        add_tally(site, label, site.tree.tallies[tally].weight, site.run_stop[tally])
    close_node(site, depth + 1)
    return first.stop, second.stop


@kernel
def grow(
    site: Site,
    sample: Sample,
    rows: Features,
    layout: Layout,
    effort: Effort,
    scratch: Scratch,
    seed: int,
) -> bool:
    """Grow a tree in `site`, overwriting it and `scratch`. False means that it needs more room."""
    scratch.state[0] = seed
    for at in range(len(scratch.noise)):
        scratch.noise[at] = uniform(scratch.state)
    note(site.pending, 0, 0, 0, plant(site, sample))
    n_pending = 1
    while n_pending and not site.used[HALT]:
        n_pending -= 1
        visit = site.pending[index(n_pending)]
        node, stop = site.tree.nodes[index(visit.node)], i64(visit.stop)
        depth = node.depth
        runs = runs_of(site, visit.node, i64(visit.start))
        if depth >= effort.max_depth or node.weight < effort.least_split:
            continue
        if minority_weight(site, runs) <= effort.least_minority:
            continue
        if not _has_room(site, runs, stop):
            return False
        test = site.tree.tests[site.used[TESTS]]
        lane = find_split(test, site, runs, rows, layout, effort, scratch)
        if lane < 0:
            continue
        child, n_tallies = site.used[NODES] - 1, site.used[TALLIES]
        first, second = _split(site, runs, test, rows, lane, effort.floor, scratch, depth)
        if (
            min(site.tree.nodes[child].weight, site.tree.nodes[child + 1].weight)
            <= effort.least_leaf
        ):
            site.used[NODES], site.used[TALLIES] = child + 1, n_tallies
            site.tree.nodes[child].weight = site.tree.nodes[child].depth = 0
            continue
        test.feature, test.child, node.test = layout.feature[lane], child, site.used[TESTS]
        site.used[TESTS] += 1
        site.used[BRANCHES] += test.stop_branch - test.first_branch
        note(site.pending, n_pending, child, runs.start, first)
        note(site.pending, n_pending + 1, child + 1, stop + PACK, second)
        n_pending += 2
    return True
