"""Directions: weighted sums of scores, along which a tree cuts across several columns at once."""

import math
from typing import NamedTuple

import numpy as np

from mistwood.encoding.products import cross_products
from mistwood.trees.jit import Array, f32, kernel
from mistwood.trees.lanes import LANES

TUPLE = 4  # columns per set of principal directions
MOST_COLUMNS = 40  # in a discriminant direction
RIDGE = 0.15  # of the mean variance within classes; each direction draws its own around this
MOST_SPREAD = 0.9  # unless all its columns are vaguer: their errors are not independent


class Directions(NamedTuple):
    """Direction d is the sum of `weight × feature` over the terms `first[d]:first[d + 1]`."""

    first: Array = np.zeros(1, np.int64)
    feature: Array = np.empty(0, np.int64)
    weight: Array = np.empty(0, np.float32)


def join_directions(parts: list[tuple[Array, Array]]) -> Directions:
    """From pairs of features and weights, each directions × terms."""
    if not parts:
        return Directions()
    used = [weights != 0 for _, weights in parts]
    return Directions(
        np.cumsum(np.concatenate([[0], *(own.sum(axis=1) for own in used)])),
        np.concatenate([features[own] for (features, _), own in zip(parts, used, strict=True)]),
        np.concatenate([w[own] for (_, w), own in zip(parts, used, strict=True)], dtype=np.float32),
    )


def _to_unit_variance(weights: Array, variances: Array) -> Array:
    return weights / np.sqrt(variances + 0.01 * (weights**2).sum(axis=-1) + 1e-30)[..., None]


def principal_directions(
    centre: Array, spread: Array, numeric: Array, count: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """`count` principal axes of small random sets of the features `numeric`. No label is used."""
    size = min(TUPLE, len(numeric))
    sets = numeric[rng.random((-(-count // size), len(numeric))).argsort(axis=1)[:, :size]]
    used, place = np.unique(sets, return_inverse=True)
    covariance = cross_products(centre[used]) / centre.shape[1] + np.diag(
        (spread[used] ** 2).mean(axis=1)
    )
    variances, axes = np.linalg.eigh(covariance[place[:, :, None], place[:, None, :]])
    weights = _to_unit_variance(axes.transpose(0, 2, 1), np.maximum(variances, 0))
    return np.repeat(sets, size, axis=0)[:count], weights.reshape(-1, size)[:count]


def discriminant_directions(
    centre: Array, numeric: Array, codes: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    """A block of Fisher's directions, each between two random classes on random columns.

    `centre` is features × rows, with the rows ordered by class. Of a wide table, only the columns
    that part the classes best are used.
    """
    starts = np.flatnonzero(np.diff(codes, prepend=-1))
    counts, scores = np.diff(starts, append=len(codes)), centre[numeric]
    means = np.add.reduceat(scores, starts, axis=1) / counts.astype(np.float32)
    if is_wide := len(numeric) > MOST_COLUMNS:
        apart = (means**2 * counts).sum(axis=1) * rng.uniform(0.5, 1, len(numeric))
        kept = np.argsort(-apart)[:MOST_COLUMNS]
        numeric, scores, means = numeric[kept], scores[kept], means[kept]
    within = cross_products(scores - np.repeat(means, counts, axis=1)) / len(codes)
    pairs = np.argsort(-np.log(counts) / 2 - rng.gumbel(size=(LANES, len(counts))), axis=1)[:, :2]
    gaps = (means[:, pairs[:, 0]] - means[:, pairs[:, -1]]).T
    drawn = rng.random(gaps.shape)
    used = (drawn <= drawn.min(axis=1, keepdims=True)) | (drawn < rng.uniform(0.3, 1.1, (LANES, 1)))
    used = _favour_first(used, rng) if is_wide else used
    ridge = (
        RIDGE * (within.diagonal().mean() + 1e-3) * np.exp(rng.uniform(-1.5, 1.5, (LANES, 1, 1)))
    )
    system = within * used[:, None] * used[:, :, None] + ridge * np.eye(len(numeric))
    weights = np.linalg.solve(system, (gaps * used)[:, :, None])[:, :, 0]
    between = np.einsum("df,fc->dc", weights, means) ** 2 * counts / len(codes)
    variances = np.einsum("df,fg,dg->d", weights, within, weights) + between.sum(axis=1)
    return np.broadcast_to(numeric, weights.shape), _to_unit_variance(weights, variances)


def _favour_first(used: Array, rng: np.random.Generator) -> Array:
    """Most columns of a wide table are noise, and a tree would seldom draw the few that tell.

    So half the directions are each one of the first columns alone, and the others stop early.
    """
    lane, rank = np.arange(LANES)[:, None], np.arange(used.shape[1])
    reach = np.exp(rng.uniform(np.log(TUPLE), np.log(MOST_COLUMNS), (LANES, 1)))
    return np.where(lane < LANES // 2, rank == lane, used & (rank < reach) | (rank == lane % TUPLE))


@kernel
def project(directions: Directions, centre: Array, spread: Array, vague: Array) -> None:
    """Fill the last features, one per direction, from the others. Their spreads must be zeros."""
    first_feature = len(centre) - len(directions.first) + 1
    for direction in range(len(directions.first) - 1):
        own, squares = first_feature + direction, f32(0)
        sums, doubts = centre[own], spread[own]
        for row in range(len(sums)):
            sums[row] = 0
        for term in range(directions.first[direction], directions.first[direction + 1]):
            feature, weight = directions.feature[term], directions.weight[term]
            scores, spreads, squares = centre[feature], spread[feature], squares + weight * weight
            for row in range(len(sums)):
                sums[row] += weight * scores[row]
            for row in range(len(sums) if vague[feature] else 0):
                doubts[row] += weight * weight * (spreads[row] * spreads[row])
            vague[own] |= vague[feature]
        for row in range(len(sums) if vague[own] else 0):
            doubt = max(min(doubts[row], f32(MOST_SPREAD**2)), doubts[row] / squares)
            doubts[row] = math.sqrt(min(doubt, f32(1)))
