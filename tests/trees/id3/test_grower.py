"""Fuzzy ID3 growth, multiway descent and the combiners against their slow twins."""

import numpy as np
import polars as pl
import pytest
import twins
from example_tables import lab_table, nominal_table
from hypothesis import given, settings
from hypothesis import strategies as st

from mistwood import FuzzyID3Classifier, FuzzyID3ForestClassifier
from mistwood.parsing.targets.read import read_labels
from mistwood.voting.combiners import COMBINERS

quick = settings(max_examples=8, deadline=None, derandomize=True)

# Transform, reduction and weighting, as the publication lists them.
FAMILIES = {
    "SM": (1, np.sum, "equal"),
    "MWL": (2, np.sum, "equal"),
    "MWLT": (2, np.sum, "accuracy"),
    "MWLFUS": (2, np.sum, "local"),
    "MWLF": (2, np.sum, "mu"),
    "MWF": (1, np.sum, "mu"),
    "MIWLF": (3, np.min, "mu"),
    "MIWF": (0, np.min, "mu"),
}


def items_of(y):
    labels = read_labels(y)
    return list(zip(labels.row, labels.code, labels.share, strict=True))


@quick
@given(st.integers(0, 999))
def test_on_nominal_columns_the_tree_is_the_id3_tree(seed):
    X, y = nominal_table(80, seed)
    tree = FuzzyID3Classifier().fit(X, y)
    features = tree.model_.encoder.encode(tree.read(X))
    assert twins.nested(tree.model_.ensemble.trees[0]) == twins.id3(items_of(y), features, range(5))


@quick
@given(st.integers(0, 999), st.sampled_from(["learnt", 3]))
def test_every_split_has_the_twins_highest_gain_and_every_node_its_rows(seed, partitions):
    X, y = lab_table(50, seed, n_classes=3)
    y = np.where(np.arange(50) % 7 == 0, "{0.7/grade 0, 0.3/grade 2}", y)
    fitted = FuzzyID3Classifier(partitions=partitions, degree_floor=0).fit(X, y)
    features, tree = fitted.model_.encoder.encode(fitted.read(X)), fitted.model_.ensemble.trees[0]

    def check(node, items, unused):
        totals = np.bincount([item[1] for item in items], [item[2] for item in items], 3)
        found = twins.class_shares(tree, node, 3) * tree.nodes["weight"][node]
        np.testing.assert_allclose(found, totals, atol=1e-4)
        gains = {column: twins.gain(items, features, column) for column in unused}
        if tree.nodes["split"][node] < 0:
            assert max(gains.values(), default=0) < 1e-6
            return
        test = tree.splits[tree.nodes["split"][node]]
        assert gains[test["feature"]] == pytest.approx(max(gains.values()), abs=1e-6)
        for child, part in enumerate(twins.split(items, features, test["feature"]).values()):
            check(test["child"] + child, part, unused - {test["feature"]})

    check(0, items_of(y), {0, 1, 2, 3})


@settings(max_examples=2, deadline=None, derandomize=True)
@given(st.integers(0, 999))
def test_every_combiner_agrees_with_the_twin(seed):
    X, y = lab_table(60, seed, n_classes=3)
    forest = FuzzyID3ForestClassifier(4, degree_floor=0, all_combiners=True, random_state=seed)
    model, new = forest.fit(X[:50], y[:50]).model_, X[45:]
    features, errors = model.encoder.encode(forest.read(new)), model.output.errors
    margin = np.ptp(errors) / 4
    mu = np.interp(errors, [errors.min() + margin, errors.max() + margin], [1, 0])
    for name in list(COMBINERS)[1:]:
        transform, reduce, weighting = FAMILIES[name[:-1]]
        for row, proba in enumerate(forest.set_params(combiner=name).predict_proba(new)):
            local = [
                twins.soft_vote([t], features, row, 2, 0)[1] for t in model.output.error_trees.trees
            ]
            weights = {"equal": np.ones(4), "accuracy": 1 - errors, "local": local, "mu": mu}
            rule = transform, reduce, int(name[-1]), weights[weighting]
            expected = twins.combined_vote(model.ensemble.trees, features, row, 3, *rule)
            np.testing.assert_allclose(proba, expected, atol=1e-5)


@pytest.mark.parametrize(
    "learner", [FuzzyID3Classifier(), FuzzyID3ForestClassifier(1, combiner="soft", random_state=0)]
)
@quick
@given(st.integers(0, 999))
def test_light_parts_are_dealt_in_the_twins_lots(learner, seed):
    model = learner.fit(*lab_table(150, seed, n_classes=3)).model_
    new = lab_table(60, seed + 1)[0]
    new = pl.concat([new, new.clear(1)])  # a row of blanks is cut the finest
    features = model.encoder.encode(learner.read(new))
    rounded, exact = (
        [twins.soft_vote(model.ensemble.trees, features, row, 3, 0, least) for row in range(61)]
        for least in (model.output.min_row_weight, 0)
    )
    proba = learner.predict_proba(new)
    np.testing.assert_allclose(proba, rounded, atol=1e-5)
    assert np.abs(proba - exact).max() > 1e-3


def test_the_floor_keeps_weight_and_bounds_the_parts():
    X, y = lab_table(600)
    tree = FuzzyID3Classifier(degree_floor=0.2).fit(X, y).model_.ensemble.trees[0]
    leaves = tree.nodes["weight"][:-1][tree.nodes["split"][:-1] < 0]
    assert leaves.sum() == pytest.approx(600, rel=1e-5)
    assert leaves.min() > 0.199
