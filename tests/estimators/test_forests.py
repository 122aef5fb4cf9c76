"""What the two fuzzy forests share."""

import numpy as np
import pytest
from example_tables import lab_table

from mistwood import FuzzyForestClassifier, FuzzyID3ForestClassifier, InputError, InputNotice
from mistwood.learners.fuzzy_forest.vote_tuning import _draw_tuning_rows
from mistwood.parsing.targets.read import read_labels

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
    assert forest.model_.output.errors[0] == pytest.approx(1 - accuracy)


def test_weighted_combiners_score_coin_flips_at_chance_out_of_bag():
    rng, forest = (
        np.random.default_rng(0),
        FuzzyID3ForestClassifier(40, oob_score=True, random_state=0),
    )
    scores = [
        forest.fit(rng.normal(size=(100, 4)), np.arange(100) % 2).oob_score_ for _ in range(20)
    ]
    assert np.mean(scores) == pytest.approx(0.5, abs=0.04)


def feed(model, X, y, size):
    for start in range(0, len(y), size):
        model.partial_fit(X[start : start + size], y[start : start + size], score=True)
    return model


@both
def test_regrowing_gives_what_fit_gives(forest):
    X, y = lab_table(300)
    grown = feed(forest(9, incremental=True, class_weight="balanced", random_state=0), X, y, 70)
    fitted = forest(9, class_weight="balanced", random_state=0).fit(X, y)
    np.testing.assert_array_equal(grown.regrow().predict_proba(X), fitted.predict_proba(X))
    assert grown.history_["rows"].to_list() == [70, 70, 70, 20]


@both
def test_a_small_batch_regrows_a_few_trees_and_is_scored_first(forest):
    X, y = lab_table(1020)
    model = forest(50, incremental=True, random_state=0).fit(X[:1000], y[:1000])
    before, accuracy = model.model_.ensemble.trees, model.score(X[1000:], y[1000:])
    after = model.partial_fit(X[1000:], y[1000:], score=True).model_.ensemble.trees
    assert 3 <= sum(old is not new for old, new in zip(before, after, strict=True)) <= 8
    assert model.history_.rows() == [(20, pytest.approx(accuracy))]


@both
def test_a_new_level_and_class_that_sort_first_leave_old_answers_standing(forest):
    X, y = [["m"], ["n"], ["o"]] * 200, ["x", "y", "z"] * 200
    model = forest(30, incremental=True, all_combiners=True, random_state=0).fit(X, y)
    assert model.partial_fit([["a"]], ["b"]).predict(X[:3]).tolist() == y[:3]
    assert feed(model, [["a"]] * 20, ["b"] * 20, 2).predict([["a"], ["n"]]).tolist() == ["b", "y"]


@both
def test_a_window_follows_a_reversal_and_keeps_only_its_rows(forest):
    X = np.random.default_rng(0).normal(size=(2500, 2))
    y = (X[:, 0] > 0) ^ (np.arange(2500) >= 2000)
    model = feed(forest(10, incremental=True, window=1000, random_state=0), X, y, 50)
    accuracy = model.history_["accuracy"]
    assert (accuracy[39] < 0.2, accuracy[-6:].min() > 0.85) == (True, True)
    np.testing.assert_array_equal(model.model_.state.rows.numbers, X[1500:])


def test_the_few_telling_columns_of_a_wide_table_are_found_without_flattering_the_score():
    X = np.random.default_rng(0).normal(size=(800, 600))
    y = (X[:, 100] > 0) & (X[:, 500] > -0.5)
    model = FuzzyForestClassifier(45, oob_score=True)
    fits = (model.set_params(random_state=seed).fit(X[:200], y[:200]) for seed in range(8))
    assert np.mean([fit.score(X[200:], y[200:]) for fit in fits]) > 0.84
    assert model.fit(X[:200], y[200:400]).oob_score_ < 0.75  # the commoner class is 0.65


def test_tuning_rows_show_a_rare_class_and_stand_for_the_whole_table():
    labels = read_labels(np.arange(50_000) % 500 == 0)
    rows, stands_for = _draw_tuning_rows(labels.codes, np.random.default_rng(0))
    assert labels.codes[rows].sum() == 100
    assert len(np.unique(rows)) == len(rows) < 2000
    np.testing.assert_allclose(np.bincount(labels.codes[rows], stands_for), [49_900, 100])
