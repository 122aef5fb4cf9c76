"""Three stumps on one column of three sets, and a row that is 0.6, 0.3 and 0.1 in them.

tree  share of class 0   error  μ     local  transform 1  transform 2  min χL      min L
A     0.9   0.4  0.3     0.1    1     0.2    1, 2         0.6, 0.4     0.03, 0.06  0.3, 0.1
B     0.45  0.8  0.7     0.3    0.75  0.8    2, 1         0.4, 0.6     0.07, 0.03  0.45, 0.2
C     0.2   0.1  0.6     0.5    0.25  0.5    1, 2         0.1, 0.9     0.03, 0.04  0.1, 0.4
"""

import numpy as np
import pytest
from example_tables import stump

from mistwood.trees.layout import Features, Forest, MixtureIndex
from mistwood.voting.batch import EncodedBatch
from mistwood.voting.combiners import COMBINERS, error_memberships
from mistwood.voting.voting import Voting

ON_PAPER = {
    "soft": (1.48, 1.52),
    "SM1": (1, 2),
    "SM2": (4, 5),
    "MWL1": (1, 2),
    "MWL2": (1.1, 1.9),
    "MWLT1": (0.9, 1.2),
    "MWLT2": (0.87, 1.23),
    "MWLFUS1": (0.2, 1.3),
    "MWLFUS2": (0.49, 1.01),
    "MWLF1": (1, 1),
    "MWLF2": (0.925, 1.075),
    "MWF1": (0.75, 1.25),
    "MWF2": (2.75, 3.25),
    "MIWLF1": (0.75, 1.25),
    "MIWF1": (1.75, 0.25),
}


def paper_forest(combiner):
    trees = Forest((stump(0.9, 0.4, 0.3), stump(0.45, 0.8, 0.7), stump(0.2, 0.1, 0.6)))
    error_trees = Forest((stump(0.9, 0.7, 0.5), stump(0, 0.5, 0.5), stump(0.5, 0.5, 0.5)))
    mixture_index = MixtureIndex(
        np.array([0, 3]), np.arange(3), np.array([0.6, 0.3, 0.1], np.float32)
    )
    row = np.full((1, 1), -2, np.float32)
    features = Features(row, row, np.zeros(1, bool), np.array([3]), mixture_index)
    ones, errors = np.ones(3, np.float32), np.array([0.1, 0.3, 0.5])
    voting = Voting(
        np.arange(2), ones, 0, ones[:0], combiner, errors=errors, error_trees=error_trees
    )
    return voting, EncodedBatch(trees, features, 2, 0)


@pytest.mark.parametrize("combiner", COMBINERS)
def test_each_combiner_gives_the_vote_worked_out_on_paper(combiner):
    voting, batch = paper_forest(combiner)
    expected = np.array(ON_PAPER[combiner])
    np.testing.assert_allclose(voting.combined_votes(batch).votes[0], expected, atol=1e-6)
    np.testing.assert_allclose(voting.predict_proba(batch)[0], expected / expected.sum(), atol=2e-6)


def test_a_tie_goes_to_the_higher_soft_vote():
    voting, batch = paper_forest("MWLF1")
    assert voting.predict_proba(batch).argmax() == 1


def test_trees_of_equal_error_all_have_full_membership():
    assert error_memberships(np.full(3, 0.2)).tolist() == [1, 1, 1]
