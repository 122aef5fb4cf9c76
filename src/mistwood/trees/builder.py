"""A tree under construction: the arrays that every grower fills, and how they become a Tree."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from mistwood.arrays import Floats32, Indices, Ints32, Records
from mistwood.errors import InputError
from mistwood.kernels.jit import Number, i64, inline, u64
from mistwood.threads import run_long
from mistwood.trees.binary_routing import UNLISTED, NodeRows, make_node_rows, put
from mistwood.trees.descent import TOO_SOFT, VISIT
from mistwood.trees.layout import (
    BRANCH,
    CLASS_WEIGHT,
    LEAF,
    MULTIWAY,
    NODE,
    SPLIT,
    Tree,
    join_records,
)

NODES, SPLITS, CLASS_COUNTS, BRANCHES = range(4)  # places in `used`
STOP, ITEMS_DONE = range(2)  # in `signal`: set by the caller to give up, and items in leaves so far
LONG_ITEMS = 100_000  # a tree on so many is watched for Ctrl-C
MAX_NODES = 10_000_000  # or 64 per row, if that is more


class WeightedRows(NamedTuple):
    """What a tree learns from: one item per row and class, ordered by class."""

    row: Indices  # (n_items,)
    label: Indices  # (n_items,)
    weight: Floats32  # (n_items,)


class TreeBuffers(NamedTuple):
    """The arrays that one tree is grown in, reused from tree to tree.

    A node's entries stay ordered by class, so each of its class counts is also a run of entries,
    which ends at `run_stop[count_at]`. Reading a node costs nothing for the classes that it lacks.
    """

    tree: Tree
    used: Indices  # (4,): how much of each of the tree's arrays is filled
    signal: Indices  # (8,): see STOP
    run_stop: Indices  # (n_class_counts,)
    pending: Records  # (n_nodes,) of VISIT: the nodes yet to be split
    entries: NodeRows
    shares: Floats32  # (n_items,): of each entry of a node, for the second child
    child_of: Ints32  # (n_levels + 1,)


class ClassRuns(NamedTuple):
    """Entries from `start`, in the runs of the class counts `first:stop`."""

    start: int
    first: int
    stop: int


class Builder:
    """Runs a grower, and runs it again with twice the capacity for as long as it runs out."""

    def __init__(self, n_items: int, n_levels: int, is_watched: bool = False) -> None:
        """If it `is_watched`, the caller sets and clears `signal`."""
        self.signal = np.zeros(8, np.int64)  # a cache line of its own
        self._must_watch = n_items + 16 >= LONG_ITEMS and not is_watched
        self._n_items, self._n_levels = n_items + 16, n_levels
        self._buffers = self._make_buffers(4)

    def _make_buffers(self, capacity: int) -> TreeBuffers:
        self._capacity, size = capacity, capacity * self._n_items
        tree = Tree(
            np.empty(size, NODE),
            np.empty(size, SPLIT),
            np.empty(4 * size, CLASS_WEIGHT),
            np.empty(size + self._n_levels, BRANCH),
        )
        return TreeBuffers(
            tree,
            np.zeros(4, np.int64),
            self.signal,
            np.empty(4 * size, np.int64),
            np.empty(size, VISIT),
            make_node_rows(4 * size),
            np.zeros(self._n_items, np.float32),
            np.full(self._n_levels + 1, UNLISTED, np.int32),
        )

    def _run(self, grow: Callable[..., bool], *arguments: Any) -> bool:
        if not self._must_watch:
            return grow(self._buffers, *arguments)
        self.signal[STOP] = 0
        return run_long(partial(grow, self._buffers, *arguments), partial(self.signal.put, STOP, 1))

    def build(self, grow: Callable[..., bool], *arguments: Any) -> Tree:
        """`grow` takes the buffers and the `arguments`, and says whether they were enough."""
        while not self._run(grow, *arguments):
            if self._capacity * self._n_items > max(MAX_NODES, 64 * self._n_items):
                raise InputError(TOO_SOFT)
            self._buffers = self._make_buffers(2 * self._capacity)
        filled = zip(self._buffers.tree, self._buffers.used.tolist(), strict=True)
        return Tree(*(join_records([part[:n]]) for part, n in filled))


@inline
def add_class_count(buffers: TreeBuffers, label: int, weight: float, stop: int) -> None:
    """Record a class, if it has weight, for the node that `close_node` will add."""
    count_at = u64(buffers.used[CLASS_COUNTS])
    count = buffers.tree.class_counts[count_at]
    count.label, count.weight = label, weight
    buffers.run_stop[count_at] = stop
    buffers.used[CLASS_COUNTS] += weight > 0


@inline
def close_node(buffers: TreeBuffers, depth: int) -> None:
    """Add a leaf that holds the class counts added since the last one."""
    node, end = buffers.tree.nodes[buffers.used[NODES] - 1], buffers.tree.nodes[buffers.used[NODES]]
    weight = 0.0
    for count_at in range(node.first_count, buffers.used[CLASS_COUNTS]):
        weight += buffers.tree.class_counts[u64(count_at)].weight
    node.weight, node.depth = weight, depth
    end.split, end.first_count, end.weight, end.depth = LEAF, buffers.used[CLASS_COUNTS], 0, 0
    buffers.used[NODES] += 1


@inline
def start_tree(buffers: TreeBuffers) -> None:
    used = buffers.used
    used[NODES], used[SPLITS], used[CLASS_COUNTS], used[BRANCHES] = 1, 0, 0, 0
    buffers.tree.nodes[0].split, buffers.tree.nodes[0].first_count = LEAF, 0


@inline
def init_root(buffers: TreeBuffers, sample: WeightedRows) -> int:
    """Start a tree whose root holds the items that have any weight. Returns how many they are."""
    start_tree(buffers)
    stop, weight = 0, 0.0
    for item in range(len(sample.row)):
        put(buffers.entries, stop, sample.row[item], sample.weight[item])
        stop += sample.weight[item] > 0
        weight += sample.weight[item]
        if item + 1 == len(sample.row) or sample.label[item + 1] != sample.label[item]:
            add_class_count(buffers, sample.label[item], weight, stop)
            weight = 0.0
    close_node(buffers, 0)
    return stop


@inline
def runs_of(buffers: TreeBuffers, node: int, start: int) -> ClassRuns:
    nodes = buffers.tree.nodes
    return ClassRuns(
        start, i64(nodes[u64(node)].first_count), i64(nodes[u64(node + 1)].first_count)
    )


@inline
def minority_weight(buffers: TreeBuffers, runs: ClassRuns) -> float:
    """The weight outside the heaviest class."""
    weight = heaviest = 0.0
    for count_at in range(runs.first, runs.stop):
        weight += buffers.tree.class_counts[u64(count_at)].weight
        heaviest = max(heaviest, buffers.tree.class_counts[u64(count_at)].weight)
    return weight - heaviest


@inline
def open_multiway(buffers: TreeBuffers, node: int, feature: int) -> None:
    """Give `node` a multiway split, whose children are the nodes added next."""
    split = buffers.tree.splits[buffers.used[SPLITS]]
    split.kind, split.feature, split.child = MULTIWAY, feature, buffers.used[NODES] - 1
    split.cut = split.half_width = split.scale = split.share = 0
    split.first_branch = split.stop_branch = buffers.used[BRANCHES]
    buffers.tree.nodes[node].split = buffers.used[SPLITS]
    buffers.used[SPLITS] += 1


@inline
def add_branch(buffers: TreeBuffers, level: int) -> Number:
    """Lead `level` of the last multiway split to the node that is added next, and return that."""
    split = buffers.tree.splits[buffers.used[SPLITS] - 1]
    added = buffers.tree.branches[buffers.used[BRANCHES]]
    added.level, added.child = level, split.stop_branch - split.first_branch
    buffers.used[BRANCHES] += 1
    split.stop_branch = buffers.used[BRANCHES]
    return buffers.used[NODES] - 1
