"""Grows a fuzzy ID3 tree: one child per fuzzy set or level, by information gain."""

from typing import NamedTuple

import numpy as np

from mistwood.trees.branching import FULL, GOLDEN, Parts, branch, make_parts
from mistwood.trees.building import (
    BRANCHES,
    HALT,
    NODES,
    TALLIES,
    Runs,
    Sample,
    Site,
    add_branch,
    add_tally,
    close_node,
    minority_weight,
    open_multiway,
    plant,
    runs_of,
)
from mistwood.trees.descent import note
from mistwood.trees.entropy import NO_GAIN, beats, xlogx
from mistwood.trees.jit import Array, Number, below, i64, index, inline, kernel, uniform
from mistwood.trees.layout import LEAF, MISSING, Features


class Limits(NamedTuple):
    floor: float  # the lightest part that a row is cut into; a lone part cannot make a node impure
    least_leaf: float  # a lighter child is left out, and its parent answers for it
    most_purity: float  # a node whose heaviest class has this share is a leaf
    max_depth: int
    draws: Array  # how many columns compete, for each number of columns not yet used


class Desk(NamedTuple):
    """What the grower works with, besides its Site."""

    state: Array  # of the tree's random stream
    columns: Array  # a node at depth d may use all but the last d
    in_class: Array  # weight per level, of one class; zero between uses
    in_node: Array  # the same for all classes
    seen_in_class: Array
    seen_in_node: Array
    parts: Parts


def make_desk(site: Site, n_levels: Array) -> Desk:
    size = int(n_levels.max()) + 2
    return Desk(
        np.zeros(1, np.uint64),
        np.empty(len(n_levels), np.int64),
        np.zeros(size),
        np.zeros(size),
        np.empty(size, np.int64),
        np.empty(size, np.int64),
        make_parts(len(site.entries.row), size),
    )


@inline
def _weigh(weights: Array, seen: Array, n_seen: int, level: int, weight: float) -> Number:
    seen[index(n_seen)] = level
    n_seen += (weights[index(level)] == 0) & (weight > 0)
    weights[index(level)] += weight
    return n_seen


@inline
def _weigh_run(
    site: Site, start: int, stop: int, features: Features, column: int, desk: Desk
) -> tuple[int, float]:
    """Add a class's rows to `desk.in_class`. Returns its number of levels, and its blank weight."""
    n_levels, blends, n_seen, blank = features.n_levels[column], features.blends, 0, 0.0
    listing = n_levels > stop - start  # otherwise it is cheaper to look at every level afterwards
    for at in range(start, stop):
        code = features.centre[index(column), site.entries.row[index(at)]]
        weight = float(site.entries.weight[index(at)])
        if code >= 0:
            level = int(code)
            second = weight * (code - level)
            if listing:
                n_seen = _weigh(desk.in_class, desk.seen_in_class, n_seen, level, weight - second)
                n_seen = _weigh(desk.in_class, desk.seen_in_class, n_seen, level + 1, second)
            else:
                desk.in_class[index(level)] += weight - second
                if features.vague[column]:
                    desk.in_class[index(level + 1)] += second
        elif code == MISSING:
            blank += weight
        else:
            for item in range(blends.start[-2 - int(code)], blends.start[-1 - int(code)]):
                part = weight * blends.share[item]
                n_seen = _weigh(desk.in_class, desk.seen_in_class, n_seen, blends.level[item], part)
    if not listing:
        n_seen = 0
        for level in range(n_levels):
            desk.seen_in_class[index(n_seen)] = level
            n_seen += desk.in_class[level] > 0
    return n_seen, blank


@inline
def information_gain(site: Site, runs: Runs, features: Features, column: int, desk: Desk) -> Number:
    """The gain per row of splitting on `column`, with blank cells shared equally by its levels."""
    n_levels, start, n_in_node = features.n_levels[column], runs.start, 0
    gain = weight = blank = 0.0
    for run in range(runs.first, runs.stop):
        stop = site.run_stop[index(run)]
        n_seen, class_blank = _weigh_run(site, start, stop, features, column, desk)
        class_weight, share = class_blank, class_blank / n_levels
        gain += (n_levels - n_seen) * xlogx(share)
        for at in range(n_seen):
            level = desk.seen_in_class[at]
            known, desk.in_class[index(level)] = desk.in_class[index(level)], 0
            n_in_node = _weigh(desk.in_node, desk.seen_in_node, n_in_node, level, known)
            gain, class_weight = gain + xlogx(known + share), class_weight + known
        gain -= xlogx(class_weight)
        start, weight, blank = stop, weight + class_weight, blank + class_blank
    gain += xlogx(weight) - (n_levels - n_in_node) * xlogx(blank / n_levels)
    for at in range(n_in_node):
        level = index(desk.seen_in_node[at])
        gain -= xlogx(desk.in_node[level] + blank / n_levels)
        desk.in_node[level] = 0
    return gain / weight


@inline
def _choose(site: Site, runs: Runs, features: Features, unused: int, draws: int, desk: Desk) -> int:
    """The best of `draws` random columns, or of more if those have no gain; -1 if none has any.

    The winner is moved to the end of the unused columns.
    """
    columns, best, best_at = desk.columns, 0.0, -1
    for at in range(unused):
        if at >= draws and best_at >= 0:
            break
        drawn = at + below(desk.state, unused - at)
        columns[at], columns[drawn] = columns[drawn], columns[at]
        gain = information_gain(site, runs, features, columns[at], desk)
        if gain >= NO_GAIN and (best_at < 0 or beats(gain, columns[at], best, columns[best_at])):
            best, best_at = gain, at
    if best_at < 0:
        return -1
    columns[best_at], columns[unused - 1] = columns[unused - 1], columns[best_at]
    return int(columns[unused - 1])


@inline
def _weight_of(site: Site, start: int, stop: int) -> float:
    weight = 0.0
    for at in range(start, stop):
        weight += site.entries.weight[at]
    return weight


@inline
def _add_child(site: Site, runs: Runs, parts: Parts, start: int, stop: int, depth: int) -> None:
    """Tally the entries `start:stop`, which `branch` has just made from those of `runs`."""
    at, run = start, runs.first
    while at < stop:
        while site.run_stop[index(run)] <= parts.sorted_source[index(at - runs.start)]:
            run += 1
        weight, run_stop = 0.0, site.run_stop[index(run)]
        while at < stop and parts.sorted_source[index(at - runs.start)] < run_stop:
            weight, at = weight + site.entries.weight[index(at)], at + 1
        add_tally(site, site.tree.tallies[index(run)].label, weight, at)
    close_node(site, depth)


@kernel
def grow(
    site: Site, sample: Sample, features: Features, limits: Limits, desk: Desk, seed: int
) -> bool:
    """Grow a tree in `site`, overwriting it and `desk`. False means that it needs more room."""
    desk.state[0], n_columns = seed, 0
    for column in range(len(features.n_levels)):
        desk.columns[n_columns] = column
        n_columns += features.n_levels[column] > 1
    note(site.pending, 0, 0, 0, plant(site, sample))
    n_pending, parts = 1, desk.parts
    while n_pending and not site.used[HALT]:
        n_pending -= 1
        at, start, stop = (
            site.pending[n_pending].node,
            site.pending[n_pending].start,
            site.pending[n_pending].stop,
        )
        node, runs = site.tree.nodes[at], runs_of(site, at, i64(start))
        if node.depth >= min(limits.max_depth, n_columns) or node.weight < limits.least_leaf:
            continue
        minority = minority_weight(site, runs)
        if minority <= (1 - limits.most_purity) * node.weight or minority < 2 * limits.floor:
            continue
        unused = n_columns - node.depth
        column = _choose(site, runs, features, unused, limits.draws[unused], desk)
        if column < 0:
            continue
        draw = uniform(desk.state)
        count = branch(
            features,
            column,
            site.entries,
            runs.start,
            i64(stop),
            limits.floor,
            draw,
            GOLDEN,
            parts,
        )
        if (
            count == FULL
            or site.used[NODES] + count >= len(site.tree.nodes)
            or site.used[BRANCHES] + count >= len(site.tree.branches)
            or site.used[TALLIES] + parts.stop[count - 1] - start >= len(site.tree.tallies)
        ):
            return False
        for child in range(count):
            first, end = parts.stop[child - 1] if child else runs.start, parts.stop[child]
            if limits.least_leaf and _weight_of(site, first, end) < limits.least_leaf:
                continue
            if node.test == LEAF:
                open_multiway(site, at, column)
            note(site.pending, n_pending, add_branch(site, parts.present[child]), first, end)
            _add_child(site, runs, parts, first, end, node.depth + 1)
            n_pending += 1
    return True
