"""Routing rows down trunks, against the slow twin of the descent."""

import numpy as np
import pytest
import twins
from example_tables import lab_table

from mistwood import FuzzyForestClassifier, FuzzyID3ForestClassifier
from mistwood.trees.layout import LEAF, Forest
from mistwood.trees.sharding.trunks import cut_trunk, find_buckets
from mistwood.voting.batch import EncodedBatch


@pytest.mark.parametrize("kind", [FuzzyForestClassifier, FuzzyID3ForestClassifier])
def test_rows_fall_into_buckets_as_often_as_the_twin_shares_them(kind):
    X, y = lab_table(300, n_classes=3)
    forest = kind(3, random_state=0).fit(X, y)
    model, n_rows, n_copies = forest.model_, 31, 499  # the last pack is not full
    trunks = [
        cut_trunk(tree, np.ones(3), 40, model.encoder.n_levels).tree
        for tree in model.ensemble.trees
    ]
    features = model.encoder.encode(forest.read(X[np.tile(np.arange(n_rows), n_copies)]))
    buckets = np.full((n_copies * n_rows, len(trunks)), -1, np.int32)
    EncodedBatch(Forest(tuple(trunks)), features, 1, 1).run(find_buckets, 7, buckets)
    for trunk, own in zip(trunks, buckets.T, strict=True):
        expected, found = np.zeros((2, n_rows, len(trunk.nodes)))
        for row in range(n_rows):
            for path, degree in twins.paths(trunk, features, row):
                expected[row, path[-1]] += degree
            found[row] = np.bincount(own[row::n_rows], minlength=len(trunk.nodes)) / n_copies
        assert trunk.n_leaves > 4
        assert (trunk.nodes["split"][own] == LEAF).all()
        assert not found[expected == 0].any()
        np.testing.assert_allclose(found, expected, atol=0.1)  # 4.5 standard errors at most
