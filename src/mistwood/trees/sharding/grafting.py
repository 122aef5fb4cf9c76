"""One tree from a trunk and the subtrees that were grown in its buckets."""

from collections.abc import Mapping

import numpy as np

from mistwood.arrays import Array
from mistwood.trees.layout import CLASS_WEIGHT, LEAF, MULTIWAY, NO_TREE, NODE, Tree, join_records
from mistwood.trees.serialization import link_trees


def graft(trunk: Tree, subtrees: Mapping[int, Tree], n_classes: int) -> Tree:
    """The tree as a grower would have left it. A bucket without a subtree is left out."""
    weights = _sum_upward(trunk, subtrees, n_classes)
    pieces, pending = list[Tree](), list[int]()

    def filled(node: int) -> list[int]:
        return [child for child in trunk.children(node) if weights[child].any()]

    def add(node: int) -> None:
        while len(only := filled(node)) == 1 and trunk.split_of(node)["kind"] != MULTIWAY:
            [node] = only
        is_leaf = node in subtrees and not len(subtrees[node].splits)
        pieces.append(_node_piece(weights[node], is_leaf))
        pending.append(node)

    add(0)
    while pending:  # in the order of growth, which `link_trees` replays
        node = pending.pop()
        if node in subtrees:
            pieces.append(_below_root(subtrees[node]))
            continue
        pieces.append(_split_piece(trunk, node, filled(node)))
        for child in filled(node):
            add(child)
    pieces.append(_node_piece(np.zeros(0), is_leaf=True))  # which closes the array
    tree = Tree._make(map(join_records, zip(*pieces, strict=True)))
    tree.splits["stop_branch"] -= tree.splits["first_branch"]
    tree.splits["first_branch"] = 0
    return link_trees([tree]).trees[0]


def _sum_upward(trunk: Tree, subtrees: Mapping[int, Tree], n_classes: int) -> Array:
    """Nodes × classes."""
    weights = np.zeros((len(trunk.nodes) - 1, n_classes))
    for node in reversed(range(len(weights))):
        if node in subtrees:
            weights[node] = subtrees[node].class_weights(0, n_classes)
        else:
            weights[node] = weights[trunk.children(node)].sum(axis=0)
    return weights


# A piece is a stretch of each of a tree's arrays, in which a node counts its class counts.


def _node_piece(weights: Array, is_leaf: bool) -> Tree:
    class_counts = np.array(
        [(label, weights[label]) for label in np.flatnonzero(weights)], CLASS_WEIGHT
    )
    nodes = np.array([(LEAF if is_leaf else 0, len(class_counts), 0, 0)], NODE)
    return NO_TREE._replace(nodes=nodes, class_counts=class_counts)


def _split_piece(trunk: Tree, node: int, children: list[int]) -> Tree:
    split = trunk.split_of(node).copy()
    branches = trunk.branches[split["first_branch"] : split["stop_branch"]]
    if split["kind"] == MULTIWAY:
        branches = branches[np.array(children) - split["child"]]
        branches["child"] = np.arange(len(children))
        split["stop_branch"] = split["first_branch"] + len(children)
    return NO_TREE._replace(splits=np.array([split]), branches=branches)


def _below_root(subtree: Tree) -> Tree:
    nodes, first = join_records([subtree.nodes[1:-1]]), subtree.nodes["first_count"]
    nodes["first_count"] = np.diff(first[1:])
    return subtree._replace(nodes=nodes, class_counts=subtree.class_counts[first[1] :])
