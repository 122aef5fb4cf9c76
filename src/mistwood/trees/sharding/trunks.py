"""Trunks: the top of a tree, which routes a large table's rows to buckets that fit in memory.

A bucket is a leaf of the trunk, and goes by its node's number. A trunk has no class counts.
"""

from typing import Any, NamedTuple

import numpy as np

from mistwood.arrays import Array, Floats
from mistwood.kernels.jit import kernel, u64
from mistwood.trees.descent import Traversal, descend
from mistwood.trees.layout import BRANCH, LEAF, MULTIWAY, NODE, SPLIT, Tree, tree_at
from mistwood.trees.multiway_routing import OUT_OF_CAPACITY


class Trunk(NamedTuple):
    tree: Tree
    class_rows: Floats  # (n_nodes, n_classes), as far as the sample tells
    split_on: list[tuple[int, ...]]  # the features split on above each node


def cut_trunk(tree: Tree, scale: Array, max_rows: int, n_levels: Array) -> Trunk:
    """The nodes of `tree` down to those that stand for `max_rows` rows or fewer.

    `tree` was grown on a sample, of which a row stands for the `scale` of its class. A multiway
    split gets a child for every level, since the table may hold levels that the sample did not.
    """
    sources: list[int | None] = [0]
    split_on: list[tuple[int, ...]] = [()]
    nodes, splits, branches, class_rows = [], list[Any](), list[Any](), []
    for at, source in enumerate(sources):  # which grows meanwhile, level by level
        class_rows.append(_class_weights(tree, source, len(scale)) * scale)
        is_split = class_rows[-1].sum() > max_rows and tree.nodes[source]["split"] != LEAF
        nodes.append((len(splits) if is_split else LEAF, 0, 1, len(split_on[at])))
        if not is_split:
            continue
        split = tree.splits[tree.nodes[source]["split"]].copy()
        listed = tree.branches[split["first_branch"] : split["stop_branch"]].tolist()
        children = [split["child"], split["child"] + 1]
        if split["kind"] == MULTIWAY:
            grown = {level: split["child"] + child for level, child in listed}
            listed = [(level, level) for level in range(n_levels[split["feature"]])]
            children = [grown.get(level) for level, _ in listed]
        split["child"], split["first_branch"] = len(sources), len(branches)
        split["stop_branch"] = len(branches) + len(listed)
        splits.append(split)
        branches += listed
        sources += children
        split_on += [(*split_on[at], int(split["feature"]))] * len(children)
    parts = np.array([*nodes, (LEAF, 0, 0, 0)], NODE), np.array(splits, SPLIT)
    top = Tree(*parts, tree.class_counts[:0].copy(), np.array(branches, BRANCH))
    return Trunk(top, np.array(class_rows), split_on)


def _class_weights(tree: Tree, node: int | None, n_classes: int) -> Array:
    return np.zeros(n_classes) if node is None else tree.class_weights(node, n_classes)


@kernel
def find_buckets(
    traversal: Traversal, first: int, _path: Any, row_seed: int, buckets: Array
) -> int:
    """Write each row's bucket under the trunks from `first` on to `buckets` (rows × trunks).

    Returns the trunk that `descent` was too small for, or the number of trunks.
    """
    directory, _, tree_mask, _, descent = traversal
    for tree_index in range(first, len(directory)):
        tree = tree_at(directory, tree_index)
        n_visits = descend(tree, traversal, tree_mask[tree_index], 0.0, row_seed + tree_index)
        if n_visits == OUT_OF_CAPACITY:
            return tree_index
        for visit in descent.visits[:n_visits]:
            for entry in range(visit.start, visit.stop):
                buckets[descent.reached.row[u64(entry)], tree_index] = visit.node
    return len(directory)
