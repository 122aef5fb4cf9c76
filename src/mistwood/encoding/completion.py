"""Completion: a blank or imprecise score, narrowed by what the rest of its row says.

Scores are modelled as normal, with PACK shared factors for each group of neighbouring columns.
That keeps the cost linear in the columns, and a row's whole calculation in one 8 × 8 matrix.
"""

import math
from typing import NamedTuple

import numpy as np

from mistwood.encoding.products import cross_products
from mistwood.threads import spans
from mistwood.trees.jit import Array, f32, inline, kernel
from mistwood.trees.lanes import PACK, STEPS, Lanes, fill, load, pick, store, total, where

GROUP = 64  # columns
WIDE, WIDE_GROUP = 256, 24  # on wider tables, smaller groups keep the eigenvectors cheap
SHRINKAGE = 0.05  # of correlations, toward 0
LEAST_OWN = 0.06  # no column is taken to be wholly explained by the others


class Factors(NamedTuple):
    feature: Array
    first: Array  # group g has the places `first[g]:first[g + 1]`
    loadings: Array  # places × PACK
    own: Array  # the variance that the factors leave


def learn_factors(centre: Array, spread: Array, numeric: Array) -> Factors:
    """From the scores of the features `numeric`, before any completion."""
    size = GROUP if len(numeric) <= WIDE else WIDE_GROUP
    groups = spans(len(numeric), size) if len(numeric) > 1 else []
    loadings = np.zeros((len(numeric), PACK), np.float32)
    for group in groups:
        found = _principal_factors(_correlations(centre[numeric[group]], spread[numeric[group]]))
        loadings[group, : found.shape[1]] = found
    first = np.array([0, *(group.stop for group in groups)])
    return Factors(numeric, first, loadings, 1 - (loadings**2).sum(axis=1))


def _correlations(centre: Array, spread: Array) -> Array:
    """A centre is drawn to 0 by the part spread² of its cell that is unknown, which this undoes."""
    known = 1 - spread**2
    pairs = cross_products(known) if spread.any() else centre.shape[1]
    return cross_products(centre) / (pairs + SHRINKAGE * known.shape[1] * known.mean() ** 2 + 2)


def _principal_factors(correlations: Array) -> Array:
    rank, shared = min(PACK, len(correlations) - 1), np.full(len(correlations), 0.7)
    for _ in range(2):
        np.fill_diagonal(correlations, shared)
        values, vectors = np.linalg.eigh(correlations)
        loadings = vectors[:, -rank:] * np.sqrt(np.maximum(values[-rank:], 0))
        explained = (loadings**2).sum(axis=1)
        shared = np.minimum(explained, 1 - LEAST_OWN)
    return loadings * np.sqrt(shared / np.maximum(explained, 1e-12))[:, None]


@inline
def _invert(matrix: Array) -> None:
    """Gauss-Jordan in place, which needs no pivoting for a positive definite matrix."""
    for step in range(PACK):
        here, pivot = load(STEPS, 0) == step, load(matrix, step * PACK)
        scaled = where(here, 1, pivot) / pick(pivot, step)
        for line in range(PACK):
            values = load(matrix, line * PACK)
            store(matrix, line * PACK, where(here, 0, values) - pick(values, step) * scaled)
        store(matrix, step * PACK, scaled)


@inline
def _times(matrix: Array, vector: Lanes) -> Lanes:
    product = fill(0)
    for line in range(PACK):
        product = product + load(matrix, line * PACK) * pick(vector, line)
    return product


@inline
def _complete_row(
    factors: Factors, start: int, stop: int, centre: Array, spread: Array, row: int, matrix: Array
) -> None:
    pull = fill(0)
    for line in range(PACK):
        store(matrix, line * PACK, load(STEPS, 0) == line)
    for at in range(start, stop):
        feature, loading = factors.feature[at], load(factors.loadings, at * PACK)
        doubt = spread[feature, row] * spread[feature, row]
        scaled = loading / (factors.own[at] * (f32(1) - doubt) + doubt)
        pull, scaled = pull + scaled * centre[feature, row], scaled * (f32(1) - doubt)
        for line in range(PACK):
            store(
                matrix, line * PACK, load(matrix, line * PACK) + scaled * factors.loadings[at, line]
            )
    _invert(matrix)
    mean = _times(matrix, pull)
    for at in range(start, stop):
        feature, loading, own = (
            factors.feature[at],
            load(factors.loadings, at * PACK),
            factors.own[at],
        )
        doubt = spread[feature, row] * spread[feature, row]
        if doubt > 0:
            whole = own * (f32(1) - doubt) + doubt
            lean = doubt / whole  # on the factors, and not on the cell itself
            centre[feature, row] = lean * total(loading * mean) + own * centre[feature, row] / whole
            variance = lean * lean * total(loading * _times(matrix, loading)) + own * lean
            spread[feature, row] = math.sqrt(min(variance, doubt))


@kernel
def complete(factors: Factors, centre: Array, spread: Array, matrix: Array) -> None:
    """Overwrite each vague cell by its posterior mean and deviation. `matrix` is PACK² of room."""
    for group in range(len(factors.first) - 1):
        start, stop = factors.first[group], factors.first[group + 1]
        for row in range(centre.shape[1]):
            at = start
            while at < stop and spread[factors.feature[at], row] == 0:
                at += 1
            if at < stop:
                _complete_row(factors, start, stop, centre, spread, row, matrix)
