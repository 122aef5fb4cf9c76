"""A forest as the few arrays that describe it, and back. Unpacking proves that they are trees."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from mistwood.arrays import Array, Bools, Floats32, Indices, Ints32
from mistwood.kernels.jit import inline, kernel
from mistwood.trees.layout import (
    BRANCH,
    CLASS_WEIGHT,
    LEAF,
    MULTIWAY,
    NODE,
    SPLIT,
    Forest,
    Tree,
    join_records,
    tree_at,
)


class SerializedForest(NamedTuple):
    """All trees end to end. Links, depths and node weights follow from the order of growth."""

    sizes: Indices  # (n_trees, 4): nodes, splits, class counts, branches
    is_split: Bools  # (n_nodes,)
    n_counts: Array  # (n_nodes,) uint16
    kind: Ints32  # (n_splits,), as are the next six
    feature: Ints32
    cut: Floats32
    half_width: Floats32
    scale: Floats32
    share: Floats32
    n_branches: Ints32
    label: Ints32  # (n_class_counts,)
    weight: Floats32  # (n_class_counts,)
    level: Ints32  # (n_branches,)
    child: Ints32  # (n_branches,)


_SPLIT_FIELDS = ("kind", "feature", "cut", "half_width", "scale", "share")


def pack(forest: Forest) -> SerializedForest:
    nodes, splits, class_counts, branches = map(join_records, zip(*forest.trees, strict=True))
    return SerializedForest._make(
        [
            forest.directory[:, :, 1],
            nodes["split"] != LEAF,
            np.maximum(np.diff(nodes["first_count"], append=0), 0).astype(np.uint16),
            *(splits[field] for field in _SPLIT_FIELDS),
            splits["stop_branch"] - splits["first_branch"],
            *(part[field] for part in (class_counts, branches) for field in part.dtype.names or ()),
        ]
    )


def unpack(packed: SerializedForest) -> Forest:
    """Raises ValueError unless the arrays are whole trees. What they refer to is not checked."""
    sizes = packed.sizes
    lengths = [len(packed.is_split), len(packed.kind), len(packed.label), len(packed.level)]
    if sizes.dtype != np.int64 or sizes.shape[1:] != (4,) or (sizes < [2, 0, 0, 0]).any():
        raise ValueError("tree sizes")
    if sizes.sum(axis=0, dtype=float).tolist() != lengths:
        raise ValueError("tree sizes")
    nodes, splits, class_counts, branches = map(
        np.zeros, lengths, (NODE, SPLIT, CLASS_WEIGHT, BRANCH)
    )
    nodes["split"], nodes["first_count"] = np.where(packed.is_split, 0, LEAF), packed.n_counts
    splits["stop_branch"] = packed.n_branches
    for part, fields in (
        (splits, _SPLIT_FIELDS),
        (class_counts, CLASS_WEIGHT.names),
        (branches, BRANCH.names),
    ):
        for field in fields or ():
            part[field] = getattr(packed, field)
    parts = map(np.split, (nodes, splits, class_counts, branches), np.cumsum(sizes[:-1], axis=0).T)
    return link_trees(map(Tree._make, zip(*parts, strict=True)))


def link_trees(trees: Iterable[Tree]) -> Forest:
    """Fill in, in place, all that follows from the order of growth.

    A node comes with its number of class counts as `first_count`, and a split with its number
    of branches as `stop_branch`.
    """
    forest = Forest(tuple(trees))
    if not _link_all(forest.directory, np.empty(forest.max_nodes, np.int64)):
        raise ValueError("tree structure")
    return forest


@inline
def _weigh_nodes(tree: Tree) -> bool:
    """Turn each node's number of class counts into its first one."""
    first = 0
    for at in range(len(tree.nodes) - 1):
        stop, weight = first + tree.nodes[at].first_count, 0.0
        if not first < stop <= len(tree.class_counts):
            return False
        for count_at in range(first, stop):
            weight += tree.class_counts[count_at].weight
        tree.nodes[at].first_count, tree.nodes[at].weight, first = first, weight, stop
    tree.nodes[-1].first_count, tree.nodes[-1].split = first, LEAF
    return first == len(tree.class_counts)


@inline
def _link(tree: Tree, pending: Array) -> bool:
    """Replay the growth: the last node added is split first, and its children are added next."""
    pending[0], n_pending, n_nodes, n_splits, n_branches = 0, 1, 1, 0, 0
    while n_pending:
        n_pending -= 1
        node = tree.nodes[pending[n_pending]]
        if node.split == LEAF:
            continue
        if n_splits == len(tree.splits):
            return False
        split = tree.splits[n_splits]
        listed = split.stop_branch
        count = listed if split.kind == MULTIWAY else 2
        if not (
            0 <= listed <= len(tree.branches) - n_branches and 0 < count < len(tree.nodes) - n_nodes
        ):
            return False
        for at in range(listed):
            child = tree.branches[n_branches + at].child
            if not 0 <= child < count or (split.kind == MULTIWAY and child != at):
                return False
        node.split, split.child = n_splits, n_nodes
        if listed:
            split.first_branch, split.stop_branch = n_branches, n_branches + listed
        for child in range(n_nodes, n_nodes + count):
            tree.nodes[child].depth, pending[n_pending] = node.depth + 1, child
            n_pending += 1
        n_nodes, n_splits, n_branches = n_nodes + count, n_splits + 1, n_branches + listed
    return (
        n_nodes == len(tree.nodes) - 1
        and n_splits == len(tree.splits)
        and n_branches == len(tree.branches)
    )


@kernel
def _link_all(directory: Array, pending: Array) -> bool:
    whole = True
    for tree_index in range(len(directory)):
        tree = tree_at(directory, tree_index)
        whole = whole and _weigh_nodes(tree) and _link(tree, pending)
    return whole
