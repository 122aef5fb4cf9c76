"""How much of what a forest asks about is left open by a row's blank and imprecise cells."""

import numpy as np

from mistwood.trees.jit import Array, kernel
from mistwood.trees.layout import LEAF, Features, Forest, tree_at


@kernel
def _add_traffic(directory: Array, traffic: Array) -> None:
    for member in range(len(directory)):
        tree = tree_at(directory, member)
        for at in range(len(tree.nodes)):
            if tree.nodes[at].test != LEAF:
                traffic[tree.tests[tree.nodes[at].test].feature] += tree.nodes[at].weight


def measure_reliance(forest: Forest, n_features: int) -> Array:
    """Each feature's share of the tests that training rows meet, in the first trees."""
    traffic = np.zeros(n_features)
    _add_traffic(forest.directory[:16], traffic)
    return (traffic / (traffic.sum() or 1)).astype(np.float32)


@kernel
def _add_doubts(spread: Array, vague: Array, reliance: Array, doubts: Array) -> None:
    for feature in range(len(reliance)):
        for row in range(len(doubts) if vague[feature] else 0):
            doubts[row] = min(doubts[row] + reliance[feature] * spread[feature, row] ** 2, 1)


def measure_doubts(features: Features, reliance: Array) -> Array:
    """Per row, from 0 if all its cells are exact to 1 if all that matter are blank."""
    doubts = np.zeros(features.centre.shape[1], np.float32)
    _add_doubts(features.spread, features.vague, reliance, doubts)
    return doubts
