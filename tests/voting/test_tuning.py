from dataclasses import replace

import numpy as np
import pytest

from mistwood import FuzzyForestClassifier
from mistwood.voting.calibration import calibrated_proba, fill_prior_factors, fit_class_priors
from mistwood.voting.tuning import SHARPENINGS, brier_losses, choose, kind_mixes

VOTES = np.pad(np.random.default_rng(0).random((9, 11), np.float32), ((0, 0), (0, 5)))
PRIORS = np.linspace(0.2, 0.7, 11, dtype=np.float32)


def sharpened(votes, exponent, doubts):
    fill_prior_factors(PRIORS, float(exponent), doubts, prior_factors := np.zeros_like(votes))
    return calibrated_proba(votes, exponent, doubts, prior_factors, 11)


@pytest.mark.parametrize("exponent", [1, 1.25, 2.1, 3, 4.5])
def test_sharpening_is_a_power_that_doubt_lowers(exponent):
    doubts = np.linspace(0, 1, 9, dtype=np.float32)
    powers = PRIORS * (VOTES[:, :11].astype(float) / PRIORS) ** (
        1 + (exponent - 1) * (1 - doubts[:, None])
    )
    expected = powers / powers.sum(axis=1, keepdims=True)
    # 1 and 3 give whole quarters at every doubt. The others are off by what the straight line of
    # the next test costs, which on these votes is 0.0053 at most, on any processor.
    tolerance = 1e-6 if exponent in (1, 3) else 0.006
    np.testing.assert_allclose(sharpened(VOTES, exponent, doubts), expected, rtol=0, atol=tolerance)


@pytest.mark.parametrize("exponent", [1.25, *SHARPENINGS])
def test_a_power_between_whole_quarters_is_on_the_straight_line_between_them(exponent):
    doubts = np.linspace(0, 1, 9, dtype=np.float32)
    power = 1 + (float(exponent) - 1) * (1 - doubts[:, None].astype(float))
    shares = VOTES[:, :11] / VOTES.sum(axis=1, keepdims=True) * PRIORS ** (1 / power - 1)
    quarters, along = np.divmod(4 * power, 1)
    powers = (1 - along) * shares ** (quarters / 4) + along * shares ** ((quarters + 1) / 4)
    expected = powers / powers.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(sharpened(VOTES, exponent, doubts), expected, rtol=0, atol=1e-6)


def test_losses_are_brier_scores_and_the_least_is_chosen():
    doubts, truth = (
        np.full(9, 0.2, np.float32),
        np.eye(11)[(VOTES[:, :11] / PRIORS**0.7).argmax(axis=1)],
    )
    votes = np.array([[VOTES[::-1], VOTES], [VOTES[::-1], VOTES[::-1]]])
    losses = brier_losses(votes, kind_mixes(2), PRIORS, doubts, truth)
    for place, exponent in enumerate(SHARPENINGS):
        proba = sharpened(3 * VOTES + VOTES[::-1], exponent, doubts)
        brier = ((proba - truth) ** 2).sum(axis=1)
        np.testing.assert_allclose(losses[1, 1, :, place] + 1, brier, atol=1e-5)
    mix, shrinkage, sharpening = choose(losses.sum(axis=2))
    assert (np.divide(*kind_mixes(2)[mix]), shrinkage, sharpening) == pytest.approx((3, 1, 4.5))


def test_blanks_do_not_hide_the_rarer_class_and_predict_follows_the_probabilities():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(8000, 12))
    y = X.sum(axis=1) > 3
    X[rng.random(X.shape) < 0.3] = np.nan
    best = np.nansum(X[4000:], axis=1) > 3
    model = FuzzyForestClassifier(30, oblique=False, random_state=0).fit(X[:4000], y[:4000])
    predicted = model.predict(X[4000:])
    assert predicted[best].mean() > 0.45  # 0.18 with equal pivots
    assert (predicted == model.predict_proba(X[4000:]).argmax(axis=1)).all()


@pytest.mark.parametrize(("diluted", "power"), [(0, 0), (0.25, 0.5), (0.9, 1)])
def test_pivots_follow_the_class_shares_as_far_as_votes_do(diluted, power):
    shares, truth = np.array([0.75, 0.25]), np.eye(2)[[0, 0, 0, 1]]
    votes = 7 * ((1 - diluted) * truth + diluted * shares)
    np.testing.assert_allclose(
        fit_class_priors(4 * shares, votes, truth), (shares + 0.2) ** power, 1e-6
    )


@pytest.mark.parametrize("cut", [1, 9])
def test_an_interval_across_a_sharp_boundary_is_shared_evenly_whichever_class_is_rare(cut):
    """Sharpening magnifies the noise of a vote near a half, so this looks at what it is given."""
    lead = np.linspace(0, 10, 2001)
    model = FuzzyForestClassifier(random_state=0).fit(lead[:, None], lead > cut)
    voting = model.model_.output
    assert voting.class_priors[0] == pytest.approx(
        voting.class_priors[1], rel=0.15
    )  # the shares differ ninefold
    model.model_ = replace(model.model_, output=replace(voting, sharpening=1.0))
    chance = model.predict_proba([[f"[{cut - 0.5}, {cut + 0.5}]"]])[0, 1]
    assert chance == pytest.approx(0.5, abs=0.13)
