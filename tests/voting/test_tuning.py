import numpy as np
import pytest

from mistwood.voting.tuning import SHARPENINGS, brier_losses, choose, kind_mixes, probabilities

VOTES = np.pad(np.random.default_rng(0).random((9, 11), np.float32), ((0, 0), (0, 5)))


@pytest.mark.parametrize("exponent", [1, 2.1, 3, 4.5])
def test_sharpening_is_a_power_that_doubt_lowers(exponent):
    doubts = np.linspace(0, 1, 9, dtype=np.float32)
    powers = VOTES[:, :11].astype(float) ** (1 + (exponent - 1) * (1 - doubts[:, None]))
    expected = powers / powers.sum(axis=1, keepdims=True)
    tolerance = 1e-6 if exponent in (1, 3) else 0.01  # these give whole quarters at every doubt
    np.testing.assert_allclose(probabilities(VOTES, exponent, doubts, 11), expected, atol=tolerance)


def test_losses_are_brier_scores_and_the_least_is_chosen():
    doubts, truth = np.full(9, 0.2, np.float32), np.eye(11)[VOTES.argmax(axis=1)]
    votes = np.array([[VOTES[::-1], VOTES], [VOTES[::-1], VOTES[::-1]]])
    losses = brier_losses(votes, kind_mixes(2), doubts, truth)
    for place, exponent in enumerate(SHARPENINGS):
        chances = probabilities(3 * VOTES + VOTES[::-1], exponent, doubts, 11)
        brier = ((chances - truth) ** 2).sum(axis=1)
        np.testing.assert_allclose(losses[1, 1, :, place] + 1, brier, atol=1e-5)
    mix, shrinkage, sharpening = choose(losses.sum(axis=2))
    assert (np.divide(*kind_mixes(2)[mix]), shrinkage, sharpening) == pytest.approx((3, 2, 4.5))
