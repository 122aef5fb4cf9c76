"""One tree from a trunk and the subtrees that were grown in its buckets."""

from collections.abc import Mapping

import numpy as np

from mistwood.trees.jit import Array
from mistwood.trees.layout import (
    LEAF,
    MULTIWAY,
    NO_TREE,
    NODE,
    TALLY,
    Tree,
    join_records,
)
from mistwood.trees.packing import link_trees


def graft(trunk: Tree, subtrees: Mapping[int, Tree], n_classes: int) -> Tree:
    """The tree as a grower would have left it. A bucket without a subtree is left out."""
    weights = _sum_upward(trunk, subtrees, n_classes)
    pieces, pending = list[Tree](), list[int]()

    def filled(node: int) -> list[int]:
        return [child for child in trunk.children(node) if weights[child].any()]

    def add(node: int) -> None:
        while len(only := filled(node)) == 1 and trunk.test_of(node)["kind"] != MULTIWAY:
            [node] = only
        is_leaf = node in subtrees and not len(subtrees[node].tests)
        pieces.append(_node_piece(weights[node], is_leaf))
        pending.append(node)

    add(0)
    while pending:  # in the order of growth, which `link_trees` replays
        node = pending.pop()
        if node in subtrees:
            pieces.append(_below_root(subtrees[node]))
            continue
        pieces.append(_test_piece(trunk, node, filled(node)))
        for child in filled(node):
            add(child)
    pieces.append(_node_piece(np.zeros(0), is_leaf=True))  # which closes the array
    tree = Tree._make(map(join_records, zip(*pieces, strict=True)))
    tree.tests["stop_branch"] -= tree.tests["first_branch"]
    tree.tests["first_branch"] = 0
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


# A piece is a stretch of each of a tree's arrays, in which a node counts its tallies.


def _node_piece(weights: Array, is_leaf: bool) -> Tree:
    tallies = np.array([(label, weights[label]) for label in np.flatnonzero(weights)], TALLY)
    nodes = np.array([(LEAF if is_leaf else 0, len(tallies), 0, 0)], NODE)
    return NO_TREE._replace(nodes=nodes, tallies=tallies)


def _test_piece(trunk: Tree, node: int, children: list[int]) -> Tree:
    test = trunk.test_of(node).copy()
    branches = trunk.branches[test["first_branch"] : test["stop_branch"]]
    if test["kind"] == MULTIWAY:
        branches = branches[np.array(children) - test["child"]]
        branches["child"] = np.arange(len(children))
        test["stop_branch"] = test["first_branch"] + len(children)
    return NO_TREE._replace(tests=np.array([test]), branches=branches)


def _below_root(subtree: Tree) -> Tree:
    nodes, first = join_records([subtree.nodes[1:-1]]), subtree.nodes["first_tally"]
    nodes["first_tally"] = np.diff(first[1:])
    return subtree._replace(nodes=nodes, tallies=subtree.tallies[first[1] :])
