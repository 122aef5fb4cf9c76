"""Tuning the default forest's vote on rows that are out of bag."""

import operator
from dataclasses import replace
from functools import reduce

import numpy as np

from mistwood.arrays import Array, Floats32, Indices
from mistwood.constants import FOREST
from mistwood.encoding.scores.plan import N_KINDS
from mistwood.learners.ensemble.out_of_bag import OutOfBag
from mistwood.threads import run_all, spans
from mistwood.voting.batch import EncodedBatch
from mistwood.voting.calibration import fit_class_priors, measure_feature_usage, measure_uncertainty
from mistwood.voting.soft_vote import soft_vote
from mistwood.voting.tuning import brier_losses, choose, kind_mixes, shrinkages_for

PART_CELLS = 100_000  # rows × classes whose losses are worked out at a time


def tune_soft_vote(oob: OutOfBag, rng: np.random.Generator) -> OutOfBag:
    """With the weights of the kinds of tree, shrinkage and sharpening of least Brier score."""
    training, scored, threads = oob.training, oob.training.groups.scored_rows, oob.options.threads
    drawn, stands_for = _draw_tuning_rows(training.labels.codes[scored], rng)
    rows, shrinkages = scored[drawn], shrinkages_for(training.design_effect)
    weights = (oob.fold_weights(rows) * stands_for).astype(np.float32)
    kinds = np.arange(len(oob.forest.trees)) % N_KINDS
    mixes = kind_mixes(kinds.max() + 1)
    usage = measure_feature_usage(oob.forest, len(oob.encoder.n_levels))
    parts = spans(len(rows), min(len(rows) // 2 + 32, PART_CELLS // training.n_classes))

    def vote(part: slice) -> tuple[Array, Array]:
        batch = oob.encode_batch(rows[part])
        return _votes_by_kind(batch, kinds, shrinkages), measure_uncertainty(batch.features, usage)

    votes, uncertainty = zip(*run_all(vote, parts, threads), strict=True)
    truth = training.labels.take(rows).shares()
    priors = fit_class_priors(
        np.bincount(training.sample.label, training.sample.weight, training.n_classes),
        np.concatenate([own[:, 0].sum(axis=0) for own in votes]),
        truth * weights[-1, :, None],
    )

    def measure(at: int) -> Array:
        losses = brier_losses(votes[at], mixes, priors, uncertainty[at], truth[parts[at]])
        return np.einsum("vr,msre->vmse", weights[:, parts[at]], losses)

    untuned = replace(oob.votings[-1], feature_usage=usage, class_priors=priors)
    losses: Array = reduce(operator.add, run_all(measure, range(len(parts)), threads))
    votings = (
        replace(
            untuned, weights=mixes[mix][kinds], shrinkage=float(shrinkages[at]), sharpening=power
        )
        for mix, at, power in map(choose, losses)
    )
    return replace(oob, votings=tuple(votings))


def _votes_by_kind(batch: EncodedBatch, kinds: Indices, shrinkages: Floats32) -> Floats32:
    """(n_kinds, n_shrinkages, n_rows, n_padded_classes)."""
    by_kind = (np.flatnonzero(kinds == kind) for kind in range(kinds.max() + 1))
    ones = np.ones(len(kinds), np.float32)
    return np.array([soft_vote(batch.of_trees(own), ones[own], shrinkages) for own in by_kind])


def _draw_tuning_rows(codes: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Some rows, and how many each stands for. An even draw would hardly show a rare class."""
    counts = np.bincount(codes)
    most = int(np.clip(FOREST.tuning_cells // len(counts), *FOREST.tuning_rows))
    least = FOREST.rare_share * most / np.count_nonzero(counts)
    taken = np.minimum(counts, np.ceil(np.maximum(counts * most / len(codes), least))).astype(int)
    by_class = np.split(np.argsort(codes.astype(np.int16), kind="stable"), counts.cumsum())
    drawn = [
        rng.choice(own, count, replace=False) for own, count in zip(by_class, taken, strict=False)
    ]
    rows = np.sort(np.concatenate(drawn))
    if len(rows) > 2 * most:  # there are more classes than rows to spare
        rows = np.sort(rng.choice(rows, most, replace=False))
    return rows, (counts / np.maximum(taken, 1))[codes[rows]]
