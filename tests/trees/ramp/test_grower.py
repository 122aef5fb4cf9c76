"""The default forest's growth and descent against their slow twins."""

import numba
import numpy as np
import pytest
import twins
from example_tables import lab_table
from hypothesis import given, settings
from hypothesis import strategies as st

from mistwood import FuzzyForestClassifier
from mistwood.constants import FOREST
from mistwood.encoding.scores.blocks import BlockedFeatures
from mistwood.kernels import simd
from mistwood.learners.fuzzy_forest.feature_plan import plan_features
from mistwood.learners.fuzzy_forest.heuristics import ForestParams, default_growth_params
from mistwood.learners.fuzzy_forest.learner import lane_layout
from mistwood.model.training import FitOptions, TrainingSet
from mistwood.parsing.read import learn_cells
from mistwood.parsing.targets.read import read_labels
from mistwood.trees.bagging import keep_class_totals, take_groups
from mistwood.trees.builder import Builder, WeightedRows, init_root, runs_of
from mistwood.trees.layout import Forest
from mistwood.trees.ramp import splitter
from mistwood.trees.ramp.criterion import gains_of
from mistwood.trees.ramp.cuts import best_cut, gather_lane
from mistwood.trees.ramp.grower import grow_ramp_tree, make_split_workspace
from mistwood.voting.batch import EncodedBatch
from mistwood.voting.soft_vote import soft_vote

quick = settings(max_examples=12, deadline=None, derandomize=True)


class Bench:
    """One encoded table, on which single trees are grown from all rows."""

    def __init__(self, n_rows, seed, n_classes):
        X, y = lab_table(n_rows, seed, n_classes)
        schema, cells = learn_cells(X)
        rng = np.random.default_rng(seed)
        self.training = TrainingSet(schema, cells, read_labels(y), rng.uniform(0.5, 2, n_rows))
        encoder = plan_features(self.training, 100, rng, FitOptions(0))
        self.plan = plan = encoder.plan
        self.features, self.sample = encoder.encode(cells), self.training.sample
        table = BlockedFeatures(plan.feature, encoder.n_levels, n_rows)
        for rows in (slice(0, 20), slice(20, None)):
            table.add(cells.take(rows), encoder.encode, 1)
        self.rows, self.layout = table.rows, lane_layout(table, plan.blocks(seed))
        self.builder, self.workspace = Builder(n_rows, 5), make_split_workspace(n_rows, 5)

    def grow(self, seed, fuzziness=0.4, min_row_weight=0.1, max_depth=None):
        params = ForestParams(1, fuzziness, "auto", max_depth, 0)
        growth = default_growth_params(params, self.training, self.plan)[0]._replace(
            min_row_weight=np.float32(min_row_weight)
        )
        arguments = self.sample, self.rows, self.layout, growth, self.workspace, seed
        return self.builder.build(grow_ramp_tree, *arguments)


@quick
@given(st.integers(0, 999), st.integers(2, 11), st.sampled_from([0, 0.4]))
def test_leaves_hold_the_rows_that_the_twin_sends_there(seed, n_classes, fuzziness):
    bench = Bench(90, seed, n_classes)
    tree = bench.grow(seed, fuzziness, min_row_weight=0, max_depth=5)
    expected = np.zeros((len(tree.nodes) - 1, n_classes))
    for row, label, weight in zip(*bench.sample, strict=True):
        for path, degree in twins.paths(tree, bench.features, row):
            expected[list(path), label] += weight * degree
    found = [twins.class_shares(tree, node, n_classes) for node in range(len(expected))]
    assert tree.n_leaves > 4
    np.testing.assert_allclose(found * tree.nodes["weight"][:-1, None], expected, atol=2e-3)


@pytest.mark.parametrize("min_row_weight", [0, *FOREST.min_predicted_weight])
@quick
@given(st.integers(0, 999), st.integers(2, 11), st.sampled_from([0, 3, 50]))
def test_the_soft_vote_is_the_twins(min_row_weight, seed, n_classes, shrinkage):
    bench = Bench(50, seed, n_classes)
    trees = tuple(
        bench.grow(seed + tree_index, fuzziness=0.4 * tree_index) for tree_index in range(2)
    )
    weights, shrinkages = np.ones(2, np.float32), np.array([shrinkage], np.float32)
    batch = EncodedBatch(Forest(trees), bench.features, n_classes, min_row_weight)
    votes = soft_vote(batch, weights, shrinkages)[0]
    expected = [
        twins.soft_vote(trees, bench.features, row, n_classes, shrinkage, min_row_weight)
        for row in range(50)
    ]
    np.testing.assert_allclose(votes[:, :n_classes], expected, atol=2e-4)


@pytest.mark.parametrize("n_rows", [200, FOREST.size_range[1]])
def test_a_fitted_forest_rounds_light_parts_as_the_twin_does(n_rows):
    forest = FuzzyForestClassifier(3, random_state=0).fit(*lab_table(n_rows, 0, 3))
    model, voting = forest.model_, forest.model_.output
    features = model.encoder.encode(forest.read(lab_table(60, 1, 3)[0]))
    batch = voting.batch_for(model.ensemble, features)
    votes = soft_vote(batch, np.ones(3, np.float32), np.zeros(1, np.float32))[0, :, :3]
    rounded, exact = (
        [twins.soft_vote(model.ensemble.trees, features, row, 3, 0, least) for row in range(60)]
        for least in (voting.min_row_weight, 0)
    )
    np.testing.assert_allclose(votes, rounded, atol=2e-4)
    assert np.abs(votes - exact).max() > 0.01


@pytest.mark.parametrize("min_row_weight", [0.05, 0.3])
def test_rounding_light_parts_loses_no_weight(min_row_weight):
    bench = Bench(900, 0, 3)
    tree = bench.grow(0, min_row_weight=min_row_weight)
    leaves = tree.nodes["weight"][tree.nodes["split"] < 0]
    assert leaves.sum() == pytest.approx(bench.sample.weight.sum(), rel=1e-5)
    assert leaves[:-1].min() > min_row_weight


@numba.njit(_nrt=False)
def search_root(buffers, sample, rows, workspace, cuts, lane, gains):
    init_root(buffers, sample)
    runs, block = runs_of(buffers, 0, 0), simd.load_block(cuts, 0)
    sums = splitter.screen_block(buffers, runs, rows, 0, True, block, simd.fill_block(1e30))
    simd.store(gains, 0, gains_of(sums, np.float32(1e-3)))
    gather_lane(buffers, runs, rows, lane, workspace)
    return best_cut(buffers, runs, workspace, block, np.float32(1e-3))


@quick
@given(st.integers(0, 999), st.integers(2, 11), st.integers(0, 15))
def test_lanes_find_the_twins_gini_gains(seed, n_classes, lane):
    bench = Bench(70, seed, n_classes)
    (row, labels, weights), rows = bench.sample, bench.rows
    cuts = np.random.default_rng(seed).uniform(0.1, 0.9, 16).astype(np.float32)

    def gain(lane, cut):
        effective_weight = weights * (1 - rows.spread[0, row, lane] ** 2)
        return twins.gini_gain(rows.centre[0, row, lane] > cut, labels, effective_weight)

    gains = np.empty(16, np.float32)
    best = search_root(
        bench.builder._buffers, bench.sample, rows, bench.workspace, cuts, lane, gains
    )
    np.testing.assert_allclose(gains, [gain(at, cuts[at]) for at in range(16)], atol=1e-3)
    assert best.gain == pytest.approx(max(gain(lane, cut) for cut in cuts), abs=1e-3)
    assert best.gain == pytest.approx(gain(lane, best.cut), abs=1e-3)


def test_bags_are_independent_and_classes_keep_their_weight():
    rows = np.arange(2000)
    sample = WeightedRows(rows, rows // 1500, np.ones(2000, np.float32))

    def two_bags(*required):
        taken = np.empty((2, 2000), bool)
        for seed in range(2):
            take_groups(seed, 0.7, *required, rows, taken[seed])
        return taken.astype(np.float32)

    drawn = two_bags(0, 0.0)
    keep_class_totals(sample, 0.7, drawn[0])
    np.testing.assert_allclose(np.bincount(sample.label, drawn[0]), [1050, 350], rtol=1e-5)
    assert (drawn == 0).all(axis=0).mean() == pytest.approx(0.09, abs=0.02)
    drawn = two_bags(5, 0.4)
    assert (drawn > 0).all(axis=0).mean() == pytest.approx(0.4 + 0.6 / 4, abs=0.03)
