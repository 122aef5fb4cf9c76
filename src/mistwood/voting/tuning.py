"""Sharpening, and its choice together with shrinkage by the Brier score of out-of-bag votes.

An average of soft trees is under-confident, so its class shares are raised to a power. But what a
row's own blank and imprecise cells leave open must stay open: the exponent falls to 1 as the row's
`doubt` rises to 1.

Blanks, wrong labels and shrinkage all pull a vote toward the common classes. So it is each share's
ratio to its class's `pivot` that is raised, where a pivot follows the class's share of the rows.
"""

import math

import numpy as np

from mistwood.trees.jit import Array, f32, inline, kernel
from mistwood.trees.lanes import PACK, Lanes, fill, load, pick, sqrt, store, total, where

SHRINKAGES = np.array([0, 2, 6, 18, 54, 162], np.float32)  # in rows
MOST_EFFECT = 3000
FAVOUR = 3  # how much more, or less, one kind of tree may weigh than the others
PIVOT_CUSHION = 0.2  # added to a share, so that a stray vote cannot elect a very rare class
FULL_PULL = 0.5  # of the way from the truth to the class shares
SHARPENINGS = np.array([1, 1.2, 1.45, 1.75, 2.1, 2.6, 3.3, 4.5], np.float32)  # one pack


def shrinkages_for(design_effect: float) -> Array:
    """SHRINKAGES count independent rows, so they go on further if one of those weighs more."""
    steps = np.arange(1, round(math.log(min(design_effect, MOST_EFFECT), 3)) + 1)
    return np.append(SHRINKAGES, SHRINKAGES[-1] * 3**steps).astype(np.float32)


def find_pivots(class_weights: Array, votes: Array, truth: Array) -> Array:
    """From out-of-bag `votes` and the weighted `truth` of the same rows.

    Votes that are nearly always right have not been pulled, and get nearly equal pivots.
    """
    shares, cast = class_weights / class_weights.sum(), votes.sum(axis=1)
    truth, votes = truth[cast > 0], votes[cast > 0, : len(shares)] / cast[cast > 0, None]
    missed, missed_by_chance = ((truth * (1 - each)).sum() for each in (votes, shares))
    pull = min(1, missed / (FULL_PULL * missed_by_chance)) if missed_by_chance > 0 else 0
    return ((shares + PIVOT_CUSHION) ** pull).astype(np.float32)


@kernel
def fill_boosts(pivots: Array, exponent: float, doubts: Array, boosts: Array) -> None:
    """Write to `boosts` (rows × classes) what each vote is multiplied by before it is raised."""
    for row in range(len(doubts)):
        own = 1 + (exponent - 1) * (1 - doubts[row])
        is_repeat = row > 0 and doubts[row] == doubts[row - 1]
        for label in range(len(pivots)):
            boosts[row, label] = (
                boosts[row - 1, label] if is_repeat else pivots[label] ** f32(1 / own - 1)
            )


@inline
def _power(share: Lanes, exponent: Lanes, doubt: float) -> Lanes:
    """`share` to the power 1 + (exponent - 1)(1 - doubt), below 8: exact at whole quarters."""
    root = sqrt(sqrt(share))
    second = root * root
    quarters, power = 4 + 4 * (exponent - 1) * (f32(1) - doubt), fill(1)
    for step, factor in (
        (16, share * share * (share * share)),
        (8, share * share),
        (4, share),
        (2, second),
        (1, root),
    ):
        taken = step <= quarters
        quarters, power = quarters - taken * step, where(taken, power * factor, power)
    return power * (1 - quarters + quarters * root)


@inline
def _row_total(votes: Array, row: int) -> Lanes:
    sums = fill(0)
    for pack in range(0, votes.shape[1], PACK):
        sums = sums + load(votes, row * votes.shape[1] + pack)
    return fill(total(sums))


@kernel
def sharpen(votes: Array, exponent: float, doubts: Array, boosts: Array, chances: Array) -> None:
    """Write each row of `votes`, sharpened and scaled to sum to 1, to `chances`."""
    for row in range(len(votes)):
        whole, mass = _row_total(votes, row), 0.0
        for pack in range(0, votes.shape[1], PACK):
            share = load(votes, row * votes.shape[1] + pack) / whole
            boost = load(boosts, row * votes.shape[1] + pack)
            power = _power(share * boost, fill(exponent), doubts[row])
            for label in range(pack, min(pack + PACK, chances.shape[1])):
                chances[row, label] = pick(power, label - pack)
                mass += chances[row, label]
        for label in range(chances.shape[1]):
            chances[row, label] /= mass


def probabilities(
    votes: Array, exponent: float, doubts: Array, boosts: Array, n_classes: int
) -> Array:
    """Rows × classes, from votes and boosts that are padded to whole packs. NaN for no votes."""
    chances = np.empty((len(votes), n_classes))
    sharpen(votes, float(exponent), doubts, boosts, chances)
    return chances


@kernel
def measure_losses(votes: Array, doubts: Array, boosts: Array, truth: Array, losses: Array) -> None:
    """Write each row's Brier loss under each of SHARPENINGS, less the part that none affects.

    `votes` holds the rows several times over, once for each setting.
    """
    for first in range(0, len(votes), len(truth)):
        for row in range(len(truth)):
            whole = _row_total(votes, first + row)
            mass = squares = hits = fill(0)
            for label in range(truth.shape[1]):
                boost = load(boosts, (row * truth.shape[1] + label) * PACK)
                share = votes[first + row, label] * boost / whole
                power = _power(share, load(SHARPENINGS, 0), doubts[row])
                mass, squares = mass + power, squares + power * power
                hits = hits + power * truth[row, label]
            store(losses, (first + row) * PACK, where(whole, (squares / mass - 2 * hits) / mass, 0))


def kind_mixes(n_kinds: int) -> Array:
    """Mixes × kinds: equal weights, and each kind alone raised and lowered."""
    changes = [np.eye(n_kinds) * (factor - 1) for factor in (FAVOUR, 1 / FAVOUR) if n_kinds > 1]
    return 1 + np.vstack([np.zeros(n_kinds), *changes], dtype=np.float32)


def brier_losses(votes: Array, mixes: Array, pivots: Array, doubts: Array, truth: Array) -> Array:
    """Mixes × shrinkages × rows × sharpenings, from kinds × shrinkages × rows × classes."""
    mixed = np.einsum("mk,ksrc->msrc", mixes, votes, order="C")
    losses = np.empty((*mixed.shape[:3], PACK), np.float32)
    boosts = np.empty((PACK, *truth.shape), np.float32)
    for exponent, own in zip(SHARPENINGS.tolist(), boosts, strict=True):
        fill_boosts(pivots, exponent, doubts, own)
    boosts = np.ascontiguousarray(boosts.transpose(1, 2, 0))
    measure_losses(mixed.reshape(-1, votes.shape[-1]), doubts, boosts, truth, losses)
    return losses


def choose(losses: Array) -> tuple[int, int, float]:
    """The places of the mix and the shrinkage, and the sharpening, of the least of `losses`."""
    mix, shrinkage, sharpening = np.unravel_index(np.argmin(losses), losses.shape)
    return int(mix), int(shrinkage), float(SHARPENINGS[sharpening])
