"""A tree under construction: the arrays that every grower fills, and how they become a Tree."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mistwood.errors import InputError
from mistwood.threads import run_long
from mistwood.trees.descent import TOO_SOFT, VISIT
from mistwood.trees.jit import Array, Number, i64, index, inline
from mistwood.trees.layout import BRANCH, LEAF, MULTIWAY, NODE, TALLY, TEST, Tree, join_records
from mistwood.trees.routing import UNLISTED, Entries, make_entries, put

NODES, TESTS, TALLIES, BRANCHES, HALT = range(5)
LONG_ITEMS = 100_000  # a tree on so many is watched for Ctrl-C
MOST_NODES = 10_000_000  # or 64 per row, if that is more


class Sample(NamedTuple):
    """What a tree learns from: one item per row and class, ordered by class."""

    row: Array
    label: Array
    weight: Array


class Site(NamedTuple):
    """Room to grow one tree in, reused from tree to tree.

    A node's entries stay ordered by class, so each of its tallies is also a run of entries, which
    ends at `run_stop[tally]`. Nothing that reads a node pays for the classes that it lacks.
    """

    tree: Tree
    used: Array  # how much of each of the tree's arrays is filled, and whether to HALT
    run_stop: Array
    pending: Array
    entries: Entries
    shares: Array
    child_of: Array


class Runs(NamedTuple):
    """Entries from `start`, in the runs of the tallies `first:stop`."""

    start: int
    first: int
    stop: int


class Builder:
    """Runs a grower, and runs it again in twice the room for as long as it runs out."""

    def __init__(self, n_items: int, n_levels: int) -> None:
        self._n_items, self._n_levels = n_items + 16, n_levels
        self._site = self._make_site(4)

    def _make_site(self, room: int) -> Site:
        self._room, size = room, room * self._n_items
        tree = Tree(
            np.empty(size, NODE),
            np.empty(size, TEST),
            np.empty(4 * size, TALLY),
            np.empty(size + self._n_levels, BRANCH),
        )
        return Site(
            tree,
            np.zeros(5, np.int64),
            np.empty(4 * size, np.int64),
            np.empty(size, VISIT),
            make_entries(4 * size),
            np.zeros(self._n_items, np.float32),
            np.full(self._n_levels + 1, UNLISTED, np.int32),
        )

    def _run(self, grow: Callable[[Site], bool]) -> bool:
        site = self._site
        if self._n_items < LONG_ITEMS:
            return grow(site)
        site.used[HALT] = 0
        return run_long(lambda: grow(site), stop=lambda: site.used[HALT:].fill(1))

    def build(self, grow: Callable[[Site], bool]) -> Tree:
        while not self._run(grow):
            if self._room * self._n_items > max(MOST_NODES, 64 * self._n_items):
                raise InputError(TOO_SOFT)
            self._site = self._make_site(2 * self._room)
        filled = zip(self._site.tree, self._site.used[:HALT].tolist(), strict=True)
        return Tree(*(join_records([part[:n]]) for part, n in filled))


@inline
def add_tally(site: Site, label: int, weight: float, stop: int) -> None:
    """Record a class, if it has weight, for the node that `close_node` will add."""
    tally = index(site.used[TALLIES])
    site.tree.tallies[tally].label, site.tree.tallies[tally].weight = label, weight
    site.run_stop[tally] = stop
    site.used[TALLIES] += weight > 0


@inline
def close_node(site: Site, depth: int) -> None:
    """Add a leaf that holds the tallies added since the last one."""
    node, end = site.tree.nodes[site.used[NODES] - 1], site.tree.nodes[site.used[NODES]]
    weight = 0.0
    for tally in range(node.first_tally, site.used[TALLIES]):
        weight += site.tree.tallies[index(tally)].weight
    node.weight, node.depth = weight, depth
    end.test, end.first_tally, end.weight, end.depth = LEAF, site.used[TALLIES], 0, 0
    site.used[NODES] += 1


@inline
def start_tree(site: Site) -> None:
    site.used[NODES], site.used[TESTS], site.used[TALLIES], site.used[BRANCHES] = 1, 0, 0, 0
    site.tree.nodes[0].test, site.tree.nodes[0].first_tally = LEAF, 0


@inline
def plant(site: Site, sample: Sample) -> int:
    """Start a tree whose root holds the items that have any weight. Returns how many they are."""
    start_tree(site)
    stop, weight = 0, 0.0
    for item in range(len(sample.row)):
        put(site.entries, stop, sample.row[item], sample.weight[item])
        stop += sample.weight[item] > 0
        weight += sample.weight[item]
        if item + 1 == len(sample.row) or sample.label[item + 1] != sample.label[item]:
            add_tally(site, sample.label[item], weight, stop)
            weight = 0.0
    close_node(site, 0)
    return stop


@inline
def runs_of(site: Site, node: int, start: int) -> Runs:
    nodes = site.tree.nodes
    return Runs(
        start,
        i64(nodes[index(node)].first_tally),
        i64(nodes[index(node + 1)].first_tally),
    )


@inline
def minority_weight(site: Site, runs: Runs) -> float:
    """The weight outside the heaviest class."""
    weight = heaviest = 0.0
    for tally in range(runs.first, runs.stop):
        weight += site.tree.tallies[index(tally)].weight
        heaviest = max(heaviest, site.tree.tallies[index(tally)].weight)
    return weight - heaviest


@inline
def open_multiway(site: Site, node: int, feature: int) -> None:
    """Give `node` a multiway test, whose children are the nodes added next."""
    test = site.tree.tests[site.used[TESTS]]
    test.kind, test.feature, test.child = MULTIWAY, feature, site.used[NODES] - 1
    test.cut = test.half_width = test.scale = test.share = 0
    test.first_branch = test.stop_branch = site.used[BRANCHES]
    site.tree.nodes[node].test = site.used[TESTS]
    site.used[TESTS] += 1


@inline
def add_branch(site: Site, level: int) -> Number:
    """Lead `level` of the last multiway test to the node that is added next, and return that."""
    test, added = site.tree.tests[site.used[TESTS] - 1], site.tree.branches[site.used[BRANCHES]]
    added.level, added.child = level, test.stop_branch - test.first_branch
    site.used[BRANCHES] += 1
    test.stop_branch = site.used[BRANCHES]
    return site.used[NODES] - 1
