"""What holds for every estimator that can be updated."""

import pickle

import numpy as np
import polars as pl
import pytest
from example_tables import lab_table

import mistwood
from mistwood.estimators.registry import KINDS, estimator_class

pytestmark = pytest.mark.filterwarnings("ignore::mistwood.InputNotice")


@pytest.fixture(params=[kind for kind in KINDS if kind != "fuzzy-id3"])
def model(request):
    estimator = estimator_class(request.param)(incremental=True)
    few = {"n_estimators": 12, "random_state": 0}
    return estimator.set_params(**(few if hasattr(estimator, "n_estimators") else {}))


def saved(model, folder):
    mistwood.save(model, folder / "model")
    return mistwood.load(folder / "model")


def test_saving_and_pickling_between_updates_change_nothing(model, tmp_path):
    X, y = lab_table(400)
    copy = pickle.loads(pickle.dumps(model.fit(X[:250], y[:250])))
    for start in range(250, 400, 30):
        batch = X[start : start + 30], y[start : start + 30]
        copy = saved(copy, tmp_path).partial_fit(*batch)
        np.testing.assert_array_equal(
            copy.predict_proba(X), model.partial_fit(*batch).predict_proba(X)
        )


@pytest.mark.parametrize("fault", ["cell", "label", "column", "weight"])
def test_a_bad_batch_changes_nothing(model, fault):
    X, y = lab_table(100)
    before = model.fit(X, y).model_
    batch = {
        "cell": (X.with_columns(lead=pl.lit("7.2x"), site=pl.lit("new")), y),
        "label": (X, np.arange(100) % 2),
        "column": (X.drop("ph"), y),
        "weight": (X, y, None, -np.ones(100)),
    }[fault]
    with pytest.raises(ValueError, match="7.2x|cannot be a class|ph|sample_weight"):  # noqa: RUF043
        model.partial_fit(*batch)
    assert model.model_ is before
    assert len(before.state.rows) == 100


def test_one_row_then_new_levels_classes_and_a_column_that_was_blank(model):
    model.partial_fit(pl.DataFrame({"site": ["m"], "depth": [None]}), ["mud"])
    later = pl.DataFrame({"site": ["a", "z", "z"] * 20, "depth": ["1-2", "<1", "9 ± 0.1"] * 20})
    assert model.partial_fit(later, ["air", "sand", "rock"] * 20).predict(later[:3]).tolist() == [
        "air",
        "sand",
        "rock",
    ]


def test_only_an_incremental_model_holds_rows_and_never_an_ignored_column(model):
    X, y = lab_table(300)
    X = X.with_columns(
        patient=pl.lit("Ada Example"), noise=pl.Series(np.linspace(0, 1, 300) ** 0.5)
    )
    model.set_params(columns={"patient": "ignore"}).fit(X, y)

    def kept(estimator):
        content = pickle.dumps(estimator)
        assert b"Ada" not in content
        return np.mean([value.tobytes() in content for value in X["noise"].to_numpy()])

    frozen = model.frozen()
    assert (kept(model), kept(frozen) < 0.3, hasattr(frozen, "partial_fit")) == (1, True, False)
    np.testing.assert_array_equal(frozen.predict_proba(X), model.predict_proba(X))
    assert kept(model.set_params(incremental=False).fit(X, y)) < 0.3
