"""The default forest: encode the cells, grow soft trees, and tune their vote out of bag."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from mistwood.encoding.features import ScoreEncoder
from mistwood.encoding.lane_table import lay_out
from mistwood.learners.effort import BAG_SHARE, Wishes, by_size, choose_effort
from mistwood.learners.growing import grow_all
from mistwood.learners.model import Model, Voting
from mistwood.learners.training import Run, Training
from mistwood.trees.bagging import draw_bag, mark_out_of_bag
from mistwood.trees.building import Builder
from mistwood.trees.jit import Array
from mistwood.trees.layout import Forest, Tree
from mistwood.trees.ramp_grower import grow, make_scratch
from mistwood.voting.doubt import measure_reliance
from mistwood.voting.tuning import SHARPENINGS, SHRINKAGES, brier_losses, choose, probabilities

TUNING_ROWS = 1500
TUNING_CELLS = 20_000  # rows × classes
TUNING_FOLDS = 5


def learn_fuzzy_forest(
    training: Training, wishes: Wishes, run: Run, oob: bool
) -> tuple[Model, Array | None]:
    """The model and, if `oob`, the out-of-bag probabilities, NaN for rows that no tree left out."""
    rng = np.random.default_rng(run.seed)
    encoder = ScoreEncoder.learn(training.cells, training.schema.n_levels, run.seed, run.threads)
    make_grower = _growers(training, encoder, wishes, rng, run)
    seeds = rng.integers(2**62, size=wishes.n_estimators).tolist()
    trees, seeds = zip(*grow_all(make_grower, seeds, run), strict=True)
    forest = Forest(trees)
    reliance = measure_reliance(forest, len(encoder.n_levels))
    voting = Voting(np.ones(len(trees), np.float32), by_size(len(training), 0.04, 0.1), reliance)
    model = Model(training.schema, training.labels.classes, encoder, forest, voting)
    judge = _OutOfBag(model, training, np.array(seeds), run.threads)
    most = min(TUNING_ROWS, max(300, TUNING_CELLS // training.n_classes))
    rows = np.sort(rng.choice(len(training), min(len(training), most), replace=False))
    losses = judge.losses(rows)
    shrinkage, sharpening = choose(losses, training.weights[rows])
    voting = replace(
        voting, shrinkage=float(SHRINKAGES[shrinkage]), sharpening=float(SHARPENINGS[sharpening])
    )
    return replace(model, voting=voting), judge.probabilities(rows, losses) if oob else None


def _growers(
    training: Training, encoder: ScoreEncoder, wishes: Wishes, rng: np.random.Generator, run: Run
) -> Callable[[], Callable[[int], tuple[Tree, int]]]:
    sample, most_levels = training.sample, int(encoder.n_levels.max())
    rows, layout = lay_out(training.cells, encoder.encode, encoder.n_levels, rng, run.threads)
    effort = choose_effort(wishes, len(training), len(encoder.n_levels), sample.weight.sum())

    def make_grower() -> Callable[[int], tuple[Tree, int]]:
        builder = Builder(len(sample.row), most_levels)
        scratch = make_scratch(len(sample.row), most_levels)
        bag = sample._replace(weight=np.empty_like(sample.weight))

        def grow_tree(seed: int) -> tuple[Tree, int]:
            while not draw_bag(seed, BAG_SHARE, sample, bag.weight):
                seed += 1
            tree = builder.build(lambda site: grow(site, bag, rows, layout, effort, scratch, seed))
            return tree, seed

        return grow_tree

    return make_grower


@dataclass(frozen=True)
class _OutOfBag:
    """Votes on training rows, by the trees that did not learn from them."""

    model: Model
    training: Training
    seeds: Array
    threads: int

    def _votes(self, rows: Array) -> tuple[Array, Array]:
        outside = np.empty((len(self.seeds), len(rows)), np.bool_)
        mark_out_of_bag(self.seeds, BAG_SHARE, rows, outside)
        return self.model.soft_votes(self.training.cells.take(rows), SHRINKAGES, outside)

    def losses(self, rows: Array) -> Array:
        def measure(span: slice) -> Array:
            votes, doubts = self._votes(rows[span])
            return brier_losses(votes, doubts, self.training.truth(rows[span]))

        return self.model.in_batches(measure, len(rows), self.threads)

    def probabilities(self, tuning_rows: Array, losses: Array) -> Array:
        """Each row is answered under settings tuned without it, so tuning flatters no score."""
        weights, every = self.training.weights[tuning_rows], np.arange(len(self.training))
        choices = [
            choose(losses, weights * (tuning_rows % TUNING_FOLDS != fold))
            for fold in range(TUNING_FOLDS)
        ]

        def answer(span: slice) -> Array:
            votes, doubts = self._votes(every[span])
            chances = np.empty((len(doubts), self.training.n_classes))
            for fold, (shrinkage, sharpening) in enumerate(choices):
                own = every[span] % TUNING_FOLDS == fold
                chances[own] = probabilities(
                    votes[shrinkage, own], SHARPENINGS[sharpening], doubts[own], chances.shape[1]
                )
            return chances

        return self.model.in_batches(answer, len(every), self.threads)
