"""Shrinkage and sharpening, chosen by the Brier score of out-of-bag votes."""

import math
from typing import NamedTuple

import numpy as np

from mistwood.trees.jit import Array, inline, kernel

SHRINKAGES = np.array([0, 2, 6, 18, 54, 162], np.float32)  # in rows
SHARPENINGS = np.array([1, 1.25, 1.5, 2, 2.5, 3.25, 4.5])  # in quarters, which need no logarithm


@inline
def _power(share: float, exponent: float) -> float:
    root, power = math.sqrt(math.sqrt(share)), 1.0
    for _ in range(int(4 * exponent)):
        power *= root
    return power


@kernel
def sharpen(votes: Array, exponent: float, chances: Array) -> None:
    """Write to `chances` each row of `votes` raised to `exponent`, and scaled to sum to 1."""
    for row in range(len(votes)):
        total = 0.0
        for label in range(votes.shape[1]):
            chances[row, label] = _power(max(float(votes[row, label]), 0.0), exponent)
            total += chances[row, label]
        for label in range(votes.shape[1]):
            chances[row, label] = chances[row, label] / total if total else 1 / votes.shape[1]


def probabilities(votes: Array, exponent: float) -> Array:
    chances = np.empty(votes.shape)
    sharpen(votes, exponent, chances)
    return chances


def brier_losses(votes: Array, truth: Array) -> Array:
    """Rows × shrinkages × sharpenings, from `votes` (shrinkages × rows × classes)."""
    losses = np.empty((len(truth), len(votes), len(SHARPENINGS)))
    for shrinkage, sharpening in np.ndindex(losses.shape[1:]):
        error = probabilities(votes[shrinkage], SHARPENINGS[sharpening]) - truth
        losses[:, shrinkage, sharpening] = np.einsum("rc,rc->r", error, error)
    return losses


def choose(losses: Array, weights: Array) -> tuple[int, int]:
    """The places in SHRINKAGES and SHARPENINGS of the least weighted loss."""
    total = np.einsum("rab,r->ab", losses, weights)
    shrinkage, sharpening = np.unravel_index(np.argmin(total), total.shape)
    return int(shrinkage), int(sharpening)
