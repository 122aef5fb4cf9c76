import numpy as np
import polars as pl
import pytest
from example_tables import lab_table
from sklearn.datasets import load_breast_cancer

import mistwood
from mistwood import FuzzyForestClassifier, FuzzyID3Classifier, RLID3Classifier, explain
from mistwood.estimators.registry import KINDS, estimator_class
from mistwood.voting.combiners import COMBINERS


@pytest.fixture(params=KINDS)
def learner(request):
    model = estimator_class(request.param)()
    wanted = {"random_state": 0, "all_combiners": True}
    return model.set_params(
        **{name: value for name, value in wanted.items() if hasattr(model, name)}
    )


def known_rule(n_rows=1500):
    rng = np.random.default_rng(0)
    noise = {f"noise{n}": [f"v{v}" for v in rng.integers(n, size=n_rows)] for n in (2, 40)}
    dose, site = rng.uniform(0, 10, n_rows), rng.choice(["lake", "tap", "well"], n_rows)
    X = pl.DataFrame({"dose": dose, "site": site, **noise, "noise": rng.normal(size=n_rows)})
    return X, np.where((dose > 6) & (site == "well"), "ill", "fine")


def test_contributions_add_up_and_an_unused_column_gets_none(learner):
    X, y = lab_table(150, n_classes=3)
    X = pl.concat([X.with_columns(same=1.0), X[:1].with_columns(same=1.0).clear(1)])
    learner.fit(X[:-1], y)
    for combiner in COMBINERS if hasattr(learner, "combiner") else [None]:
        why = explain(learner.set_params(**{"combiner": combiner} if combiner else {}), X)
        np.testing.assert_allclose(
            why.base + why.values.sum(axis=1), learner.predict_proba(X), atol=1e-6
        )
        assert not why.values[:, -1].any()


def test_contributions_of_a_small_tree_are_those_on_paper():
    """Of 8 rows, 3 play. Under sun it is 3 of 4; with sun and wind 1 of 2, and with calm 2 of 2."""
    X = [["sun", "calm"], ["sun", "wind"], ["rain", "calm"], ["rain", "wind"]] * 2
    tree = FuzzyID3Classifier().fit(X, [1, 1, 0, 0, 1, 0, 0, 0])
    why = explain(tree, [["sun", "wind"], ["rain", "wind"], ["{0.8/sun, 0.2/rain}", "calm"]])
    np.testing.assert_allclose(why.base, [5 / 8, 3 / 8])
    expected = [[3 / 8, -1 / 4], [-3 / 8, 0], [0.8 * 3 / 8 - 0.2 * 3 / 8, 0.8 / 4]]
    np.testing.assert_allclose(why.values[:, :, 1], expected, atol=1e-6)
    assert why.for_row(2, label=1).row(0) == ("x0", "{0.2/rain, 0.8/sun}", pytest.approx(0.225))


def test_contributions_track_the_terms_of_an_additive_table():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(8000, 4))
    terms = np.column_stack([1.5 * X[:, 0], -X[:, 1], 2 * np.abs(X[:, 2]) - 1.6])
    forest = FuzzyForestClassifier(random_state=0).fit(
        X, terms.sum(axis=1) > rng.logistic(size=8000)
    )
    values = explain(forest, X[:500]).values[:, :, 1]
    assert min(np.corrcoef(values[:, at], terms[:500, at])[0, 1] for at in range(3)) > 0.85
    assert np.abs(values[:, 3]).mean() < 0.25 * np.abs(values[:, 1]).mean()


def test_a_completed_blank_is_credited_to_the_column_that_completed_it():
    x = np.random.default_rng(0).normal(size=(2, 400))
    forest = FuzzyForestClassifier(random_state=0).fit(
        np.column_stack([x[0], x[0] + x[1] / 3]), x[0] > 0
    )
    blank, neighbour = explain(forest, [[np.nan, 2.0]]).values[0, :, 1]
    assert (blank, neighbour) == pytest.approx((0, 0.5), abs=0.08)


def test_the_cell_that_decides_is_the_one_worth_measuring(learner):
    X, y = known_rule()
    row = X[:1].with_columns(dose=pl.lit("[3, 9]"), site=pl.lit("well"), noise=None)
    best, other = explain(learner.fit(X, y), row).worth_measuring().rows()
    assert (best[:2], other[0], best[2] > 3 * other[2]) == (("dose", "[3, 9]"), "noise", True)


def test_importance_puts_true_columns_above_noise_of_any_cardinality(learner):
    X, y = known_rule()
    y = mistwood.degrade(X, y, wrong_labels=0.05)[1]
    learner.fit(X[:1000], y[:1000])
    assert set(np.argsort(learner.feature_importances_)[-2:]) == {0, 1}
    shuffled = mistwood.permutation_importance(learner, X[1000:], y[1000:], repeats=2)
    assert set(shuffled["column"][:2]) == {"dose", "site"}


def test_rules_recover_a_known_rule(learner):
    X, y = known_rule()
    is_clear = (X["dose"] - 6).abs() > 0.5  # on a ramp, a fuzzy tree goes on to split by noise
    found = mistwood.rules(learner.fit(X.filter(is_clear), y[is_clear]))
    best = found.table.filter(prediction="ill").sort("support").row(-1, named=True)
    assert ("site is well" in best["condition"], "dose" in best["condition"]) == (True, True)
    assert "noise" not in best["condition"]
    assert best["confidence"] > 0.9
    assert (found.agreement or 1) > 0.93


def test_a_trees_rules_are_its_leaves_with_digits_that_tell_bounds_apart():
    X = pl.DataFrame({"温度": [1000.0001, 1000.0003, 1000.0005] * 20})
    lines = str(mistwood.rules(RLID3Classifier().fit(X, ["a", "b", "a"] * 20))).splitlines()
    assert lines[1] == "if 1000.0002 < 温度 ≤ 1000.0004 then b  (support 33.3%, confidence 100.0%)"


def test_most_flipped_labels_are_in_the_top_tenth_of_doubts():
    X, y = load_breast_cancer(return_X_y=True)
    given = mistwood.degrade(X, y, wrong_labels=0.1)[1]
    top = mistwood.doubtful_rows(FuzzyForestClassifier(), X, given)["row"][: len(y) // 10 + 1]
    assert (given != y)[top].sum() >= 0.8 * (given != y).sum()


def test_the_arguments_for_shap_add_up_to_the_probabilities():
    X, y = lab_table(60)
    model = mistwood.FuzzyForestClassifier(3, random_state=0).fit(X, y)
    parts = mistwood.explain(model, X).to_shap()
    total = parts["base_values"] + parts["values"].sum(axis=1)
    np.testing.assert_allclose(total, model.predict_proba(X), atol=1e-5)
    assert parts["values"].shape == (60, len(parts["feature_names"]), len(parts["output_names"]))
    assert parts["data"].shape == parts["values"].shape[:2]
    assert sorted(parts["display_data"][7]) == sorted(mistwood.explain(model, X).for_row(7)["cell"])
