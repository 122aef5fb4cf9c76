import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.naive_bayes import MultinomialNB

import mistwood
from mistwood.experiments.evaluation.folds import stream_batches

X, y = load_iris(return_X_y=True)


@pytest.mark.parametrize("time", [None, np.random.default_rng(0).permutation(150)])
def test_each_batch_is_predicted_from_its_past(time):
    order = np.arange(150) if time is None else np.argsort(time)
    model, right = MultinomialNB(), []
    for start in range(40, 150, 40):
        past, coming = order[:start], order[start : start + 40]
        right.extend(model.fit(X[past], y[past]).predict(X[coming]) == y[coming])
    card = mistwood.evaluate(MultinomialNB(), X, y, time=time, batch_size=40)
    assert (card.n_rows, card.accuracy) == (110, pytest.approx(np.mean(right)))


def test_rows_of_one_time_share_a_batch():
    batches = stream_batches(np.array([3.0, 2, 1, 2, 4, 5]), np.arange(6), 2)
    assert [batch.tolist() for batch in batches] == [[2, 1, 3], [0, 4], [5]]


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (mistwood.RLID3Classifier(), {"batch_size": 10}, "incremental=True"),
        (MultinomialNB(), {"batch_size": 0}, "at least 1"),
        (MultinomialNB(), {"batch_size": 150}, "none is left"),
        (MultinomialNB(), {"batch_size": 10, "groups": y}, "excludes"),
    ],
)
def test_what_cannot_be_streamed_is_refused(model, options, message):
    with pytest.raises(mistwood.InputError, match=message):
        mistwood.evaluate(model, X, y, **options)
