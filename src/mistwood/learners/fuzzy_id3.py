"""The fuzzy random forest of Bonissone, Cadenas, Garrido and Díaz-Valladares, and its tree."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from mistwood.learners.effort import count_features
from mistwood.learners.growing import Grower, Nursery
from mistwood.learners.model import Model
from mistwood.learners.out_of_bag import OutOfBag
from mistwood.learners.partitioning import learn_sets
from mistwood.learners.training import Run, Stem, Training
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
        features, sample, n_rows = (
            model.encoder.encode(training.cells),
            training.sample,
            len(training),
        )

        def bootstrap(_: int, seed: int) -> Sample:
            drawn = np.bincount(
                np.random.default_rng(seed).integers(n_rows, size=n_rows), None, n_rows
            )
            return sample._replace(weight=sample.weight * drawn.astype(np.float32)[sample.row])

        return Nursery(
            bootstrap, lambda: _make_grower(features, sample, training.whole, self.wishes)
        )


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
