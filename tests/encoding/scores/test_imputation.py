import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from mistwood.encoding.scores.covariance import cross_products
from mistwood.encoding.scores.imputation import fit_factor_model, impute
from mistwood.encoding.scores.projections import join_projections, principal_projections, project


def correlated_scores(rng, n_columns, n_rows):
    scores = rng.normal(size=(n_columns, 3)) @ rng.normal(size=(3, n_rows))
    scores += rng.normal(size=scores.shape)
    return (scores / scores.std(axis=1, keepdims=True)).astype(np.float32)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.integers(2, 20))
def test_completion_is_the_posterior_of_the_normal_model(seed, n_columns):
    rng = np.random.default_rng(seed)
    centre = correlated_scores(rng, n_columns, 21)
    spread = rng.choice([0, 0, 0.3, 0.8, 1], centre.shape).astype(np.float32)
    centre *= 1 - spread**2
    factors = fit_factor_model(centre, spread, np.arange(n_columns))
    prior = np.linalg.inv(factors.loadings @ factors.loadings.T + np.diag(factors.uniqueness))
    variances = np.maximum(spread.T.astype(float) ** 2, 1e-10)
    covariances = np.linalg.inv(prior + (1 / variances - 1)[:, None] * np.eye(n_columns))
    means = np.einsum("rij,rj->ir", covariances, centre.T / variances)
    impute(factors, centre, spread, np.empty(64, np.float32))
    np.testing.assert_allclose(centre, means, atol=1e-3)
    np.testing.assert_allclose(spread, np.sqrt(np.einsum("rii->ir", covariances)), atol=1e-3)


def test_correlations_are_recovered_through_blanks():
    rng = np.random.default_rng(0)
    scores = correlated_scores(rng, 12, 4001)
    blank = (rng.random(scores.shape) < 0.4).astype(np.float32)
    factors = fit_factor_model(scores * (1 - blank), blank, np.arange(12))
    model = factors.loadings @ factors.loadings.T + np.diag(factors.uniqueness)
    np.testing.assert_allclose(model, np.corrcoef(scores), atol=0.12)
    np.testing.assert_allclose(cross_products(scores), scores @ scores.T, atol=0.05)


def test_principal_directions_are_uncorrelated_with_unit_variance_and_carry_doubt():
    rng = np.random.default_rng(0)
    centre = np.pad(correlated_scores(rng, 6, 3000), ((0, 4), (0, 0)))
    spread, is_imprecise = np.zeros_like(centre), np.arange(10) < 6
    features, weights = principal_projections(centre, spread, np.arange(6), 4, rng)
    spread[:6, 0], spread[:6, 1] = 1, 0.1
    project(join_projections([(features, weights)]), centre, spread, is_imprecise)
    np.testing.assert_allclose(np.cov(centre[6:]), np.eye(4), atol=0.1)
    np.testing.assert_allclose(spread[6:, 0], 1)
    np.testing.assert_allclose(
        spread[6:, 1], 0.1 * np.maximum(np.linalg.norm(weights, axis=1), 1), rtol=1e-5
    )
