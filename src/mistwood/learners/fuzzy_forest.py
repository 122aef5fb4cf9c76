"""The default forest: encode the cells, grow soft trees, and tune their vote out of bag."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mistwood.cells.declarations import typed_columns
from mistwood.cells.schema import Schema
from mistwood.encoding.evidence import hide_evidence
from mistwood.encoding.lane_table import LaneTable
from mistwood.learners.effort import Wishes, blank_share, by_size, choose_effort
from mistwood.learners.growing import Grower, Nursery
from mistwood.learners.memory import UNSEEN
from mistwood.learners.model import Model
from mistwood.learners.out_of_bag import OutOfBag
from mistwood.learners.planting import PRINCIPAL, Plan, make_plan
from mistwood.learners.rare_levels import LevelCounts, pool_rare_levels
from mistwood.learners.training import Run, Training
from mistwood.trees.bagging import Bag, keep_class_totals, take_groups
from mistwood.trees.building import Builder, Sample
from mistwood.trees.jit import Array
from mistwood.trees.lanes import LANES
from mistwood.trees.layout import Forest, Tree
from mistwood.trees.ramp_grower import grow, make_scratch
from mistwood.trees.split_search import Layout
from mistwood.voting.doubt import measure_reliance
from mistwood.voting.voting import Voting

MANY_LEVELS = 16
# For each kind of tree, by whether there are directions. Without them, kinds differ only in this.
LEAST_CANDIDATES = {True: (16, 0, 0), False: (6, 16, 24)}


@dataclass(frozen=True)
class RampRecipe:
    wishes: Wishes
    columns: Any = None  # as declared
    pools_levels: bool = True

    def schema_for(self, schema: Schema, level_counts: Callable[[], LevelCounts]) -> Schema:
        if not self.pools_levels:
            return schema
        return pool_rare_levels(schema, level_counts, typed_columns(self.columns, schema.names))

    def prepare(self, training: Training, rng: np.random.Generator, run: Run) -> Model:
        count = self.wishes.n_estimators
        encoder, plan = make_plan(training, count * self.wishes.oblique, rng, run)
        ones = np.ones(count, np.float32)
        voting = Voting(ones, by_size(training.whole.n_rows, 0.04, 0.15), ones[:0])
        return Model(
            training.schema, training.labels.classes, encoder, Forest(()), voting, plan=plan
        )

    def tune(self, grown: OutOfBag, rng: np.random.Generator) -> OutOfBag:
        model, plan = grown.model, grown.model.plan
        assert plan
        reliance = measure_reliance(model.forest, len(model.encoder.n_levels))
        model = replace(model, voting=replace(model.voting, reliance=reliance))
        kinds = np.array([plan.kind(member) for member in range(len(model.forest.trees))])
        return OutOfBag.of(model, grown.training, grown.bags, grown.run).tuned(kinds, rng)

    def nursery(
        self, model: Model, training: Training, run: Run, shortcuts: dict[str, Any]
    ) -> Nursery:
        assert model.plan
        table, behind = shortcuts.pop("lanes", None), shortcuts.pop(UNSEEN, 0)
        cells = training.cells
        if not all(column.evidence for column in training.schema.inputs):
            table, cells = None, hide_evidence(cells, training.schema, run.seed)
        if (
            table is None
            or not table.has_room(behind)
            or not behind <= len(training) <= table.count + behind
        ):
            # In updates, the encoding is learnt again before as many rows again have come.
            capacity = len(training) * (2 if model.memory else 1)
            table = LaneTable(model.plan.feature, model.encoder.n_levels, capacity)
            behind = len(training)
        if behind:
            table.add(cells.take(slice(-behind, None)), model.encoder.encode, run.threads)
        shortcuts["lanes"] = table
        return ramp_nursery(training, table, model.plan, self.wishes)


def lane_layout(table: LaneTable, blocks: Array) -> Layout:
    levels, vague = table.rows.n_levels, table.rows.vague.reshape(-1, LANES).any(axis=1)
    many = np.flatnonzero(levels > MANY_LEVELS)
    return Layout(table.feature, (levels > 0).astype(np.float32), vague, many, blocks)


def ramp_nursery(training: Training, table: LaneTable, plan: Plan, wishes: Wishes) -> Nursery:
    """`training` is the last rows of `table`."""
    sample, skipped = training.sample, table.count - len(training)
    rows, most_levels = table.rows, int(table.rows.n_levels.max())
    n_features = int(plan.feature[: plan.n_column_blocks * LANES].max()) + 1
    whole = training.whole._replace(weight=plan.bag_share * training.whole.weight)
    mean_weight = plan.bag_share * sample.weight.sum() / len(training)
    least, blanks = LEAST_CANDIDATES[plan.oblique], blank_share(training.cells.values)
    efforts = [choose_effort(wishes, whole, n_features, mean_weight, own, blanks) for own in least]
    if plan.oblique:
        efforts[PRINCIPAL] = efforts[PRINCIPAL]._replace(refine_rows=2**31)
    layout = lane_layout(table, plan.blocks(0))

    keys, counts = training.groups.key[sample.row], training.groups.counts

    def draw(member: int, seed: int) -> Bag:
        taken, core = np.zeros(len(keys), bool), plan.core(member)
        while not taken.any():
            take_groups(seed, plan.bag_share, *core, keys, taken)
            seed, core = seed + 1, (0, 0.0)
        drawn = sample.weight * taken
        if counts is not None:
            others = np.random.default_rng(seed).binomial(counts - 1, plan.bag_share)
            drawn = (sample.weight * (taken + others[sample.row]) / counts[sample.row]).astype("f4")
        keep_class_totals(sample, plan.bag_share, drawn)
        return Bag(sample._replace(weight=drawn), taken)

    def make_grower() -> Grower:
        builder = Builder(len(sample.row), most_levels)
        scratch = make_scratch(len(sample.row), most_levels)

        def grow_tree(bag: Sample, member: int, seed: int) -> Tree:
            own = layout._replace(blocks=plan.blocks(member))
            bag = bag._replace(row=bag.row + skipped) if skipped else bag
            style = efforts[plan.kind(member)]
            return builder.build(lambda site: grow(site, bag, rows, own, style, scratch, seed))

        return grow_tree

    return Nursery(draw, make_grower)
