"""From what each feature added to a vote, to what each column added to the answer."""

from dataclasses import replace

import numpy as np

from mistwood.cells.table import Cells
from mistwood.encoding.features import NO_DIRECTIONS, ScoreEncoder
from mistwood.learners.model import Model
from mistwood.trees.jit import Array
from mistwood.trees.layout import Features
from mistwood.voting.contributions import feature_credits, pass_to_terms, settle


def prior(model: Model) -> Array:
    """The class shares at the trees' roots: the answer before any column is looked at."""
    shares = np.zeros(len(model.classes))
    for tree, weight in zip(model.forest.trees, model.voting.weights, strict=True):
        root = tree.class_weights(0, len(shares))
        shares += weight * root / root.sum()
    return shares / shares.sum()


def credit_batch(model: Model, cells: Cells, base: Array, used: Array, values: Array) -> Array:
    """Fill `values` (rows × columns × classes), and return the probabilities they add up to.

    `used` weighs the columns for a row to which none contributes.
    """
    poll, encoder = model.poll(cells), model.encoder
    credits = feature_credits(poll, model.voting.weights, model.voting.shrinkage)
    if isinstance(encoder, ScoreEncoder):
        pass_to_terms(encoder.directions, poll.features.centre, credits)
        if poll.features.vague[encoder.factors.feature].any():
            _pass_to_neighbours(encoder, cells, poll.features, credits[:, :, : len(base)])
        credits = encoder.by_column(credits)
    chances = model.voting.probabilities(poll)
    settle(credits, chances - base, used, values)
    return chances


def _pass_to_neighbours(
    encoder: ScoreEncoder, cells: Cells, completed: Features, credits: Array
) -> None:
    """Pass on the part of a cell's credit that is owed to completion.

    It goes to the row's other cells, by squared correlation and by how well each is known.
    """
    factors = encoder.factors
    bare = replace(
        encoder, factors=factors._replace(first=factors.first[:1]), directions=NO_DIRECTIONS
    )
    before = bare.encode(cells).spread ** 2
    for start, stop in zip(factors.first, factors.first[1:], strict=False):
        own, loadings = factors.feature[start:stop], factors.loadings[start:stop]
        ties = np.einsum("if,jf->ij", loadings, loadings) ** 2
        np.fill_diagonal(ties, 0)
        known, after = 1 - before[own], completed.spread[own] ** 2
        support = ties @ known
        owed = (support > 1e-6) * np.maximum(before[own] - after, 0) / np.maximum(1 - after, 1e-6)
        moved = credits[own] * owed[:, :, None]
        received = np.tensordot(ties, moved / np.maximum(support, 1e-6)[:, :, None], axes=1)
        credits[own] += received * known[:, :, None] - moved
