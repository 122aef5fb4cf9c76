"""Awkward tables that every learner must get right."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.datasets import load_iris

from mistwood.errors import CellError, InputError, InputNotice
from mistwood.estimators.registry import KINDS, estimator_class


@pytest.fixture(params=KINDS)
def make(request):
    def build(**wanted):
        model = estimator_class(request.param)()
        known = model.get_params()
        small = {"random_state": 0, "n_estimators": min(known.get("n_estimators", 1), 10)}
        return model.set_params(**{k: v for k, v in small.items() if k in known}, **wanted)

    return build


def falls_short(*kinds, reason):
    """Run on every learner, expecting these to fail."""
    failing = pytest.mark.xfail(reason=reason, raises=AssertionError)
    each = [pytest.param(kind, marks=[failing] * (kind in kinds)) for kind in KINDS]
    return pytest.mark.parametrize("make", each, indirect=True)


def column(values):
    return np.array(values, float)[:, None]


@pytest.mark.parametrize("pair", [[0, 1e-7], [1e308, 1.7e308]])
def test_two_values_are_told_apart_at_any_scale(make, pair):
    assert make().fit(column(pair * 20), [0, 1] * 20).predict(column(pair)).tolist() == [0, 1]


def test_tiny_units_are_learnt_as_well(make):
    X, y = load_iris(return_X_y=True)
    usual, tiny = (make().fit(X * scale, y).score(X * scale, y) for scale in (1, 1e-8))
    assert tiny == pytest.approx(usual, abs=0.02)


@falls_short("fuzzy-id3", "fuzzy-id3-forest", reason="no branch for a blank")
def test_being_blank_can_be_evidence(make):
    x = column([0, 0, 0, np.nan, np.nan] * 20)
    assert make().fit(x, [0, 0, 0, 1, 1] * 20).predict(x[2:4]).tolist() == [0, 1]


@falls_short("fuzzy-id3", "fuzzy-id3-forest", "rlid3-ensemble", reason="far from the prior")
def test_a_missing_cell_is_answered_near_the_prior(make):
    x = np.tile(np.arange(-50, 50), 3)
    model = make().fit(column(x), (x >= 0) & (x <= 20))
    assert model.predict_proba(column([np.nan]))[0, 1] == pytest.approx(0.21, abs=0.1)


@pytest.mark.parametrize("filler", [np.nan, 1.0])
def test_an_empty_column_fits_and_is_used_once_it_has_values(make, filler):
    model, y = make(), np.arange(200) % 2
    learn = model.partial_fit if hasattr(model, "partial_fit") else model.fit
    assert learn(column([filler] * 20), y[:20]).predict_proba([[0.0]]).sum() == pytest.approx(1)
    assert learn(column(5 + y), y).predict(column([5, 6])).tolist() == [0, 1]


def test_an_unseen_level_is_missing_or_an_error(make):
    model = make().fit([["A"], ["B"], ["B"]] * 20, [0, 1, 1] * 20)
    with pytest.warns(InputNotice, match="2 cells"):
        unseen, _, blank = model.predict_proba([["Z"], ["Y"], [None]])
    np.testing.assert_array_equal(unseen, blank)
    with pytest.raises(CellError, match="'Z'"):
        model.set_params(unknown_levels="error").predict([["Z"]])


def test_a_row_is_answered_alike_alone_in_a_batch_and_with_categories_reversed(make):
    levels = ["NA", "None", "mild"]
    X = pd.DataFrame({"c": pd.Categorical(levels * 20), "x": ["<1", "2-3", "4", None] * 15})
    model = make().fit(X, [0, 1, 2] * 20)
    turned = X.assign(c=X["c"].cat.reorder_categories(levels[::-1]))
    batch = model.predict_proba(X)
    assert batch[:3].argmax(axis=1).tolist() == [0, 1, 2]
    np.testing.assert_array_equal(model.predict_proba(turned), batch)
    np.testing.assert_array_equal(model.predict_proba(X[1:2]), batch[1:2])


def test_an_order_places_a_level_that_training_lacked(make):
    order = pd.CategoricalDtype(["low", "mid", "high", "extreme"], ordered=True)
    X = pd.DataFrame({"c": ["low", "mid", "high"] * 20 + ["extreme"]}).astype(order)
    assert make().fit(X[:60], [0, 0, 1] * 20).predict(X[60:]).tolist() == [1]


def test_bad_tables_are_refused(make):
    with pytest.raises(CellError, match="infinite"):
        make().fit(column([1, np.inf]), [0, 1])
    with pytest.raises(CellError, match=r"7\.2x"):
        make().fit([["1"], ["2"], ["7.2x"]], [0, 1, 0])
    with pytest.raises(InputError, match="continuous"):
        make().fit(column([1, 2]), [0.5, 1.7])
    with pytest.raises(InputError, match="label"):
        make().fit(column([1, 2, 3]), ["a", "b", None])


def test_a_sparse_matrix_is_its_dense_form(make):
    X, y = sparse.csr_array(np.random.default_rng(0).poisson(0.5, (40, 5))), np.arange(40) % 2
    dense = make().fit(X.toarray(), y).predict_proba(X.toarray())
    np.testing.assert_array_equal(make().fit(X, y).predict_proba(X), dense)


def test_later_tables_follow_the_schema_and_its_names(make):
    names = ["Pb [µg/L], total", "a<x", "温度"]
    X = pl.DataFrame({name: [0.0, 1.0] * 20 for name in names})
    model = pickle.loads(pickle.dumps(make().fit(X, [0, 1] * 20)))
    assert model.feature_names_in_.tolist() == names
    np.testing.assert_array_equal(model.predict_proba(X.cast(pl.String)), model.predict_proba(X))
    blank = pl.DataFrame({name: [None] for name in names})
    floats = blank.cast(pl.Float64).fill_null(np.nan)
    np.testing.assert_array_equal(model.predict_proba(blank), model.predict_proba(floats))
    with pytest.raises(ValueError, match="same order"):
        model.predict(X.select(names[::-1]))


@pytest.mark.parametrize(
    "labels", [["neg", "pos"], [-1, 1], [0, 2, 5], [False, True], ["Yes", "yes"], ["=1+1", "<b>"]]
)
def test_the_original_labels_come_back(make, labels):
    x = column(range(len(labels)))
    assert make().fit(np.tile(x, (20, 1)), labels * 20).predict(x).tolist() == labels


def test_an_unused_level_is_no_class(make):
    y = pd.Categorical(["a", "c"] * 20, ["a", "b", "c"])
    assert make().fit(column([0, 1] * 20), y).classes_.tolist() == ["a", "c"]


def test_rows_of_no_weight_count_as_absent(make):
    X, y = np.random.default_rng(0).normal(size=(20, 3)), np.arange(20) % 2
    weighted = make().fit(X, y, sample_weight=[1, 1] + [0] * 18)
    np.testing.assert_allclose(weighted.predict_proba(X), make().fit(X[:2], y[:2]).predict_proba(X))
