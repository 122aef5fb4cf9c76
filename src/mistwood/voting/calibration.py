"""From votes to probabilities, by temperature scaling about the class priors.

An average of soft trees is under-confident, so its class shares are raised to a power, the
`sharpening`. But what a row's own blank and imprecise cells leave open must stay open: the power
falls to 1 as the row's `uncertainty` rises to 1.

Blanks, wrong labels and shrinkage all pull a vote toward the common classes. So it is each share's
ratio to its class's prior that is raised.
"""

import numpy as np

from mistwood.arrays import Array
from mistwood.constants import FOREST
from mistwood.kernels.jit import f32, inline, kernel
from mistwood.kernels.simd import ROW_LANES, Lanes, fill, load, pick, sqrt, total, where
from mistwood.trees.layout import LEAF, Features, Forest, tree_at


@kernel
def _add_usage(directory: Array, usage: Array) -> None:
    for tree_index in range(len(directory)):
        tree = tree_at(directory, tree_index)
        for at in range(len(tree.nodes)):
            if tree.nodes[at].split != LEAF:
                usage[tree.splits[tree.nodes[at].split].feature] += tree.nodes[at].weight


def measure_feature_usage(forest: Forest, n_features: int) -> Array:
    """Each feature's share of the splits that training rows meet, in the first trees."""
    usage = np.zeros(n_features)
    _add_usage(forest.directory[: FOREST.usage_trees], usage)
    return (usage / (usage.sum() or 1)).astype(np.float32)


@kernel
def _add_uncertainty(
    spread: Array, is_imprecise: Array, feature_usage: Array, uncertainty: Array
) -> None:
    for feature in range(len(feature_usage)):
        if is_imprecise[feature]:
            for row in range(len(uncertainty)):
                added = feature_usage[feature] * spread[feature, row] ** 2
                uncertainty[row] = min(uncertainty[row] + added, 1)


def measure_uncertainty(features: Features, feature_usage: Array) -> Array:
    """Per row, from 0 if all its cells are exact to 1 if all that matter are blank."""
    uncertainty = np.zeros(features.centre.shape[1], np.float32)
    _add_uncertainty(features.spread, features.is_imprecise, feature_usage, uncertainty)
    return uncertainty


def fit_class_priors(class_weights: Array, votes: Array, truth: Array) -> Array:
    """From out-of-bag `votes` and the weighted `truth` of the same rows.

    Votes that are nearly always right have not been pulled, and get nearly equal priors.
    """
    shares, cast = class_weights / class_weights.sum(), votes.sum(axis=1)
    truth, votes = truth[cast > 0], votes[cast > 0, : len(shares)] / cast[cast > 0, None]
    missed, missed_by_chance = ((truth * (1 - each)).sum() for each in (votes, shares))
    pull = min(1, missed / (FOREST.full_pull * missed_by_chance)) if missed_by_chance > 0 else 0
    return ((shares + FOREST.prior_smoothing) ** pull).astype(np.float32)


@kernel
def fill_prior_factors(
    class_priors: Array, exponent: float, uncertainty: Array, prior_factors: Array
) -> None:
    """Write what each vote is multiplied by before it is raised, by row and class."""
    for row in range(len(uncertainty)):
        own = 1 + (exponent - 1) * (1 - uncertainty[row])
        is_repeat = row > 0 and uncertainty[row] == uncertainty[row - 1]
        for label in range(len(class_priors)):
            if is_repeat:
                prior_factors[row, label] = prior_factors[row - 1, label]
            else:
                prior_factors[row, label] = class_priors[label] ** f32(1 / own - 1)


@inline
def raise_share(share: Lanes, exponent: Lanes, uncertainty: float) -> Lanes:
    """`share` to the power 1 + (exponent - 1)(1 - uncertainty), below 8; exact at quarters."""
    root = sqrt(sqrt(share))
    second = root * root
    quarters, power = 4 + 4 * (exponent - 1) * (f32(1) - uncertainty), fill(1)
    square = share * share
    for step, factor in ((16, square * square), (8, square), (4, share), (2, second), (1, root)):
        taken = step <= quarters
        quarters, power = quarters - taken * step, where(taken, power * factor, power)
    return power * (1 - quarters + quarters * root)


@inline
def row_total(votes: Array, row: int) -> Lanes:
    sums = fill(0)
    for pack in range(0, votes.shape[1], ROW_LANES):
        sums = sums + load(votes, row * votes.shape[1] + pack)
    return fill(total(sums))


@kernel
def sharpen(
    votes: Array, exponent: float, uncertainty: Array, prior_factors: Array, proba: Array
) -> None:
    """Write each row of `votes`, sharpened and scaled to sum to 1, to `proba`."""
    for row in range(len(votes)):
        whole, mass = row_total(votes, row), 0.0
        for pack in range(0, votes.shape[1], ROW_LANES):
            share = load(votes, row * votes.shape[1] + pack) / whole
            prior_factor = load(prior_factors, row * votes.shape[1] + pack)
            power = raise_share(share * prior_factor, fill(exponent), uncertainty[row])
            for label in range(pack, min(pack + ROW_LANES, proba.shape[1])):
                proba[row, label] = pick(power, label - pack)
                mass += proba[row, label]
        for label in range(proba.shape[1]):
            proba[row, label] /= mass


def calibrated_proba(
    votes: Array, exponent: float, uncertainty: Array, prior_factors: Array, n_classes: int
) -> Array:
    """Rows × classes, from votes and prior factors padded to whole packs. NaN for no votes."""
    proba = np.empty((len(votes), n_classes))
    sharpen(votes, float(exponent), uncertainty, prior_factors, proba)
    return proba
