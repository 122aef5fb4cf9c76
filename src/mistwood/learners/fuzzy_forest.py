"""The default forest: encode the cells, grow soft trees, and tune their vote out of bag."""

import numpy as np

from mistwood.encoding.features import ScoreEncoder
from mistwood.encoding.lane_table import lay_out
from mistwood.learners.effort import BAG_SHARE, Wishes, by_size, choose_effort
from mistwood.learners.growing import Grower, Nursery, grow_forest
from mistwood.learners.model import Model
from mistwood.learners.out_of_bag import OutOfBag
from mistwood.learners.training import Run, Training
from mistwood.trees.bagging import draw_bag
from mistwood.trees.building import Builder, Sample
from mistwood.trees.ramp_grower import grow, make_scratch
from mistwood.voting.doubt import measure_reliance
from mistwood.voting.voting import Voting


def learn_fuzzy_forest(training: Training, wishes: Wishes, run: Run) -> OutOfBag:
    rng = np.random.default_rng(run.seed)
    encoder = ScoreEncoder.learn(training.cells, training.schema.n_levels, run.seed, run.threads)
    nursery = _nursery(training, encoder, wishes, rng, run)
    seeds = rng.integers(2**62, size=wishes.n_estimators).tolist()
    forest, bags = grow_forest(nursery, seeds, run)
    reliance = measure_reliance(forest, len(encoder.n_levels))
    voting = Voting(np.ones(len(seeds), np.float32), by_size(len(training), 0.04, 0.1), reliance)
    model = Model(training.schema, training.labels.classes, encoder, forest, voting)
    tuned = OutOfBag.of(model, training, bags, run).tuned(rng)
    return tuned.combining(wishes.combiner, wishes.all_combiners, nursery, seeds)


def _nursery(
    training: Training, encoder: ScoreEncoder, wishes: Wishes, rng: np.random.Generator, run: Run
) -> Nursery:
    sample, most_levels = training.sample, int(encoder.n_levels.max())
    rows, layout = lay_out(training.cells, encoder.encode, encoder.n_levels, rng, run.threads)
    effort = choose_effort(wishes, len(training), len(encoder.n_levels), sample.weight.sum())

    def draw(seed: int) -> Sample:
        bag = sample._replace(weight=np.empty_like(sample.weight))
        while not draw_bag(seed, BAG_SHARE, sample, bag.weight):
            seed += 1
        return bag

    def make_grower() -> Grower:
        builder = Builder(len(sample.row), most_levels)
        scratch = make_scratch(len(sample.row), most_levels)
        return lambda bag, seed: builder.build(
            lambda site: grow(site, bag, rows, layout, effort, scratch, seed)
        )

    return Nursery(draw, make_grower)
