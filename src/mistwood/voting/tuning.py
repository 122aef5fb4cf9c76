"""Sharpening, and its choice together with shrinkage by the Brier score of out-of-bag votes.

An average of soft trees is under-confident, so its class shares are raised to a power. But what a
row's own blank and imprecise cells leave open must stay open: the exponent falls to 1 as the row's
`doubt` rises to 1.
"""

import numpy as np

from mistwood.trees.jit import Array, f32, inline, kernel
from mistwood.trees.lanes import PACK, Lanes, fill, load, pick, sqrt, store, total, where

SHRINKAGES = np.array([0, 2, 6, 18, 54, 162], np.float32)  # in rows
SHARPENINGS = np.array([1, 1.2, 1.45, 1.75, 2.1, 2.6, 3.3, 4.5], np.float32)  # one pack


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
def sharpen(votes: Array, exponent: float, doubts: Array, chances: Array) -> None:
    """Write each row of `votes`, sharpened and scaled to sum to 1, to `chances`."""
    for row in range(len(votes)):
        whole, mass = _row_total(votes, row), 0.0
        for pack in range(0, votes.shape[1], PACK):
            share = load(votes, row * votes.shape[1] + pack) / whole
            power = _power(share, fill(exponent), doubts[row])
            for label in range(pack, min(pack + PACK, chances.shape[1])):
                chances[row, label] = pick(power, label - pack)
                mass += chances[row, label]
        for label in range(chances.shape[1]):
            chances[row, label] /= mass


def probabilities(votes: Array, exponent: float, doubts: Array, n_classes: int) -> Array:
    """Rows × classes, from votes whose classes are padded to whole packs. NaN for no votes."""
    chances = np.empty((len(votes), n_classes))
    sharpen(votes, float(exponent), doubts, chances)
    return chances


@kernel
def measure_losses(votes: Array, doubts: Array, truth: Array, losses: Array) -> None:
    """Write each row's Brier loss under each of SHARPENINGS, less the part that none affects."""
    for row in range(len(votes)):
        whole = _row_total(votes, row)
        mass = squares = hits = fill(0)
        for label in range(truth.shape[1]):
            power = _power(votes[row, label] / whole, load(SHARPENINGS, 0), doubts[row])
            mass, squares = mass + power, squares + power * power
            hits = hits + power * truth[row, label]
        store(losses, row * PACK, where(whole, squares / mass / mass - 2 * hits / mass, 0))


def brier_losses(votes: Array, doubts: Array, truth: Array) -> Array:
    """Rows × shrinkages × sharpenings, from `votes` (shrinkages × rows × classes)."""
    losses = np.empty((len(votes), len(truth), PACK), np.float32)
    for own_votes, own_losses in zip(votes, losses, strict=True):
        measure_losses(own_votes, doubts, truth, own_losses)
    return losses.transpose(1, 0, 2)


def choose(losses: Array, weights: Array) -> tuple[int, int]:
    """The places in SHRINKAGES and SHARPENINGS of the least weighted loss."""
    summed = np.einsum("rab,r->ab", losses, weights)
    shrinkage, sharpening = np.unravel_index(np.argmin(summed), summed.shape)
    return int(shrinkage), int(sharpening)
