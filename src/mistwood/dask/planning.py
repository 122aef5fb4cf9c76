"""From a sample, the forest's encoding and its trunks, and which shard each bucket goes to."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mistwood.cells.labels import single_labels
from mistwood.dask.rows import Census, Rows, rounded, widened
from mistwood.dask.sampling import Drawn, Sampler, with_whole_range
from mistwood.learners.model import Model
from mistwood.learners.recipe import Recipe, draw_seeds
from mistwood.learners.training import Run, Stem
from mistwood.trees.jit import Array
from mistwood.trees.layout import LEAF, Tree
from mistwood.trees.trunks import Trunk, cut_trunk

TRUNKS = 3  # one for each kind of tree; the table is shuffled once for each
LEFT_OUT = -1  # in place of the bucket or the shard of a row that thinning drops
ROUNDING = 1e-4  # of a standard deviation, or of a membership


class Route(NamedTuple):
    """A trunk, the trees that share it, and for each of its nodes what becomes of the rows."""

    trunk: Tree
    members: list[int]
    tested: list[tuple[int, ...]]
    shard: Array  # numbered through all routes
    kept: Array  # nodes × classes: the chance that a row is kept


@dataclass(frozen=True)
class Scheme:
    """All that a worker needs besides its rows."""

    recipe: Recipe
    census: Census
    bare: Model
    routes: list[Route]
    whole: Stem
    unit: float  # the weight of a typical row
    trial_numbers: Array
    split_keys: Array  # of the groups that cannot be held out
    rounds: bool  # whether numbers travel as float32
    seed: int

    @cached_property
    def shard_routes(self) -> list[int]:
        """The route of each shard."""
        return [at for at, route in enumerate(self.routes) for _ in np.unique(route.shard)]


def plan_forest(drawn: list[Drawn], sampler: Sampler, recipe: Recipe) -> tuple[Scheme, Rows]:
    """The scheme, and the trial sample."""
    schema, study, trial = sampler.gather(drawn, recipe)
    census, shard_rows = sampler.census, sampler.shard_rows
    is_split = census.training(trial, schema).groups.is_split
    split_keys = np.unique(trial.keys[:0] if is_split is None else trial.keys[is_split])
    study = study.without_keys(split_keys)
    rng, run = np.random.default_rng(sampler.seed), Run(sampler.seed)
    unit, scale = float(np.median(trial.weights)), 1 / sampler.rates.study
    whole = Stem(census.n_rows, census.weight / unit)
    stands_for = scale[study.labels.codes]
    mirror = study._replace(
        cells=with_whole_range(study.cells, schema),
        weights=study.weights / unit * stands_for / stands_for.mean(),
    )
    bare = recipe.prepare(census.training(mirror, schema, whole), rng, run)
    labels = single_labels(census.classes, study.labels.codes)
    level = study._replace(labels=labels, weights=_trunk_weights(study))
    training = census.training(level, schema, whole._replace(weight=len(labels), is_for_trunk=True))
    grow = recipe.nursery(bare, training, run, {}).make_grower()
    count, routes = recipe.wishes.n_estimators, list[Route]()
    for first, seed in draw_seeds(list(range(min(TRUNKS, count))), rng):
        tree = grow(training.sample, first, seed)
        trunk = cut_trunk(tree, scale, shard_rows, bare.encoder.n_levels)
        first_shard = routes[-1].shard.max() + 1 if routes else 0
        routes.append(_route(trunk, list(range(first, count, TRUNKS)), first_shard, shard_rows))
    rounds = _survives_rounding(trial, bare)
    return Scheme(
        recipe, census, bare, routes, whole, unit, trial.numbers, split_keys, rounds, run.seed
    ), trial


def _trunk_weights(study: Rows) -> Array:
    """A class's rows weigh 1 on average and none under a half, so tallies nearly count rows."""
    codes = study.labels.codes
    means = np.bincount(codes, study.weights)[codes] / np.bincount(codes)[codes]
    return (1 + study.weights / means) / 2


def _survives_rounding(rows: Rows, model: Model) -> bool:
    """Trees read float32, so most tables do. One with times in seconds may not."""

    def agrees(span: slice) -> bool:
        own = rows.take(span)
        exact, near = (model.encoder.encode(each.cells) for each in (own, widened(rounded(own))))
        return bool(np.abs(exact.centre - near.centre).max() <= ROUNDING)

    return all(model.in_batches(agrees, len(rows.numbers), threads=1))


def _route(trunk: Trunk, members: list[int], first_shard: int, shard_rows: int) -> Route:
    """A bucket is too large only if its sample could not be split, as when it is of one class.

    Then its large classes are thinned. The others, which decide its subtrees, are kept whole.
    """
    rows = trunk.class_rows
    quota = shard_rows / np.maximum(np.count_nonzero(rows, axis=1, keepdims=True), 1)
    too_large = rows.sum(axis=1, keepdims=True) > shard_rows
    kept = np.where(too_large, quota / np.maximum(rows, quota), 1)
    unseen = rows[rows > 0].min() / 2  # for a level that the sample lacks
    sizes = np.maximum((rows * kept).sum(axis=1), unseen)
    sizes[trunk.tree.nodes["test"][:-1] != LEAF] = 0
    shards = first_shard + _fill_shards(sizes, shard_rows)
    return Route(trunk.tree, members, trunk.tested, shards, kept.astype(np.float32))


def _fill_shards(sizes: Array, shard_rows: int) -> Array:
    """Each bucket, from the largest down, goes to the first shard that has room for it."""
    room, shards = np.full(len(sizes), float(shard_rows)), np.empty(len(sizes), np.int64)
    for bucket in np.argsort(-sizes, kind="stable").tolist():
        size = min(sizes[bucket], shard_rows)
        shards[bucket] = np.argmax(room >= size)
        room[shards[bucket]] -= size
    return shards
