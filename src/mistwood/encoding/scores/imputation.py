"""Imputation by factor analysis: a blank or imprecise score, narrowed by the rest of its row.

Scores are modelled as normal, with eight shared factors for each group of neighbouring columns.
That keeps the cost linear in the columns, and a row's whole calculation in one 8 × 8 matrix.
"""

import math
from typing import NamedTuple

import numpy as np

from mistwood.arrays import Array, Floats32, Indices
from mistwood.constants import FOREST
from mistwood.encoding.scores.covariance import cross_products
from mistwood.kernels.jit import f32, inline, kernel
from mistwood.kernels.simd import (
    ROW_LANES,
    STEPS,
    Lanes,
    add_to,
    fill,
    load,
    pick,
    store,
    total,
    where,
)
from mistwood.threads import spans


class FactorModel(NamedTuple):
    feature: Indices  # (n_numeric,)
    first: Indices  # (n_groups + 1,): group g has the places `first[g]:first[g + 1]`
    loadings: Floats32  # (n_numeric, ROW_LANES)
    uniqueness: Floats32  # (n_numeric,): the variance that the factors leave


def fit_factor_model(centre: Array, spread: Array, numeric: Array) -> FactorModel:
    """From the scores of the features `numeric`, before any imputation."""
    size = FOREST.factor_columns[len(numeric) > FOREST.wide_columns]
    groups = spans(len(numeric), size) if len(numeric) > 1 else []
    loadings = np.zeros((len(numeric), ROW_LANES), np.float32)
    for group in groups:
        found = _principal_factors(_correlations(centre[numeric[group]], spread[numeric[group]]))
        loadings[group, : found.shape[1]] = found
    first = np.array([0, *(group.stop for group in groups)])
    return FactorModel(numeric, first, loadings, 1 - (loadings**2).sum(axis=1))


def _correlations(centre: Array, spread: Array) -> Array:
    """A centre is drawn to 0 by the part spread² of its cell that is unknown, which this undoes."""
    known = 1 - spread**2
    pairs = cross_products(known) if spread.any() else centre.shape[1]
    return cross_products(centre) / (
        pairs + FOREST.correlation_shrinkage * known.shape[1] * known.mean() ** 2 + 2
    )


def _principal_factors(correlations: Array) -> Array:
    rank, shared = min(FOREST.n_factors, len(correlations) - 1), np.full(len(correlations), 0.7)
    for _ in range(2):
        np.fill_diagonal(correlations, shared)
        values, vectors = np.linalg.eigh(correlations)
        loadings = vectors[:, -rank:] * np.sqrt(np.maximum(values[-rank:], 0))
        explained = (loadings**2).sum(axis=1)
        shared = np.minimum(explained, 1 - FOREST.min_uniqueness)
    return loadings * np.sqrt(shared / np.maximum(explained, 1e-12))[:, None]


@inline
def _invert(matrix: Array) -> None:
    """Gauss-Jordan in place, which needs no pivoting for a positive definite matrix."""
    for step in range(ROW_LANES):
        here, pivot = load(STEPS, 0) == step, load(matrix, step * ROW_LANES)
        scaled = where(here, 1, pivot) / pick(pivot, step)
        for line in range(ROW_LANES):
            values = load(matrix, line * ROW_LANES)
            store(matrix, line * ROW_LANES, where(here, 0, values) - pick(values, step) * scaled)
        store(matrix, step * ROW_LANES, scaled)


@inline
def _times(matrix: Array, vector: Lanes) -> Lanes:
    product = fill(0)
    for line in range(ROW_LANES):
        product = product + load(matrix, line * ROW_LANES) * pick(vector, line)
    return product


@inline
def _impute_row(
    factors: FactorModel,
    start: int,
    stop: int,
    centre: Array,
    spread: Array,
    row: int,
    matrix: Array,
) -> None:
    pull = fill(0)
    for line in range(ROW_LANES):
        store(matrix, line * ROW_LANES, load(STEPS, 0) == line)
    for at in range(start, stop):
        feature, loading = factors.feature[at], load(factors.loadings, at * ROW_LANES)
        variance = spread[feature, row] * spread[feature, row]
        scaled = loading / (factors.uniqueness[at] * (f32(1) - variance) + variance)
        pull, scaled = pull + scaled * centre[feature, row], scaled * (f32(1) - variance)
        for line in range(ROW_LANES):
            add_to(matrix, line * ROW_LANES, scaled * factors.loadings[at, line])
    _invert(matrix)
    mean = _times(matrix, pull)
    for at in range(start, stop):
        feature = factors.feature[at]
        loading = load(factors.loadings, at * ROW_LANES)
        own = factors.uniqueness[at]
        variance = spread[feature, row] * spread[feature, row]
        if variance > 0:
            whole = own * (f32(1) - variance) + variance
            lean = variance / whole  # on the factors, and not on the cell itself
            centre[feature, row] = lean * total(loading * mean) + own * centre[feature, row] / whole
            posterior = lean * lean * total(loading * _times(matrix, loading)) + own * lean
            spread[feature, row] = math.sqrt(min(posterior, variance))


@kernel
def impute(factors: FactorModel, centre: Array, spread: Array, matrix: Array) -> None:
    """Overwrite each imprecise cell by its posterior mean and deviation. `matrix` is scratch."""
    for group in range(len(factors.first) - 1):
        start, stop = factors.first[group], factors.first[group + 1]
        for row in range(centre.shape[1]):
            at = start
            while at < stop and spread[factors.feature[at], row] == 0:
                at += 1
            if at < stop:
                _impute_row(factors, start, stop, centre, spread, row, matrix)
