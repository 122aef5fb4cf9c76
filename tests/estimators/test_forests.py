"""What the two fuzzy forests share."""

import numpy as np
import pytest
from example_tables import lab_table

from mistwood import FuzzyForestClassifier, FuzzyID3ForestClassifier, InputError, InputNotice

both = pytest.mark.parametrize("forest", [FuzzyForestClassifier, FuzzyID3ForestClassifier])


@both
def test_one_grown_forest_scores_as_a_fit_with_each_combiner_does(forest):
    X, y = lab_table(400)
    model = forest(15, all_combiners=True, random_state=0).fit(X[:300], y[:300])
    scores = dict(model.score_combiners(X[300:], y[300:]).rows())
    assert len(scores) == 15
    assert min(scores.values()) > 0.7
    for name in ("SM1", "MWLT2", "MWLFUS2"):
        refitted = forest(15, combiner=name, random_state=0, n_jobs=1).fit(X[:300], y[:300])
        assert refitted.score(X[300:], y[300:]) == scores[name]


@both
def test_a_combiner_without_its_weights_is_refused(forest):
    X, y = lab_table(60)
    model = forest(5).fit(X, y)
    with pytest.warns(InputNotice, match="MWLFUS1"):
        assert "MWLFUS1" not in model.score_combiners(X, y)["combiner"]
    with pytest.raises(InputError, match="all_combiners=True"):
        model.set_params(combiner="MWLFUS1").predict(X)
    with pytest.raises(InputError, match="never defines it"):
        forest(combiner="MIWF2").fit(X, y)


@both
def test_a_label_that_is_a_set_is_shared_between_its_classes(forest):
    X, y = [["u"], ["v"]] * 100, ["{0.7/a, 0.3/b}", "{b, c}"] * 100
    model = forest(10, combiner="soft", random_state=0).fit(X, y)
    np.testing.assert_allclose(
        model.predict_proba(X[:2]), [[0.7, 0.3, 0], [0, 0.5, 0.5]], atol=0.02
    )
    assert model.score(X, y) == pytest.approx(0.6)


def test_a_trees_error_is_that_of_its_soft_vote_on_the_rows_it_left_out():
    X, y = lab_table(200)
    forest = FuzzyID3ForestClassifier(1, oob_score=True, random_state=0)
    with pytest.warns(InputNotice, match="out of no tree"):
        left_out = np.flatnonzero(~np.isnan(forest.fit(X, y).oob_decision_function_[:, 0]))
    assert len(left_out) == pytest.approx(200 / np.e, abs=15)
    accuracy = forest.set_params(combiner="soft").score(X[left_out], y[left_out])
    assert forest.model_.voting.errors[0] == pytest.approx(1 - accuracy)


def test_weighted_combiners_score_coin_flips_at_chance_out_of_bag():
    rng, forest = (
        np.random.default_rng(0),
        FuzzyID3ForestClassifier(40, oob_score=True, random_state=0),
    )
    scores = [
        forest.fit(rng.normal(size=(100, 4)), np.arange(100) % 2).oob_score_ for _ in range(20)
    ]
    assert np.mean(scores) == pytest.approx(0.5, abs=0.04)
