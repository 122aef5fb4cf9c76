from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.datasets import load_iris
from sklearn.tree import DecisionTreeClassifier

from mistwood.experiments.comparison import CONDITIONS, Condition, Contender, cache
from mistwood.experiments.comparison.cache import ResultCache, fingerprint
from mistwood.experiments.comparison.runner import score_contenders
from mistwood.experiments.comparison.significance import overall_means, paired_result
from mistwood.experiments.flattening import Flatten

X, Y = load_iris(return_X_y=True)
TREE = Contender(DecisionTreeClassifier(), Flatten())


@pytest.fixture
def fits(monkeypatch):
    """The rows and labels of every tree that gets fitted."""
    seen, fit = [], DecisionTreeClassifier.fit

    def recording_fit(self, X, y):
        seen.append((X, y))
        return fit(self, X, y)

    monkeypatch.setattr(DecisionTreeClassifier, "fit", recording_fit)
    return seen


def run(contenders, *conditions, table=(X, Y), **options):
    chosen = {name: CONDITIONS[name] for name in conditions}
    return score_contenders(contenders, {"iris": table}, chosen, folds=2, **options)


def test_equal_contenders_score_equally_in_every_condition():
    results = run({"one": TREE, "two": TREE}, *CONDITIONS)
    assert len(results) == 2 * 7 * 2
    one, two = results.drop("seconds").partition_by("contender", include_key=False)
    assert_frame_equal(one, two)
    clean, *damaged = overall_means(results).filter(contender="one")["accuracy"]
    assert clean > 0.9 > np.mean(damaged)


def test_missing_later_spares_the_training_rows(fits):
    run({"tree": TREE}, "missing", "missing-later")
    assert [np.isnan(rows).any() for rows, _ in fits] == [True, True, False, False]


def test_wrong_labels_are_learnt_but_never_scored_against():
    swapped = {"swapped": Condition({"wrong_labels": 1.0})}
    results = score_contenders({"tree": TREE}, {"iris": (X[:100], Y[:100])}, swapped, folds=2)
    assert results.select("accuracy", "brier").rows() == [(0, 2), (0, 2)]


def test_only_new_data_or_parameters_are_fitted(fits, tmp_path):
    first = run({"tree": TREE}, "clean", cache=tmp_path)
    assert_frame_equal(first, run({"tree": TREE}, "clean", cache=tmp_path))
    bounds = TREE._replace(preparation=Flatten("bounds"))
    run({"same arrays": bounds}, "clean", cache=tmp_path)
    assert len(fits) == 2
    run({"tree": TREE._replace(model=DecisionTreeClassifier(max_depth=2))}, "clean", cache=tmp_path)
    run({"tree": TREE}, "clean", table=(X + 1, Y), cache=tmp_path)
    run({"tree": TREE}, "clean", seeds=[0, 1], cache=tmp_path)
    run({"tree": TREE, "bounds": bounds}, "intervals", cache=tmp_path)
    assert len(fits) == 2 + 2 + 2 + 2 + 4


def test_our_source_keys_our_learners_only(monkeypatch):
    ours = type("Ours", (DecisionTreeClassifier,), {"__module__": "mistwood.estimators"})()
    things = ours, TREE.model, TREE.preparation
    before = [fingerprint(thing) for thing in things]
    monkeypatch.setattr(cache, "_source_digest", lambda: "edited")
    assert [fingerprint(thing) in before for thing in things] == [False, True, True]


def test_the_cache_survives_rival_writers_and_a_spoilt_file(tmp_path):
    def fetch(value):
        return ResultCache(tmp_path).fetch("abcdef", lambda: {"accuracy": value})

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(fetch, [0.5] * 20)) == [{"accuracy": 0.5}] * 20
    (path,) = tmp_path.glob("*/*")
    assert fetch(0.7) == {"accuracy": 0.5}
    path.write_text('{"accur')
    assert fetch(0.7) == {"accuracy": 0.7}


def test_a_duel_counts_tables_and_tests_the_leads():
    leads = [0.01, 0.02, 0.03, 0.04, 0.05, 0.0]
    rows = [
        {"table": str(table), "contender": name, "accuracy": 0.5 + sign * lead / 2}
        for table, lead in enumerate(leads)
        for name, sign in (("a", 1), ("b", -1))
    ]
    results = pl.DataFrame(rows).with_columns(condition=pl.lit("clean"), brier=0.0, seconds=0.0)
    result = paired_result(results, "clean", "a", "b")
    assert (result.wins, result.losses) == (5, 0)
    assert (result.mean_lead, result.p_value) == pytest.approx((0.025, 2 / 2**5))
    assert paired_result(results, "clean", "a", "a").p_value == 1
