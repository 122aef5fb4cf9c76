import numpy as np
import polars as pl
import pytest
from example_tables import lab_table
from sklearn.datasets import load_iris
from sklearn.tree import DecisionTreeClassifier

import mistwood
from mistwood import FuzzyForestClassifier, InputError


def forest(n_estimators=30, **parameters):
    return FuzzyForestClassifier(n_estimators, **{"random_state": 0, **parameters})


def column(values):
    return np.array(values, float)[:, None]


@pytest.mark.filterwarnings("ignore:.*out of no tree")
def test_a_seed_gives_the_same_bits_for_any_threads_and_any_batch():
    X, y = lab_table(9000, n_classes=3)
    one, three = (forest(6, n_jobs=n_jobs, oob_score=True).fit(X, y) for n_jobs in (1, 3))
    proba = one.predict_proba(X)
    np.testing.assert_array_equal(three.predict_proba(X), proba)
    np.testing.assert_array_equal(three.oob_decision_function_, one.oob_decision_function_)
    for row in range(30):
        np.testing.assert_array_equal(one.predict_proba(X[row])[0], proba[row])


def test_every_kind_of_table_gives_the_same_model():
    X, y = lab_table(150)
    tables = [X, X.to_pandas(), X.to_arrow(), X.to_numpy()]
    first, *others = (forest(5).fit(table, y).predict_proba(table) for table in tables)
    for other in others:
        np.testing.assert_array_equal(other, first)


def test_no_fuzziness_gives_a_crisp_trees_answers():
    x, grid = column(np.repeat(np.arange(8), 20)), column(np.arange(0, 7, 0.25))
    y, grid = np.isin(x[:, 0], [2, 3, 6]), grid[grid[:, 0] % 1 != 0.5]
    expected = DecisionTreeClassifier().fit(x, y).predict_proba(grid)
    np.testing.assert_allclose(forest(fuzziness=0).fit(x, y).predict_proba(grid), expected)


@pytest.mark.parametrize("values", [(0, 1e-7), (1e308, 1.7e308), (-1.7e308, 1.7e308), (0, 1e-310)])
def test_two_values_are_told_apart_at_any_scale(values):
    model = forest().fit(column(values * 10), [0, 1] * 10)
    np.testing.assert_allclose(model.predict_proba(column(values)), np.eye(2))


def test_units_do_not_matter():
    X, y = load_iris(return_X_y=True)
    small, plain = (forest().fit(X * unit, y).predict_proba(X * unit) for unit in (2**-27, 1))
    np.testing.assert_array_equal(small, plain)


def test_a_missing_cell_is_answered_near_the_prior():
    x = np.arange(-50, 50)
    model = forest(100).fit(column(x), (x >= 0) & (x <= 20))
    assert model.predict_proba(column([np.nan]))[0, 1] == pytest.approx(0.21, abs=0.07)


def test_blank_and_constant_columns_fit():
    X = np.column_stack([np.full(40, np.nan), np.ones(40), np.arange(40)])
    assert forest().fit(X, np.arange(40) > 19).score(X, np.arange(40) > 19) == 1
    assert forest().fit(X[:, :2], np.arange(40) > 9).predict(X[:1, :2]).tolist() == [True]


def test_an_unseen_level_is_missing_or_an_error():
    X, y = pl.DataFrame({"c": ["A", "B", "B"] * 20}), [0, 1, 1] * 20
    model = forest().fit(X, y)
    with pytest.warns(mistwood.InputNotice, match="1 cell has"):
        unseen, blank = model.predict_proba(pl.DataFrame({"c": ["Z", None]}))
    np.testing.assert_array_equal(unseen, blank)
    with pytest.raises(InputError, match="'Z'"):
        model.set_params(unknown_levels="error").predict(pl.DataFrame({"c": ["Z"]}))


def test_a_column_of_many_levels_is_learnt_among_noise():
    rng = np.random.default_rng(0)
    level = rng.integers(600, size=8000)
    X = pl.DataFrame(rng.normal(size=(8000, 5))).with_columns(c=pl.Series([f"L{v}" for v in level]))
    y = rng.integers(3, size=600)[level]
    assert forest().fit(X[:6000], y[:6000]).score(X[6000:], y[6000:]) > 0.97


@pytest.mark.parametrize("labels", [["neg", "pos"], [-1, 1], [0, 2, 5], [False, True]])
def test_the_original_labels_come_back(labels):
    x = column(range(len(labels)))
    assert forest().fit(np.tile(x, (10, 1)), labels * 10).predict(x).tolist() == labels


def test_rows_of_no_weight_count_as_absent():
    X, y = np.random.default_rng(0).normal(size=(20, 3)), np.arange(20) % 2
    weighted = forest().fit(X, y, sample_weight=[1, 1] + [0] * 18)
    np.testing.assert_array_equal(
        weighted.predict_proba(X), forest().fit(X[:2], y[:2]).predict_proba(X)
    )


@pytest.mark.parametrize(
    ("class_weight", "expected"), [(None, 0.2), ("balanced", 0.5), ({1: 16}, 0.8)]
)
def test_class_weights_move_the_prior(class_weight, expected):
    model = forest(class_weight=class_weight).fit(np.ones((100, 1)), np.arange(100) < 20)
    assert model.predict_proba([[1.0]])[0, 1] == pytest.approx(expected, abs=1e-4)


@pytest.mark.filterwarnings("ignore:.*out of no tree")
@pytest.mark.parametrize(("n_estimators", "n_columns"), [(50, 5), (5, 300)])
def test_coin_flips_score_at_chance_out_of_bag(n_estimators, n_columns):
    rng = np.random.default_rng(0)
    model = forest(n_estimators, class_weight="balanced", oob_score=True)
    tables = [(rng.normal(size=(100, n_columns)), rng.integers(2, size=100)) for _ in range(25)]
    assert np.mean([model.fit(*table).oob_score_ for table in tables]) == pytest.approx(
        0.5, abs=0.03
    )


def test_limits_on_the_trees_hold():
    X, y = lab_table(400)
    assert forest(max_depth=3).fit(X, y).model_.ensemble.depth == 3
    for tree in forest(min_weight_fraction_leaf=0.1).fit(X, y).model_.ensemble.trees:
        assert tree.nodes["weight"][:-1].min() >= 0.1 * tree.nodes["weight"][0] - 1e-3


@pytest.mark.parametrize(
    "bad", [{"n_estimators": 0}, {"fuzziness": "soft"}, {"max_features": 1.5}, {"n_jobs": 0}]
)
def test_a_bad_parameter_is_named_and_changes_nothing(bad):
    X, y = lab_table(50)
    model = forest(3).fit(X, y)
    before = model.model_
    with pytest.raises(InputError, match=next(iter(bad))):
        model.set_params(**bad).fit(X, y)
    assert model.model_ is before


def test_being_blank_can_be_evidence():
    x = column([0, 0, 0, np.nan, np.nan] * 10)
    assert forest().fit(x, [0, 0, 0, 1, 1] * 10).predict(x[2:4]).tolist() == [0, 1]


def test_the_width_of_a_cell_is_evidence_only_where_it_tells_the_class():
    rng = np.random.default_rng(0)
    y, widths = np.arange(300) % 2, rng.uniform(0.1, 0.2, (2, 300))
    cells = [
        [f"{rng.normal():.2f} ± {width:.3f}" for width in own]
        for own in (widths[0], widths[1] + y / 5)
    ]
    X = pl.DataFrame({"idle": cells[0], "telling": cells[1]})
    model = forest().fit(X[:200], y[:200])
    assert model.model_.encoder.indicators.column.tolist() == [1]
    assert model.score(X[200:], y[200:]) == 1


def test_a_blank_is_completed_from_a_column_that_the_trees_had_no_need_of():
    rng = np.random.default_rng(0)
    x = rng.normal(size=400)
    X = np.column_stack([x, x + 0.3 * rng.normal(size=400)])
    model = forest(max_features=None, oblique=False).fit(X, x > 0)
    assert model.score(X * [np.nan, 1], x > 0) > 0.85


def test_directions_find_a_slanted_boundary():
    X = np.random.default_rng(0).normal(size=(1300, 10))
    y = X.sum(axis=1) > 0
    slanted, square = (
        forest(oblique=flag).fit(X[:300], y[:300]).score(X[300:], y[300:]) for flag in (True, False)
    )
    assert slanted > max(0.93, square + 0.05)


@pytest.mark.parametrize("n_classes", [2, 9])
def test_predict_stops_early_and_still_gives_the_most_probable_class(n_classes):
    X, y = lab_table(900, n_classes=n_classes)
    model = forest(60).fit(X[:200], y[:200])
    np.testing.assert_array_equal(
        model.predict(X), model.classes_[model.predict_proba(X).argmax(axis=1)]
    )
