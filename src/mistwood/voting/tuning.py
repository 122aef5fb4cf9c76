"""The Brier loss of votes under each shrinkage, sharpening and mix of kinds of tree."""

import math

import numpy as np

from mistwood.arrays import Array
from mistwood.constants import FOREST
from mistwood.kernels.jit import kernel
from mistwood.kernels.simd import ROW_LANES, fill, load, store, where
from mistwood.voting.calibration import fill_prior_factors, raise_share, row_total

SHRINKAGES = np.array(FOREST.shrinkages, np.float32)
SHARPENINGS = np.array(FOREST.sharpenings, np.float32)


def shrinkages_for(design_effect: float) -> Array:
    """SHRINKAGES count independent rows, so they go on further if one of those weighs more."""
    steps = np.arange(1, round(math.log(min(design_effect, FOREST.max_design_effect), 3)) + 1)
    return np.append(SHRINKAGES, SHRINKAGES[-1] * 3**steps).astype(np.float32)


@kernel
def measure_losses(
    votes: Array, uncertainty: Array, prior_factors: Array, truth: Array, losses: Array
) -> None:
    """Write each row's Brier loss under each of SHARPENINGS, less the part that none affects.

    `votes` holds the rows several times over, once for each setting.
    """
    for first in range(0, len(votes), len(truth)):
        for row in range(len(truth)):
            whole = row_total(votes, first + row)
            mass = squares = hits = fill(0)
            for label in range(truth.shape[1]):
                prior_factor = load(prior_factors, (row * truth.shape[1] + label) * ROW_LANES)
                share = votes[first + row, label] * prior_factor / whole
                power = raise_share(share, load(SHARPENINGS, 0), uncertainty[row])
                mass, squares = mass + power, squares + power * power
                hits = hits + power * truth[row, label]
            store(
                losses,
                (first + row) * ROW_LANES,
                where(whole, (squares / mass - 2 * hits) / mass, 0),
            )


def kind_mixes(n_kinds: int) -> Array:
    """Mixes × kinds: equal weights, and each kind alone raised and lowered."""
    ratio = FOREST.kind_weight_ratio
    changes = [np.eye(n_kinds) * (factor - 1) for factor in (ratio, 1 / ratio) if n_kinds > 1]
    return 1 + np.vstack([np.zeros(n_kinds), *changes], dtype=np.float32)


def brier_losses(
    votes: Array, mixes: Array, class_priors: Array, uncertainty: Array, truth: Array
) -> Array:
    """Mixes × shrinkages × rows × sharpenings, from kinds × shrinkages × rows × classes."""
    mixed = np.einsum("mk,ksrc->msrc", mixes, votes, order="C")
    losses = np.empty((*mixed.shape[:3], ROW_LANES), np.float32)
    prior_factors = np.empty((ROW_LANES, *truth.shape), np.float32)
    for exponent, own in zip(SHARPENINGS.tolist(), prior_factors, strict=True):
        fill_prior_factors(class_priors, exponent, uncertainty, own)
    prior_factors = np.ascontiguousarray(prior_factors.transpose(1, 2, 0))
    measure_losses(mixed.reshape(-1, votes.shape[-1]), uncertainty, prior_factors, truth, losses)
    return losses


def choose(losses: Array) -> tuple[int, int, float]:
    """The places of the mix and the shrinkage, and the sharpening, of the least of `losses`."""
    mix, shrinkage, sharpening = np.unravel_index(np.argmin(losses), losses.shape)
    return int(mix), int(shrinkage), float(SHARPENINGS[sharpening])
