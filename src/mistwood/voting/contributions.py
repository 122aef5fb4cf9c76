"""The soft vote taken apart: what the splits on each feature add to it."""

from typing import NamedTuple

import numpy as np

from mistwood.arrays import Array, Floats32, Indices
from mistwood.kernels.jit import f32, inline, kernel, u64
from mistwood.kernels.simd import ROW_LANES, add_to, fill, load, store
from mistwood.trees.descent import DescentBuffers, Traversal, descend
from mistwood.trees.layout import LEAF, Tree, tree_at
from mistwood.trees.multiway_routing import OUT_OF_CAPACITY
from mistwood.voting.batch import EncodedBatch, PathVotes
from mistwood.voting.soft_vote import add_shares, negligible_weight


class PathSteps(NamedTuple):
    """Per depth of the path: the feature split on there, and what taking its branch added."""

    feature: Indices  # (depth + 1,)
    change: Floats32  # (depth + 1, n_padded_classes)


@inline
def _add_tree_contributions(
    tree: Tree,
    descent: DescentBuffers,
    n_visits: int,
    shrinkage: float,
    weight: float,
    path: PathVotes,
    steps: PathSteps,
    contributions: Array,
) -> None:
    """Here `path.given` holds each depth's class shares, and `path.left` its pull on a child."""
    n_rows, width = contributions.shape[1], contributions.shape[2]
    for at in range(n_visits):
        visit = descent.visits[u64(at)]
        node = tree.nodes[u64(visit.node)]
        depth, here = node.depth, node.depth * width
        for pack in range(0, width, ROW_LANES):
            store(path.given, here + pack, fill(0))
        add_shares(tree, visit.node, f32(1), path.given, here)
        path.left[depth] = weight * node.weight / (node.weight + shrinkage)
        if node.split != LEAF:
            steps.feature[depth] = tree.splits[node.split].feature
        if depth:
            for pack in range(here - width, here, ROW_LANES):
                moved = load(path.given, pack + width) - load(path.given, pack)
                store(steps.change, pack, moved * path.left[depth - 1])
        if visit.stop > visit.start:
            for above in range(depth):
                for pack in range(0, width, ROW_LANES):
                    change = load(steps.change, above * width + pack)
                    first = steps.feature[above] * n_rows
                    for entry in range(visit.start, visit.stop):
                        place = (first + descent.reached.row[u64(entry)]) * width + pack
                        add_to(contributions, place, descent.reached.weight[u64(entry)] * change)


@kernel
def _add_contributions(
    traversal: Traversal,
    first: int,
    path: PathVotes,
    weights: Array,
    shrinkage: float,
    steps: PathSteps,
    contributions: Array,
) -> int:
    directory, _, tree_mask, _, descent = traversal
    for tree_index in range(first, len(directory)):
        tree = tree_at(directory, tree_index)
        n_visits = descend(tree, traversal, tree_mask[tree_index], negligible_weight(shrinkage), 0)
        if n_visits == OUT_OF_CAPACITY:
            return tree_index
        _add_tree_contributions(
            tree, descent, n_visits, shrinkage, weights[tree_index], path, steps, contributions
        )
    return len(directory)


def feature_contributions(batch: EncodedBatch, weights: Array, shrinkage: float) -> Array:
    """Features × rows × padded classes. With the roots' shares they sum to the soft vote."""
    depth = batch.forest.depth + 1
    steps = PathSteps(np.empty(depth, np.int64), np.empty((depth, batch.width), np.float32))
    contributions = np.zeros((len(batch.features.centre), batch.n_rows, batch.width), np.float32)
    batch.run(_add_contributions, weights / weights.sum(), f32(shrinkage), steps, contributions)
    return contributions


@kernel
def distribute_remainder(contributions: Array, gaps: Array, used: Array, values: Array) -> None:
    """Write the columns' contributions to `values` (rows × columns × classes), to sum to `gaps`.

    What sharpening or hard votes add is shared by the columns in proportion to the sizes of their
    contributions, or to `used` if they have none. Overwrites `gaps`.
    """
    for row in range(len(values)):
        whole = 1e-300
        for column in range(values.shape[1]):
            size = 1e-12 * used[column]
            for label in range(values.shape[2]):
                size += abs(contributions[column, row, label])
                gaps[row, label] -= contributions[column, row, label]
            values[row, column, 0], whole = size, whole + size
        for column in range(values.shape[1]):
            share = values[row, column, 0] / whole
            for label in range(values.shape[2]):
                values[row, column, label] = (
                    contributions[column, row, label] + share * gaps[row, label]
                )
