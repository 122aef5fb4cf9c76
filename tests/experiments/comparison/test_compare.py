import json

import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure
from scipy import stats
from sklearn.datasets import load_iris
from sklearn.dummy import DummyClassifier
from sklearn.tree import DecisionTreeClassifier

import mistwood
from mistwood.experiments.comparison import Condition
from mistwood.experiments.comparison.result import Comparison
from mistwood.experiments.comparison.runner import RESULT_SCHEMA
from mistwood.experiments.comparison.significance import corrected_t_test

IRIS = load_iris(return_X_y=True)


def test_the_verdict_tells_a_real_gap_from_luck():
    result = mistwood.compare(["tree", "logistic", "majority"], *IRIS)
    assert "better than majority" in str(result)
    assert result.tests().filter(pl.col("rival") != "majority")["p_adjusted"].item() > 0.05
    assert json.loads(result.to_json())["friedman"] == {"clean": None}


def test_accuracy_is_plotted_against_damage_for_peers_that_refuse_blanks():
    result = mistwood.compare(["logistic"], *IRIS, damage={"missing": [0.6, 0.2]}, folds=2)
    ax = Figure().add_subplot()
    assert result.plot(ax) is ax
    shares, accuracies = ax.lines[0].get_data()
    assert list(shares) == [0, 20, 60]
    assert accuracies[0] > accuracies[2]


def test_a_declared_group_cannot_vouch_for_itself():
    key = np.repeat(np.arange(100), 4)
    random = np.random.default_rng(0)
    X, y = pl.DataFrame({"who": key, "x": random.random(100)[key]}), random.integers(0, 2, 100)[key]
    tables, columns = {"kept": (X, y), "split": (X, y)}, {"kept": {"who": "group"}}
    scores = mistwood.compare(["tree"], tables, columns=columns).to_frame()
    assert scores.filter(table="kept")["accuracy"].mean() < 0.7
    assert scores.filter(table="split")["accuracy"].mean() > 0.9


def test_a_second_run_resumes_from_the_cache(tmp_path, monkeypatch):
    first = mistwood.compare([DummyClassifier()], *IRIS, cache=tmp_path).to_frame()
    monkeypatch.setattr(DummyClassifier, "fit", lambda *_: pytest.fail("fitted again"))
    assert mistwood.compare([DummyClassifier()], *IRIS, cache=tmp_path).to_frame().equals(first)


def test_many_tables_get_scipys_tests():
    accuracy = np.random.default_rng(0).uniform(0.5, 0.6, (3, 8)) + np.c_[[0.3, 0.03, 0]]
    rows = [
        (f"t{table}", "clean", "abc"[who], 0, 0, value, 0.1, 1.0)
        for (who, table), value in np.ndenumerate(accuracy)
    ]
    scores = pl.DataFrame(rows, schema=RESULT_SCHEMA, orient="row")
    result = Comparison(scores, {"clean": Condition({})}, 5)
    raw = [stats.wilcoxon(accuracy[i], accuracy[j]).pvalue for i, j in ((0, 1), (0, 2), (1, 2))]
    assert result.tests()["p_adjusted"].to_list() == pytest.approx(
        stats.false_discovery_control(raw)
    )
    assert result.friedman()["clean"] == pytest.approx(stats.friedmanchisquare(*accuracy).pvalue)
    assert result.ranks()["rank"][0] == 1
    assert "ahead on 8 of 8 tables" in str(result)


def test_the_corrected_test_allows_for_overlapping_folds():
    leads = np.array([0.02, 0.01, 0.03, 0.0, 0.02])
    plain = stats.ttest_1samp(leads, 0)
    assert corrected_t_test(leads, 5) == pytest.approx(2 * stats.t.sf(plain.statistic / 1.5, 4))


@pytest.mark.parametrize(
    ("models", "options", "message"),
    [
        (["trea"], {}, "no model is named"),
        ([DecisionTreeClassifier(), DecisionTreeClassifier()], {}, "same name"),
        (["tree"], {"damage": {"rust": 0.1}}, "no damage is named"),
        (["tree"], {"damage": {"missing": 30}}, "share from 0 to 1"),
    ],
)
def test_mistakes_are_explained(models, options, message):
    with pytest.raises(mistwood.InputError, match=message):
        mistwood.compare(models, *IRIS, **options)
