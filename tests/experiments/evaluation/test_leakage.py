from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.tree import DecisionTreeClassifier

import mistwood
from mistwood.estimators.registry import KINDS, estimator_class
from mistwood.experiments.evaluation.folds import forward_folds, make_folds, read_times


@pytest.mark.parametrize("kind", KINDS)
def test_coin_flips_evaluate_at_chance(kind):
    random = np.random.default_rng(0)
    model = estimator_class(kind)()
    if "n_estimators" in model.get_params():
        model.set_params(n_estimators=10)
    card = mistwood.evaluate(model, random.random((300, 3)), random.integers(0, 2, 300), folds=3)
    assert card.accuracy == pytest.approx(0.5, abs=0.09)


def test_groups_never_straddle_either_kind_of_fold():
    random = np.random.default_rng(0)
    groups, codes = random.integers(0, 80, 200), random.integers(0, 3, 200)
    for fold in make_folds(codes, 5, 0, groups) + forward_folds(random.random(200), 5, groups):
        assert not set(groups[fold.train]) & set(groups[fold.test])


@pytest.mark.parametrize("sizes", [[5] * 12, [50, 1, 1, 1], [1, 1, 1, 50], [1, 50, 1, 1, 1]])
def test_training_rows_are_strictly_earlier(sizes):
    times = np.random.default_rng(0).permutation(np.repeat(np.arange(len(sizes)), sizes))
    plan = forward_folds(times, 3, None)
    assert [times[fold.train].max() < times[fold.test].min() for fold in plan] == [True] * 3


@pytest.mark.parametrize("spell", [lambda day: day, str, date.toordinal])
def test_times_may_be_dates_text_or_numbers(spell):
    days = [spell(date(2020, 1, 1) + timedelta(step)) for step in (40, 0, 400)]
    assert read_times(None, days, None).argsort().tolist() == [1, 0, 2]
    assert read_times(pl.DataFrame({"on": days}), "on", None).argsort().tolist() == [1, 0, 2]


def test_the_first_period_is_not_scored():
    X, y = np.arange(60.0)[:, None], np.arange(60) % 2
    card = mistwood.evaluate(DummyClassifier(), X, y, time=np.arange(60))
    assert (card.n_rows, card.method) == (50, "5-fold time-ordered cross-validation")


def test_repeated_rows_are_counted_and_left_out_of_a_second_score():
    random = np.random.default_rng(0)
    rows = np.r_[np.repeat(np.arange(20), 15), np.arange(20, 220)]
    X, y = random.permutation(220)[rows, None], random.integers(0, 2, 220)[rows]  # a full grid
    card = mistwood.evaluate(DecisionTreeClassifier(), X, y)
    assert card.repeated_rows == 300
    assert card.unrepeated_accuracy < 0.6 < 0.75 < card.accuracy
    assert "300 of the tested rows had a copy" in str(card)
