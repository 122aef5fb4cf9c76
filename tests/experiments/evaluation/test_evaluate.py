import json

import numpy as np
import polars as pl
import pytest
from joblib import parallel_config
from sklearn import config_context, get_config, metrics
from sklearn.datasets import load_iris
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

from mistwood import InputError, InputNotice, compare, evaluate
from mistwood.errors import CellError
from mistwood.experiments.evaluation.folds import make_folds
from mistwood.experiments.flattening import Flatten

X, Y = load_iris(return_X_y=True)


def three_to_one():
    """Always answers a, with the probabilities 0.75 and 0.25."""
    return DummyClassifier().fit(X[:4], ["a", "a", "a", "b"])


def test_scores_worked_by_hand():
    result = evaluate(three_to_one(), X[:10], ["a"] * 8 + ["b"] * 2, fitted=True)
    assert (result.accuracy, result.balanced_accuracy, result.roc_auc) == (0.8, 0.5, 0.5)
    assert result.accuracy_interval == pytest.approx((0.4902, 0.9433), abs=1e-4)
    assert result.brier == pytest.approx(0.8 * 0.125 + 0.2 * 1.125)
    assert result.log_loss == pytest.approx(-0.8 * np.log(0.75) - 0.2 * np.log(0.25))
    plain = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert (plain["precision"], plain["recall"]) == ([0.8, None], [1, 0])
    assert plain["confusion"] == [[8, 0], [2, 0]]
    assert result.to_frame().filter(metric="confusion")["value"].to_list() == [8, 0, 2, 0]
    assert "0.800  (95% interval 0.490 to 0.943)" in str(result)


def test_cross_validation_agrees_with_scikit_learn():
    result = evaluate(GaussianNB(), X, Y, seed=3)
    folds = make_folds(Y, 5, 3, np.where(np.arange(150) == 142, 101, np.arange(150)))  # a copy
    shares = cross_val_predict(GaussianNB(), X, Y, cv=folds, method="predict_proba")
    assert result.confusion.tolist() == metrics.confusion_matrix(Y, shares.argmax(1)).tolist()
    assert result.roc_auc == pytest.approx(metrics.roc_auc_score(Y, shares, multi_class="ovr"))
    assert result.log_loss == pytest.approx(metrics.log_loss(Y, shares))


def test_repeats_count_each_row_once_and_a_seed_fixes_the_model():
    first, second = (evaluate(ExtraTreeClassifier(), X, Y, repeats=3) for _ in range(2))
    assert first.to_dict() == second.to_dict()
    assert first.confusion.sum() == pytest.approx(150)
    assert np.ptp(first.accuracy_interval) > 0.06


def test_a_label_that_is_a_set_pays_its_share():
    labels = ["a", "b", "{a, b}", "{0.9/a, 0.1/b}"]
    assert evaluate(three_to_one(), X[:4], labels, fitted=True).accuracy == pytest.approx(0.6)


def test_weights_reach_the_fit_and_the_scores():
    y = np.repeat(["a", "b"], [20, 10])
    model = make_pipeline(Flatten(), DummyClassifier())
    result = evaluate(model, X[:30], y, sample_weight=np.where(y == "b", 8, 1))
    assert result.confusion.tolist() == [[0, 20], [0, 80]]


def test_groups_stop_twins_from_leaking():
    random = np.random.default_rng(0)
    groups = np.repeat(np.arange(100), 4)
    twins, coin = random.normal(size=(100, 1))[groups], random.integers(0, 2, 100)[groups]
    twins, nearest = twins + random.normal(0, 1e-6, (400, 1)), KNeighborsClassifier(1)
    assert evaluate(nearest, twins, coin).accuracy > 0.95
    given = evaluate(nearest, twins, coin, groups=groups)
    assert given.accuracy == pytest.approx(0.5, abs=0.15)
    frame = pl.DataFrame({"x": twins[:, 0], "patient": groups})
    declared = make_pipeline(Flatten(columns={"patient": "group"}), nearest)
    assert evaluate(declared, frame, coin).to_dict() == given.to_dict()


def test_a_rare_class_is_mentioned_and_probabilities_stay_in_their_columns():
    y = np.array(["rare"] + ["x"] * 49 + ["y"] * 50)
    result = evaluate(DecisionTreeClassifier(min_samples_leaf=10), X[:100], y)
    assert "'rare' (1)" in str(result)
    assert result.recall.tolist() == [0, 1, 1]
    assert result.brier < 0.05


def test_new_rows_may_lack_classes_or_bring_new_ones():
    model = GaussianNB().fit(X, Y)
    result = evaluate(model, X[:4], ["0", "0", "0", "9"], fitted=True)
    assert result.accuracy == 0.75
    assert result.classes == [0, 1, 2, 9]
    assert "never learnt: 9" in str(result)


def test_a_model_without_probabilities_gets_the_other_scores():
    result = evaluate(RidgeClassifier(), X, Y).to_dict()
    assert result["accuracy"] > 0.7
    assert [result[name] for name in ("roc_auc", "log_loss", "brier")] == [None] * 3


@pytest.mark.parametrize("before", [[], [FunctionTransformer()]])
def test_a_bad_cell_is_placed_in_the_whole_table(before):
    frame = pl.DataFrame({"x": X[:, 0].astype(str)})
    frame[137, "x"] = "7.2x"
    with pytest.raises(CellError, match="row 138, column 'x'"):
        evaluate(make_pipeline(*before, Flatten(), GaussianNB()), frame, Y)


def test_a_notice_is_given_once():
    frame = pl.DataFrame({"x": X[:, 0], "name": [f"plant_{row}_z" for row in range(150)]})
    with pytest.warns(InputNotice, match="name") as notices:
        evaluate(make_pipeline(Flatten(), GaussianNB()), frame, Y)
    assert len(notices) == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"folds": 1}, "folds must be"),
        ({"folds": 151}, "at least 151 groups, and the table has 149"),
        ({"repeats": 0}, "repeats must be"),
        ({"groups": [1, 2]}, "groups needs one value for each of 150 rows"),
        ({"sample_weight": np.zeros(150)}, "every sample_weight is 0"),
        ({"sample_weight": np.r_[np.ones(149), -1]}, "row 150"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        evaluate(GaussianNB(), X, Y, **arguments)


class Configured(DummyClassifier):
    def fit(self, X, y, sample_weight=None):
        assert get_config()["working_memory"] == 7
        return super().fit(X, y, sample_weight)


def test_workers_get_scikit_learns_configuration():
    X, y = np.arange(40.0)[:, None], np.arange(40) % 4 == 0
    with config_context(working_memory=7), parallel_config(backend="threading", n_jobs=2):
        assert evaluate(Configured(), X, y).accuracy == 0.75
        assert compare([Configured()], X, y).ranks()["accuracy"][0] == 0.75


def test_weights_reach_a_pipeline_under_metadata_routing():
    X, y = np.arange(40.0)[:, None], np.arange(40) % 4 == 0
    with config_context(enable_metadata_routing=True):
        model = make_pipeline(DummyClassifier().set_fit_request(sample_weight=True))
        assert evaluate(model, X, y, sample_weight=1 + 8 * y).accuracy == 0.75
