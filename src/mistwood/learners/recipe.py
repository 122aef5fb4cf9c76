"""The steps that both fuzzy forests take, and what tells one from the other."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from mistwood.cells.schema import Schema
from mistwood.learners.growing import Nursery, Seed, grow_forest
from mistwood.learners.model import Model
from mistwood.learners.out_of_bag import OutOfBag, needs_error_trees
from mistwood.learners.rare_levels import LevelCounts, count_training_levels
from mistwood.learners.training import Run, Training
from mistwood.trees.layout import Forest


class Recipe(Protocol):
    @property
    def wishes(self) -> Any:
        """The estimator's parameters, with `n_estimators`, `combiner` and `all_combiners`."""

    def schema_for(self, schema: Schema, level_counts: Callable[[], LevelCounts]) -> Schema:
        """The schema that the model keeps, which may have fewer levels than the table's."""

    def prepare(self, training: Training, rng: np.random.Generator, run: Run) -> Model:
        """A model with its encoding, and no trees yet."""

    def nursery(
        self, model: Model, training: Training, run: Run, shortcuts: dict[str, Any]
    ) -> Nursery:
        """For trees of `model`. `training` is the newest of the rows that `shortcuts` are of."""

    def tune(self, grown: OutOfBag, rng: np.random.Generator) -> OutOfBag:
        """Settle how the grown trees vote, but for their combiner's weights."""


def draw_seeds(members: list[int], rng: np.random.Generator) -> list[Seed]:
    return list(zip(members, rng.integers(2**62, size=len(members)).tolist(), strict=True))


def learn_forest(recipe: Recipe, training: Training, run: Run) -> OutOfBag:
    rng, wishes = np.random.default_rng(run.seed), recipe.wishes
    schema = recipe.schema_for(training.schema, lambda: count_training_levels(training))
    training = training.under(schema)
    bare = recipe.prepare(training, rng, run)
    nursery = recipe.nursery(bare, training, run, {})
    seeds = draw_seeds(list(range(wishes.n_estimators)), rng)
    forest, bags = grow_forest(nursery, seeds, run)
    grown = OutOfBag.of(replace(bare, forest=forest), training, bags, run)
    return settle_vote(recipe, grown, rng, lambda tuned: tuned.error_trees(nursery, seeds))


def settle_vote(
    recipe: Recipe,
    grown: OutOfBag,
    rng: np.random.Generator,
    error_trees: Callable[[OutOfBag], Forest],
) -> OutOfBag:
    tuned, wishes = recipe.tune(grown, rng), recipe.wishes
    tuned = replace(tuned, grown=tuned.grown.fitted_to(tuned.training))
    return tuned.combining(wishes, error_trees(tuned) if needs_error_trees(wishes) else None)
