"""The default forest: encode the cells, grow soft trees, and tune their vote out of bag."""

import threading
from dataclasses import dataclass

import numpy as np

from mistwood.arrays import Indices
from mistwood.cells.schema import Schema
from mistwood.constants import FOREST
from mistwood.encoding.indicators import hide_imprecision
from mistwood.encoding.scores.blocks import BlockedFeatures
from mistwood.encoding.scores.encoder import ScoreEncoder
from mistwood.encoding.scores.plan import N_KINDS, FeaturePlan
from mistwood.kernels.simd import FEATURE_LANES
from mistwood.learners.ensemble.fit import ForestLearner
from mistwood.learners.ensemble.out_of_bag import OutOfBag
from mistwood.learners.fuzzy_forest.feature_plan import plan_features
from mistwood.learners.fuzzy_forest.heuristics import ForestParams, by_size, default_growth_params
from mistwood.learners.fuzzy_forest.vote_tuning import tune_soft_vote
from mistwood.model.incremental import UpdateCache
from mistwood.model.training import FitOptions, TrainingSet
from mistwood.parsing.inference.declarations import typed_columns
from mistwood.trees.bagging import Bag, keep_class_totals, take_groups
from mistwood.trees.builder import Builder, WeightedRows
from mistwood.trees.layout import Tree
from mistwood.trees.ramp.grower import grow_ramp_tree, make_split_workspace
from mistwood.trees.ramp.splitter import LaneLayout
from mistwood.voting.voting import Voting


@dataclass(frozen=True)
class RampLearner(ForestLearner):
    params: ForestParams

    def poolable_inputs(self, schema: Schema) -> list[int]:
        """A column keeps all its levels if it is declared so, or if an unknown one is an error."""
        many = np.flatnonzero(schema.n_levels > FOREST.pooled_levels).tolist()
        if not many or self.params.unknown_levels == "error":
            return []
        declared = typed_columns(self.params.columns, schema.names)
        return [at for at in many if schema.inputs[at].name not in declared]

    def fit_encoder(
        self, training: TrainingSet, rng: np.random.Generator, options: FitOptions
    ) -> ScoreEncoder:
        return plan_features(training, self.params.n_estimators * self.params.oblique, rng, options)

    def make_grower(
        self,
        encoder: ScoreEncoder,
        training: TrainingSet,
        options: FitOptions,
        cache: UpdateCache | None = None,
    ) -> "RampGrower":
        table = _encode_blocks(encoder, training, options, cache)
        return RampGrower(training, table, encoder.plan, self.params)

    def untuned_voting(self, training: TrainingSet) -> Voting:
        weights = np.ones(self.params.n_estimators, np.float32)
        min_row_weight = by_size(training.context.n_rows, *FOREST.min_predicted_weight)
        return Voting(training.labels.classes, weights, min_row_weight)

    def tune_voting(self, oob: OutOfBag, rng: np.random.Generator) -> OutOfBag:
        return tune_soft_vote(oob, rng)


def _encode_blocks(
    encoder: ScoreEncoder, training: TrainingSet, options: FitOptions, cache: UpdateCache | None
) -> BlockedFeatures:
    """A table that ends with `training`: the cached one, with the unseen rows added, if it can."""
    table, n_new = (cache.take(BlockedFeatures), cache.n_unseen) if cache else (None, 0)
    cells = training.cells
    if not all(column.evidence for column in training.schema.inputs):
        table, cells = None, hide_imprecision(cells, training.schema, options.seed)
    if not (table and table.has_capacity(n_new) and n_new <= len(cells) <= table.count + n_new):
        # In updates, the encoder is fitted again before as many rows again have come.
        capacity, n_new = len(cells) * (2 if cache else 1), len(cells)
        table = BlockedFeatures(encoder.plan.feature, encoder.n_levels, capacity)
    if n_new:
        table.add(cells.take(slice(-n_new, None)), encoder.encode, options.threads)
    if cache:
        cache.put(table)
    return table


def lane_layout(table: BlockedFeatures, blocks: Indices) -> LaneLayout:
    levels = table.rows.n_levels
    is_imprecise = np.asarray(table.rows.is_imprecise.reshape(-1, FEATURE_LANES).any(axis=1))
    many = np.flatnonzero(levels > FOREST.screened_levels)
    return LaneLayout(table.feature, (levels > 0).astype(np.float32), is_imprecise, many, blocks)


class RampGrower:
    """`training` is the last rows of `table`."""

    def __init__(
        self, training: TrainingSet, table: BlockedFeatures, plan: FeaturePlan, params: ForestParams
    ) -> None:
        self._sample, self._plan, self._features = training.sample, plan, table.rows
        self._first_row = table.count - len(training)
        self._layout = lane_layout(table, plan.blocks(0))
        self._keys, self._counts = training.groups.key[training.sample.row], training.groups.counts
        self._growth = default_growth_params(params, training, plan)
        self._thread = threading.local()

    def draw_bag(self, tree_index: int, seed: int) -> Bag:
        sample, share, counts = self._sample, self._plan.bag_share, self._counts
        taken, required = np.zeros(len(self._keys), bool), self._plan.required_rows(tree_index)
        while not taken.any():
            take_groups(seed, share, *required, self._keys, taken)
            seed, required = seed + 1, (0, 0.0)
        drawn = sample.weight * taken
        if counts is not None:
            others = np.random.default_rng(seed).binomial(counts - 1, share)
            drawn = (sample.weight * (taken + others[sample.row]) / counts[sample.row]).astype("f4")
        keep_class_totals(sample, share, drawn)
        return Bag(sample._replace(weight=drawn), taken)

    def grow(self, rows: WeightedRows, tree_index: int, seed: int) -> Tree:
        own, features = self._thread, self._features
        if not hasattr(own, "builder"):
            size = len(self._sample.row), int(features.n_levels.max())
            own.builder, own.workspace = Builder(*size), make_split_workspace(*size)
        builder: Builder = own.builder
        blocks, many = self._plan.blocks(tree_index), self._layout.many_levels
        many = many[np.isin(many // FEATURE_LANES, blocks)] if len(many) else many
        layout = self._layout._replace(blocks=blocks, many_levels=many)
        rows = rows._replace(row=rows.row + self._first_row) if self._first_row else rows
        growth = self._growth[tree_index % N_KINDS]
        return builder.build(grow_ramp_tree, rows, features, layout, growth, own.workspace, seed)
