"""A forest as the few arrays that describe it, and back. Unpacking proves that they are trees."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from mistwood.trees.jit import Array, inline, kernel
from mistwood.trees.layout import (
    BRANCH,
    LEAF,
    MULTIWAY,
    NODE,
    TALLY,
    TEST,
    Forest,
    Tree,
    join_records,
    tree_at,
)


class PackedForest(NamedTuple):
    """All trees end to end. Links, depths and node weights follow from the order of growth."""

    sizes: Array  # trees × (nodes, tests, tallies, branches)
    is_split: Array
    n_tallies: Array
    kind: Array
    feature: Array
    cut: Array
    half_width: Array
    scale: Array
    share: Array
    n_branches: Array
    label: Array
    weight: Array
    level: Array
    child: Array


_TEST_FIELDS = ("kind", "feature", "cut", "half_width", "scale", "share")


def pack(forest: Forest) -> PackedForest:
    nodes, tests, tallies, branches = map(join_records, zip(*forest.trees, strict=True))
    return PackedForest._make(
        [
            forest.directory[:, :, 1],
            nodes["test"] != LEAF,
            np.maximum(np.diff(nodes["first_tally"], append=0), 0).astype(np.uint16),
            *(tests[field] for field in _TEST_FIELDS),
            tests["stop_branch"] - tests["first_branch"],
            *(part[field] for part in (tallies, branches) for field in part.dtype.names),
        ]
    )


def unpack(packed: PackedForest) -> Forest:
    """Raises ValueError unless the arrays are whole trees. What they refer to is not checked."""
    sizes = packed.sizes
    lengths = [len(packed.is_split), len(packed.kind), len(packed.label), len(packed.level)]
    if (
        sizes.dtype != np.int64
        or sizes.shape[1:] != (4,)
        or sizes.min() < 0
        or sizes[:, 0].min() < 2
    ):
        raise ValueError("tree sizes")
    if sizes.sum(axis=0, dtype=float).tolist() != lengths:
        raise ValueError("tree sizes")
    nodes, tests, tallies, branches = map(np.zeros, lengths, (NODE, TEST, TALLY, BRANCH))
    nodes["test"], nodes["first_tally"] = np.where(packed.is_split, 0, LEAF), packed.n_tallies
    tests["stop_branch"] = packed.n_branches
    for part, fields in ((tests, _TEST_FIELDS), (tallies, TALLY.names), (branches, BRANCH.names)):
        for field in fields or ():
            part[field] = getattr(packed, field)
    parts = map(np.split, (nodes, tests, tallies, branches), np.cumsum(sizes[:-1], axis=0).T)
    return link_trees(map(Tree._make, zip(*parts, strict=True)))


def link_trees(trees: Iterable[Tree]) -> Forest:
    """Fill in, in place, all that follows from the order of growth.

    A node comes with its count of tallies as `first_tally`, and a test with its count of branches
    as `stop_branch`.
    """
    forest = Forest(tuple(trees))
    if not _link_all(forest.directory, np.empty(forest.most_nodes, np.int64)):
        raise ValueError("tree structure")
    return forest


@inline
def _weigh_nodes(tree: Tree) -> bool:
    """Turn each node's count of tallies into its first one."""
    first = 0
    for at in range(len(tree.nodes) - 1):
        stop, weight = first + tree.nodes[at].first_tally, 0.0
        if not first < stop <= len(tree.tallies):
            return False
        for tally in range(first, stop):
            weight += tree.tallies[tally].weight
        tree.nodes[at].first_tally, tree.nodes[at].weight, first = first, weight, stop
    tree.nodes[-1].first_tally, tree.nodes[-1].test = first, LEAF
    return first == len(tree.tallies)


@inline
def _link(tree: Tree, pending: Array) -> bool:
    """Replay the growth: the last node added is split first, and its children are added next."""
    pending[0], n_pending, n_nodes, n_tests, n_branches = 0, 1, 1, 0, 0
    while n_pending:
        n_pending -= 1
        node = tree.nodes[pending[n_pending]]
        if node.test == LEAF:
            continue
        if n_tests == len(tree.tests):
            return False
        test = tree.tests[n_tests]
        listed = test.stop_branch
        count = listed if test.kind == MULTIWAY else 2
        if not (
            0 <= listed <= len(tree.branches) - n_branches and 0 < count < len(tree.nodes) - n_nodes
        ):
            return False
        for at in range(listed):
            child = tree.branches[n_branches + at].child
            if not 0 <= child < count or (test.kind == MULTIWAY and child != at):
                return False
        node.test, test.child = n_tests, n_nodes
        if listed:
            test.first_branch, test.stop_branch = n_branches, n_branches + listed
        for child in range(n_nodes, n_nodes + count):
            tree.nodes[child].depth, pending[n_pending] = node.depth + 1, child
            n_pending += 1
        n_nodes, n_tests, n_branches = n_nodes + count, n_tests + 1, n_branches + listed
    return (
        n_nodes == len(tree.nodes) - 1
        and n_tests == len(tree.tests)
        and n_branches == len(tree.branches)
    )


@kernel
def _link_all(directory: Array, pending: Array) -> bool:
    whole = True
    for member in range(len(directory)):
        tree = tree_at(directory, member)
        whole = whole and _weigh_nodes(tree) and _link(tree, pending)
    return whole
