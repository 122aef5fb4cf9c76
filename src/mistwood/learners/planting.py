"""The default forest's plan: its features, and which of them each kind of tree sees."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from mistwood.encoding.directions import (
    discriminant_directions,
    join_directions,
    principal_directions,
)
from mistwood.encoding.evidence import find_evidence
from mistwood.encoding.features import ScoreEncoder
from mistwood.learners.effort import by_size
from mistwood.learners.groups import design_effect
from mistwood.learners.training import Run, Training
from mistwood.threads import one_blas_thread
from mistwood.trees.bagging import take_groups
from mistwood.trees.jit import Array
from mistwood.trees.lanes import LANES

COLUMNS, PRINCIPAL, DISCRIMINANT = range(3)
STUDY_ROWS = 2500  # all that is learnt about the features comes from this many rows at most
STUDY_CELLS = 1_000_000
GROVE_GROUPS = 50  # that a grove draws at least, if its bags have so many


@dataclass(frozen=True)
class Plan:
    """Trees take the kinds in turn, and discriminant trees the groves in turn.

    A grove is a block of discriminant directions. The rows that they were learnt from are in the
    bag of each of its trees, so that no out-of-bag vote has seen its own label.
    """

    feature: Array  # of each lane: blocks of columns, flags, principal directions, and groves
    n_column_blocks: int
    n_plain_blocks: int  # with the flags, which only one kind sees: later blanks may mean nothing
    grove_seeds: Array
    grove_share: float  # of the rows
    bag_share: float

    @property
    def oblique(self) -> bool:
        return bool(len(self.grove_seeds))

    def kind(self, member: int) -> int:
        return member % 3

    def core(self, member: int) -> tuple[int, float]:
        """The seed and the share of the rows that a tree must have in its bag."""
        if self.kind(member) != DISCRIMINANT or not self.oblique:
            return 0, 0.0
        return int(self.grove_seeds[member // 3 % len(self.grove_seeds)]), self.grove_share

    def blocks(self, member: int) -> Array:
        """The blocks that a tree draws from. A node takes a few that follow each other here."""
        columns, groves = np.arange(self.n_column_blocks), len(self.grove_seeds)
        if self.kind(member) == COLUMNS:
            return np.arange(self.n_plain_blocks)
        if not self.oblique:
            return columns
        extra = np.arange(self.n_plain_blocks, len(self.feature) // LANES)
        own = (
            extra[:-groves]
            if self.kind(member) == PRINCIPAL
            else extra[-groves:][[member // 3 % groves]]
        )
        return np.array(
            [block for pair in product(columns.tolist(), own.tolist()) for block in pair]
        )


def make_plan(
    training: Training, n_trees: int, rng: np.random.Generator, run: Run
) -> tuple[ScoreEncoder, Plan]:
    """With directions to suit `n_trees`, or none if that is 0."""
    n_rows, n_columns = training.cells.values.shape
    size = training.whole.n_rows
    most = min(STUDY_ROWS, max(500, STUDY_CELLS // n_columns))
    # A stream of its own, so that a seed draws the same features for a table and for its sample.
    picker = np.random.default_rng([run.seed, 1])
    rows = np.sort(picker.choice(n_rows, min(most, n_rows), replace=False))
    cells = training.cells.take(rows)
    codes, keys = training.labels.codes[rows], training.groups.key[rows]
    evidence = find_evidence(
        cells, codes, training.schema, design_effect(keys, codes, np.ones(len(rows)))
    )
    encoder = ScoreEncoder.learn(
        training.cells, cells, training.schema.n_levels, evidence, run.seed, run.threads
    )
    n_features, numeric = len(encoder.n_levels), encoder.factors.feature
    usual = _in_blocks(rng.permutation(np.setdiff1d(np.arange(n_features), encoder.flags)))
    lanes = np.append(usual, _in_blocks(encoder.flags))
    blocks = len(usual) // LANES, len(lanes) // LANES
    plan = Plan(lanes, *blocks, np.empty(0, np.int64), 0.0, by_size(size, 0.85, 0.65))
    if len(numeric) < 2 or not n_trees:
        return encoder, plan
    features, count = encoder.encode(cells), min(round(by_size(size, 8, 1)), n_trees // 12 + 1)
    plan = replace(plan, bag_share=by_size(size, 0.7, 0.65))
    share = min(plan.bag_share, max(len(rows) / n_rows, GROVE_GROUPS / len(np.unique(keys))))
    plan = replace(plan, grove_seeds=rng.integers(2**62, size=count), grove_share=share)
    parts = [principal_directions(features.centre, features.spread, numeric, count * LANES, rng)]
    for seed in plan.grove_seeds.tolist():
        own = _core_rows(training, seed, share)
        own = own[:: max(1, len(own) // most)]
        centre = features.centre[:, own] if n_rows <= most else _encode(encoder, training, own)
        with one_blas_thread():
            parts.append(discriminant_directions(centre, numeric, training.labels.codes[own], rng))
    lanes = np.append(lanes, n_features + np.arange(2 * count * LANES))
    return replace(encoder, directions=join_directions(parts)), replace(plan, feature=lanes)


def _in_blocks(features: Array) -> Array:
    """Spare lanes repeat features, which gives those a second cut."""
    return np.resize(features, -(-len(features) // LANES) * LANES)


def _encode(encoder: ScoreEncoder, training: Training, rows: Array) -> Array:
    return encoder.encode(training.cells.take(rows)).centre


def _core_rows(training: Training, seed: int, share: float) -> Array:
    """A grove's rows, ordered by class; the first row if it draws none."""
    sample = training.sample
    taken = np.empty(len(sample.row), bool)
    take_groups(seed, share, seed, share, training.groups.key[sample.row], taken)
    taken &= sample.label == training.labels.codes[sample.row]
    return sample.row[taken] if taken.any() else sample.row[:1]
