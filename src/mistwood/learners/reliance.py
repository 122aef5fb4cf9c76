"""How much a model's splits owe to each of the user's columns."""

import numpy as np

from mistwood.encoding.features import ScoreEncoder
from mistwood.learners.model import Model
from mistwood.trees.jit import Array
from mistwood.trees.layout import LEAF, MULTIWAY, Tree

CHANCE_MARGIN = 3  # times the gain that an unrelated column would have on average


def _gains(tree: Tree) -> tuple[Array, Array, Array]:
    """Of each test: its feature, its fall in Gini impurity, and the fall expected by chance."""
    nodes = tree.nodes[:-1]
    owner = np.repeat(np.arange(len(nodes)), np.diff(tree.nodes["first_tally"]))
    weights = nodes["weight"].astype(float)
    impurity = weights - np.bincount(owner, tree.tallies["weight"].astype(float) ** 2) / weights
    split = np.flatnonzero(nodes["test"] != LEAF)
    tests = tree.tests[nodes["test"][split]]
    n_levels = tests["stop_branch"] - tests["first_branch"]
    stop = tests["child"] + np.where(tests["kind"] == MULTIWAY, n_levels, 2)
    passed = np.append(0, np.cumsum(impurity))
    gain = np.maximum(impurity[split] - passed[stop] + passed[tests["child"]], 0)
    freedom = np.where(n_levels > 0, n_levels - 1, 2)
    return tests["feature"], gain, freedom * impurity[split] / weights[split]


def column_importances(model: Model, most_trees: int | None = None) -> Array:
    """Per `model.explained`, its share of the fall in Gini impurity beyond chance.

    Without that discount, columns of many values would look important whatever they hold.
    """
    plain, beyond = np.zeros((2, len(model.encoder.n_levels)))
    margin = CHANCE_MARGIN * model.design_effect
    for tree, weight in zip(model.forest.trees[:most_trees], model.voting.weights, strict=False):
        feature, gain, by_chance = _gains(tree)
        np.add.at(plain, feature, weight * gain)
        np.add.at(beyond, feature, weight * np.maximum(gain - margin * by_chance, 0))
    totals = beyond + 1e-6 * plain  # so that only an unused column has 0
    if isinstance(model.encoder, ScoreEncoder):
        totals = _to_columns(model.encoder, totals)
    return totals / (totals.sum() or 1)


def _to_columns(encoder: ScoreEncoder, totals: Array) -> Array:
    """A direction is shared among its terms by their squared weights."""
    first, feature, weight = encoder.directions
    n_plain = len(totals) - len(first) + 1
    direction = np.repeat(np.arange(len(first) - 1), np.diff(first))
    shares = weight**2 / np.bincount(direction, weight**2)[direction]
    np.add.at(totals, feature, totals[n_plain + direction] * shares)
    return encoder.by_column(totals[:n_plain])
