"""Trunks: the top of a tree, which deals a large table's rows to buckets that fit in memory.

A bucket is a leaf of the trunk, and goes by its node's number. A trunk has no tallies.
"""

from typing import Any, NamedTuple

import numpy as np

from mistwood.trees.branching import FULL
from mistwood.trees.descent import Trail, descend
from mistwood.trees.jit import Array, index, kernel
from mistwood.trees.layout import BRANCH, LEAF, MULTIWAY, NODE, TEST, Features, Tree, tree_at


class Trunk(NamedTuple):
    tree: Tree
    class_rows: Array  # nodes × classes, as far as the sample tells
    tested: list[tuple[int, ...]]  # the features tested above each node


def cut_trunk(tree: Tree, scale: Array, most_rows: int, n_levels: Array) -> Trunk:
    """The nodes of `tree` down to those that stand for `most_rows` rows or fewer.

    `tree` was grown on a sample, of which a row stands for the `scale` of its class. A multiway
    test gets a child for every level, since the table may hold levels that the sample did not.
    """
    sources: list[int | None] = [0]
    tested: list[tuple[int, ...]] = [()]
    nodes, tests, branches, class_rows = [], list[Any](), list[Any](), []
    for at, source in enumerate(sources):  # which grows meanwhile, level by level
        class_rows.append(_class_weights(tree, source, len(scale)) * scale)
        is_split = class_rows[-1].sum() > most_rows and tree.nodes[source]["test"] != LEAF
        nodes.append((len(tests) if is_split else LEAF, 0, 1, len(tested[at])))
        if not is_split:
            continue
        test = tree.tests[tree.nodes[source]["test"]].copy()
        listed = tree.branches[test["first_branch"] : test["stop_branch"]].tolist()
        children = [test["child"], test["child"] + 1]
        if test["kind"] == MULTIWAY:
            grown = {level: test["child"] + child for level, child in listed}
            listed = [(level, level) for level in range(n_levels[test["feature"]])]
            children = [grown.get(level) for level, _ in listed]
        test["child"], test["first_branch"] = len(sources), len(branches)
        test["stop_branch"] = len(branches) + len(listed)
        tests.append(test)
        branches += listed
        sources += children
        tested += [(*tested[at], int(test["feature"]))] * len(children)
    parts = np.array([*nodes, (LEAF, 0, 0, 0)], NODE), np.array(tests, TEST)
    top = Tree(*parts, tree.tallies[:0].copy(), np.array(branches, BRANCH))
    return Trunk(top, np.array(class_rows), tested)


def _class_weights(tree: Tree, node: int | None, n_classes: int) -> Array:
    return np.zeros(n_classes) if node is None else tree.class_weights(node, n_classes)


@kernel
def find_buckets(
    directory: Array,
    first: int,
    features: Features,
    voters: Array,
    floor: float,
    trail: Trail,
    _path: Any,
    luck: int,
    buckets: Array,
) -> int:
    """Write each row's bucket under the trunks from `first` on to `buckets` (rows × trunks).

    Returns the trunk that `trail` was too small for, or the number of trunks.
    """
    for member in range(first, len(directory)):
        tree = tree_at(directory, member)
        n_visits = descend(tree, features, voters[member], floor, 0.0, trail, luck + member)
        if n_visits == FULL:
            return member
        for visit in trail.visits[:n_visits]:
            for entry in range(visit.start, visit.stop):
                buckets[trail.reached.row[index(entry)], member] = visit.node
    return len(directory)
