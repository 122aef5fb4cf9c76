"""The fuzzy random forest of Bonissone, Cadenas, Garrido and Díaz-Valladares, and its tree."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from mistwood.cells.schema import Schema
from mistwood.learners.effort import count_features
from mistwood.learners.growing import Grower, Nursery
from mistwood.learners.model import Model
from mistwood.learners.out_of_bag import OutOfBag
from mistwood.learners.partitioning import learn_sets
from mistwood.learners.rare_levels import LevelCounts
from mistwood.learners.training import Run, Stem, Training
from mistwood.trees.bagging import Bag, resample_groups
from mistwood.trees.building import Builder, Sample, Site
from mistwood.trees.id3_grower import Desk, Limits, grow, make_desk
from mistwood.trees.jit import Array, f32
from mistwood.trees.layout import Features, Forest
from mistwood.voting.voting import Voting

PREDICTION_FLOOR = 0.2  # of the floor in growing: a row costs less to predict than to learn


@dataclass(frozen=True)
class ID3Wishes:
    """The parameters of the two estimators. The defaults are those of the single tree."""

    partitions: str | int
    degree_floor: float
    max_depth: int | None
    min_weight_fraction_leaf: float
    max_purity: float
    max_features: float | str | None = None
    n_estimators: int = 1
    combiner: str = "soft"
    all_combiners: bool = False


@dataclass(frozen=True)
class ID3Recipe:
    wishes: ID3Wishes

    def schema_for(self, schema: Schema, level_counts: Callable[[], LevelCounts]) -> Schema:
        return schema

    def prepare(self, training: Training, rng: np.random.Generator, run: Run) -> Model:
        encoder = learn_sets(training, self.wishes.partitions, run)
        return Model(
            training.schema, training.labels.classes, encoder, Forest(()), _voting(self.wishes)
        )

    def tune(self, grown: OutOfBag, rng: np.random.Generator) -> OutOfBag:
        """The published method tunes nothing."""
        return grown

    def nursery(
        self, model: Model, training: Training, run: Run, shortcuts: dict[str, Any]
    ) -> Nursery:
        features, sample = model.encoder.encode(training.cells), training.sample
        return Nursery(
            lambda _, seed: _bootstrap(training, seed),
            lambda: _make_grower(features, sample, training.whole, self.wishes),
        )


def _bootstrap(training: Training, seed: int) -> Bag:
    """As many groups as there are, with replacement. Shards agree on them by a Poisson draw."""
    groups, sample, rng = training.groups, training.sample, np.random.default_rng(seed)
    if training.stem:
        times: Array = np.zeros(len(training), np.int64)
        while not times.any():
            resample_groups(seed, groups.key, times)
            seed += 1
        times = times / times.mean()
    else:
        count = groups.key.max() + 1
        times = np.bincount(rng.integers(count, size=count), None, count)[groups.key]
    taken = times[sample.row] > 0
    if groups.counts is not None:
        times = (times + rng.poisson(groups.counts - 1)) / groups.counts
    return Bag(sample._replace(weight=sample.weight * times.astype(np.float32)[sample.row]), taken)


def learn_fuzzy_id3_tree(training: Training, wishes: ID3Wishes, run: Run) -> Model:
    encoder = learn_sets(training, wishes.partitions, run)
    features = encoder.encode(training.cells)
    sample = _merge_repeats(training, features)
    whole = Stem(len(training), float(sample.weight.sum(dtype=np.float64)))
    forest = Forest((_make_grower(features, sample, whole, wishes)(sample, 0, run.seed),))
    return Model(training.schema, training.labels.classes, encoder, forest, _voting(wishes))


def _voting(wishes: ID3Wishes) -> Voting:
    floor = PREDICTION_FLOOR * wishes.degree_floor
    return Voting(np.ones(wishes.n_estimators, np.float32), floor, np.empty(0, np.float32))


def _merge_repeats(training: Training, features: Features) -> Sample:
    """Equal rows as one, in an order of their own: a weight of 2 is then exactly two copies."""
    labels = training.labels
    rows = np.ascontiguousarray(features.centre.T)
    _, first, kind = np.unique(rows.view(f"V{rows.shape[1] * 4}").ravel(), True, True)
    items, item = np.unique(labels.code * len(first) + kind[labels.row], return_inverse=True)
    weights = np.bincount(item, training.counts).astype(np.float32)
    return Sample(first[items % len(first)], items // len(first), weights)


def _count_draws(max_features: float | str | None, n_columns: int) -> Array:
    if max_features == "auto":
        return np.array([int(math.log2(unused + 1)) for unused in range(n_columns + 1)])
    return np.array([0, *(count_features(max_features, n + 1) for n in range(n_columns))], np.int64)


def _make_grower(features: Features, sample: Sample, whole: Stem, wishes: ID3Wishes) -> Grower:
    n_levels = features.n_levels.copy()
    n_levels[list(whole.tested)] = 1  # a path uses a column once
    features = features._replace(n_levels=n_levels)
    limits = Limits(
        f32(wishes.degree_floor),
        float(wishes.min_weight_fraction_leaf * whole.weight),
        float(wishes.max_purity),
        int(wishes.max_depth or 2**31) - len(whole.tested),
        _count_draws(wishes.max_features, len(features.n_levels)),
    )
    builder, desks = Builder(len(sample.row), int(features.n_levels.max())), dict[int, Desk]()

    def grow_in(site: Site, bag: Sample, seed: int) -> bool:
        if (size := len(site.entries.row)) not in desks:
            desks.clear()
            desks[size] = make_desk(site, features.n_levels)
        return grow(site, bag, features, limits, desks[size], seed)

    return lambda bag, _, seed: builder.build(lambda site: grow_in(site, bag, seed))
