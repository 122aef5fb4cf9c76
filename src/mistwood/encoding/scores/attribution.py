"""Handing the contribution of a derived feature to the cells that it was made from."""

from itertools import pairwise

import numpy as np

from mistwood.arrays import Array, Floats32
from mistwood.encoding.scores.imputation import FactorModel
from mistwood.encoding.scores.projections import Projections
from mistwood.kernels.jit import f32, kernel
from mistwood.kernels.simd import ROW_LANES, add_to, load

CANCELLING = 0.25  # a projection whose square is below this says little about its terms


@kernel
def pass_to_terms(projections: Projections, centre: Array, contributions: Array) -> None:
    """Add the contribution of each projection, the last features, to the features that it sums.

    A term gets the share that it has in the row's sum. Where the terms nearly cancel that is
    unstable, and the shares tend to those of the squared weights.
    """
    n_rows, width = contributions.shape[1], contributions.shape[2]
    for projection in range(len(projections.first) - 1):
        own, squares = len(centre) - len(projections.first) + 1 + projection, f32(0)
        for term in range(projections.first[projection], projections.first[projection + 1]):
            squares += projections.weight[term] ** 2
        for term in range(projections.first[projection], projections.first[projection + 1]):
            feature, weight = projections.feature[term], projections.weight[term]
            usual = f32(CANCELLING) * weight * weight / squares
            for row in range(n_rows):
                whole = centre[own, row]
                share = (weight * centre[feature, row] * whole + usual) / (
                    whole * whole + f32(CANCELLING)
                )
                source, target = (own * n_rows + row) * width, (feature * n_rows + row) * width
                for pack in range(0, width, ROW_LANES):
                    add_to(contributions, target + pack, share * load(contributions, source + pack))


def pass_to_neighbours(
    factors: FactorModel, before: Floats32, after: Floats32, contributions: Floats32
) -> None:
    """Pass on the part of a cell's contribution that is owed to imputation.

    It goes to the row's other cells, by squared correlation and by how well each is known.
    `before` and `after` are the features' variances, without imputation and with it.
    """
    for start, stop in pairwise(factors.first):
        own, loadings = factors.feature[start:stop], factors.loadings[start:stop]
        ties = np.einsum("if,jf->ij", loadings, loadings) ** 2
        np.fill_diagonal(ties, 0)
        known = 1 - before[own]
        support = ties @ known
        gained = np.maximum(before[own] - after[own], 0)
        owed = (support > 1e-6) * gained / np.maximum(1 - after[own], 1e-6)
        moved = contributions[own] * owed[:, :, None]
        received = np.tensordot(ties, moved / np.maximum(support, 1e-6)[:, :, None], axes=1)
        contributions[own] += received * known[:, :, None] - moved
