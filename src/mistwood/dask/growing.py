"""A forest from shards: prepare on the first, grow on all, and tune on the first."""

from copy import deepcopy
from dataclasses import replace
from threading import Lock
from typing import Any, NamedTuple

import numpy as np

from mistwood.cells.labels import Labels
from mistwood.dask.sizes import training_size
from mistwood.dask.tasks import shared, task
from mistwood.learners.growing import Nursery, Seed, grow_forest
from mistwood.learners.model import Model
from mistwood.learners.out_of_bag import OutOfBag
from mistwood.learners.recipe import Recipe, draw_seeds
from mistwood.learners.training import Run, Training
from mistwood.trees.jit import Array
from mistwood.trees.layout import Forest

TREES_PER_TASK = 5


class Job(NamedTuple):
    recipe: Recipe
    run: Run
    copied: Array  # the classes whose rows are in every shard
    scored: bool


class Grown(NamedTuple):
    """The model and, if asked for, the first shard's out-of-bag probabilities and labels."""

    model: Model
    out_of_bag: tuple[Array, Labels] | None


class _Start(NamedTuple):
    bare: Model
    seeds: list[Seed]
    rng: np.random.Generator


class _Stand(NamedTuple):
    """Some trees of one shard. Only those of the first shard keep their bags."""

    members: list[int]
    model: Model
    bags: Array | None


class _Bed:
    """A shard with its nursery, which is built once on each worker and never travels."""

    def __init__(self, training: Training, start: _Start, job: Job, is_only: bool) -> None:
        self.training, self.start, self.job, self.is_only = training, start, job, is_only
        self._lock = Lock()
        self._nursery: Nursery | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (replace(self.training), self.start, self.job, self.is_only)

    def __sizeof__(self) -> int:
        """Dask moves no task away from large data, and an only shard is meant for every worker."""
        return 0 if self.is_only else training_size(self.training)

    def nursery(self) -> Nursery:
        with self._lock:
            if self._nursery is None:
                recipe, run = self.job.recipe, self.job.run
                self._nursery = recipe.nursery(self.start.bare, self.training, run, {})
            return self._nursery


def grow_on_shards(shards: list[Any], job: Job) -> Any:
    """A task that gives `Grown`. Trees take the shards in turn."""
    common, stands = shared(job), []
    start = task(_prepare, shards[0], common)
    for at, shard in enumerate(shards):
        bed = task(_Bed, shard, start, common, len(shards) == 1)
        members = list(range(at, job.recipe.wishes.n_estimators, len(shards)))
        for first in range(0, len(members), TREES_PER_TASK):
            stands.append(task(_grow, bed, members[first : first + TREES_PER_TASK], at == 0))
    return task(_tune, shards[0], start, stands, common)


def _prepare(training: Training, job: Job) -> _Start:
    rng = np.random.default_rng(job.run.seed)
    bare = job.recipe.prepare(training, rng, job.run)
    return _Start(bare, draw_seeds(list(range(job.recipe.wishes.n_estimators)), rng), rng)


def _grow(bed: _Bed, members: list[int], keep_bags: bool) -> _Stand:
    nursery, run, wishes = bed.nursery(), bed.job.run, bed.job.recipe.wishes
    seeds = [bed.start.seeds[member] for member in members]
    forest, bags = grow_forest(nursery, seeds, run)
    judge = OutOfBag.of(replace(bed.start.bare, forest=forest), bed.training, bags, run)
    model = judge.combining(wishes.combiner, wishes.all_combiners, nursery, seeds).model
    return _Stand(members, model, bags if keep_bags else None)


def _tune(training: Training, start: _Start, stands: list[_Stand], job: Job) -> Grown:
    order = np.argsort(np.concatenate([stand.members for stand in stands]))
    copied = job.copied[training.labels.codes[training.sample.row]]
    foreign = np.packbits(copied, bitorder="little")  # all that another shard's tree has seen
    bags = [
        np.tile(foreign, (len(stand.members), 1)) if stand.bags is None else stand.bags
        for stand in stands
    ]
    model = _join_models([stand.model for stand in stands], order)
    grown = OutOfBag.of(model, training, np.concatenate(bags)[order], job.run)
    tuned = job.recipe.tune(grown, deepcopy(start.rng))  # a retry must draw the same
    return Grown(tuned.model, (tuned.probabilities(), training.labels) if job.scored else None)


def _join_models(models: list[Model], order: Array) -> Model:
    def join(forests: list[Forest]) -> Forest:
        return Forest(tuple(tree for forest in forests for tree in forest.trees)).part(order)

    errors = [each.voting.errors for each in models if each.voting.errors is not None]
    error_trees = [each.voting.error_trees for each in models if each.voting.error_trees]
    voting = replace(
        models[0].voting,
        errors=np.concatenate(errors)[order] if errors else None,
        error_trees=join(error_trees) if error_trees else None,
    )
    return replace(models[0], forest=join([each.forest for each in models]), voting=voting)
