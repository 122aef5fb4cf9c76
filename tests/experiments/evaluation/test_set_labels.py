import pytest
from sklearn.tree import DecisionTreeClassifier

import mistwood

X, Y = [[0.0], [1.0]] * 20, ["{0.7/a, 0.3/b}", "b"] * 20


def test_a_peer_learns_the_heaviest_class_of_a_set_and_is_scored_by_its_share():
    assert mistwood.evaluate(DecisionTreeClassifier(), X, Y).accuracy == pytest.approx(0.85)
    models = {"tree": DecisionTreeClassifier(), "ours": mistwood.RLID3Classifier()}
    scores = mistwood.compare(models, X, Y).to_frame()["accuracy"]
    assert scores.to_list() == pytest.approx([0.85] * 10)
