"""Labels that meet a fitted model's classes in another spelling or type."""

import numpy as np
import polars as pl
import pytest

import mistwood
from mistwood.errors import CellError
from mistwood.parsing.targets.matching import read_more_labels, respell

pytestmark = pytest.mark.filterwarnings("ignore:Labels take the model's spelling")
DAYS = np.array(["2020-01-01", "2020-01-02"], "M8[D]")


@pytest.mark.parametrize(
    ("labels", "classes", "expected"),
    [
        (["YES", "maybe", " no"], ["no", "yes"], ["yes", "maybe", "no"]),
        ([" a", " c"], [" a", " b"], [" a", " c"]),
        (["1.10", "2"], ["1.1", "2.0"], ["1.10", "2.0"]),
        (["cafe\u0301"], ["caf\u00e9"], ["caf\u00e9"]),
        (["aa"], ["AA", "Aa"], ["aa"]),
        (["CAT"], ["Cat", "cat"], ["CAT"]),
        (["1", "3.0"], [1, 2], [1, 3]),
        (["TRUE", "false"], [False, True], [True, False]),
        ([1, 2, 7], ["007", "1", "2.0"], ["1", "2.0", "7"]),
    ],
)
def test_labels_take_the_spelling_of_the_classes(labels, classes, expected):
    assert respell(np.array(labels), np.array(classes)) == expected


def test_the_members_of_a_set_are_respelt_with_a_notice():
    with pytest.warns(mistwood.InputNotice, match="read 'NO' as 'no'"):
        labels = read_more_labels(["{NO, yes}", "maybe"], np.array(["no", "yes"]))
    assert labels.classes.tolist() == ["maybe", "no", "yes"]
    assert labels.shares().tolist() == [[0, 0.5, 0.5], [1, 0, 0]]


def test_a_declared_class_keeps_its_own_spelling():
    labels = read_more_labels(["YES"], np.array(["no", "yes"]), ["no", "yes", "YES"])
    assert labels.classes[labels.codes].tolist() == ["YES"]


def test_declared_classes_are_respelt_too():
    labels = read_more_labels(["YES"], np.array(["no", "yes"]), ["NO", "YES", "maybe"])
    assert labels.classes.tolist() == ["maybe", "no", "yes"]


def test_only_dates_join_dates_and_none_is_rounded():
    assert len(read_more_labels(DAYS.astype("M8[s]") + 3600, DAYS).classes) == 4
    for y in ([1, 2], ["soon"]):
        with pytest.raises(CellError, match="cannot be a class"):
            read_more_labels(y, DAYS)


def test_text_cannot_join_classes_that_are_numbers():
    with pytest.raises(CellError, match="row 2, column 'y': 'many'"):
        read_more_labels(pl.Series("y", ["1", "many"]), np.array([1, 2]))


@pytest.mark.parametrize(
    ("learnt", "later"),
    [
        (DAYS, DAYS.astype("M8[ns]")),
        (DAYS.astype(object), DAYS.astype("M8[s]")),
        (["safe", "unsafe"], ["SAFE", "Unsafe"]),
        (["0", "4"], [0, 4]),
        ([0, 4], ["0", "4.0"]),
    ],
)
def test_every_use_of_labels_gives_the_same_result_in_another_spelling(learnt, later):
    X = np.random.default_rng(0).normal(size=(80, 2))

    def results(spellings):
        model = mistwood.FuzzyForestClassifier(6, incremental=True, random_state=0)
        model.fit(X[:40], np.take(learnt, X[:40, 0] > 0))
        rows = X[40:], np.take(spellings, X[40:, 0] + X[40:, 1] > 0)
        return [
            model.score(*rows),
            model.score_combiners(*rows).rows(),
            mistwood.evaluate(model, *rows, fitted=True).to_dict(),
            mistwood.permutation_importance(model, *rows).rows(),
            mistwood.report(model, *rows, new_rows=True).html,
            model.partial_fit(*rows).classes_.tolist(),
            model.predict_proba(X).tolist(),
        ]

    assert results(later) == results(learnt)


def test_a_doubtful_set_is_shown_whole():
    labels = ["1"] * 10 + ["2"] * 10 + ["{1, 2}", "{3/1, 1/2}"]
    doubts = mistwood.doubtful_rows(mistwood.FuzzyForestClassifier(), np.c_[:22], labels)
    assert doubts.sort("row")["label"].to_list()[-3:] == ["2", "{1, 2}", "{0.75/1, 0.25/2}"]
