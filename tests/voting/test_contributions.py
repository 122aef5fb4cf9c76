import numpy as np
import pytest
import twins
from example_tables import lab_table

from mistwood import FuzzyForestClassifier, FuzzyID3ForestClassifier
from mistwood.voting.contributions import distribute_remainder, feature_contributions


@pytest.mark.parametrize("kind", [FuzzyForestClassifier, FuzzyID3ForestClassifier])
@pytest.mark.parametrize(("n_classes", "shrinkage"), [(2, 0), (11, 18)])
def test_each_feature_contributes_what_the_twin_finds(kind, n_classes, shrinkage):
    X, y = lab_table(120, n_classes=n_classes)
    forest = kind(3, random_state=0).fit(X, y)
    model, weights = forest.model_, np.array([1, 2, 5], np.float32)
    features = model.encoder.encode(forest.read(X[:21]))
    batch = model.output.batch_for(model.ensemble, features)
    found = feature_contributions(batch, weights, shrinkage)
    for row in range(21):
        expected = sum(
            share
            * twins.contributions(tree, features, row, n_classes, shrinkage, batch.min_row_weight)
            for tree, share in zip(model.ensemble.trees, weights / 8, strict=True)
        )
        np.testing.assert_allclose(found[:, row, :n_classes], expected, atol=1e-4)
    assert not found[:, :, n_classes:].any()


def test_the_remainder_is_shared_by_size_or_else_by_use():
    contributions, values = np.zeros((3, 2, 8), np.float32), np.empty((2, 3, 2))
    contributions[:, 0, :2] = [[0.3, -0.3], [-0.1, 0.1], [0, 0]]
    gaps, used = np.array([[0.6, -0.6], [0.2, -0.2]]), np.array([0.25, 0, 0.75])
    distribute_remainder(contributions, gaps, used, values)
    np.testing.assert_allclose(values[:, :, 0], [[0.6, 0, 0], [0.05, 0, 0.15]], atol=1e-6)
    np.testing.assert_allclose(values[:, :, 1], -values[:, :, 0])
