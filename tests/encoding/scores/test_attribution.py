import numpy as np
import pytest

from mistwood.encoding.scores.attribution import CANCELLING, pass_to_terms
from mistwood.encoding.scores.projections import join_projections


@pytest.mark.parametrize("width", [8, 16])
def test_a_projections_contribution_goes_whole_to_its_terms_by_their_shares(width):
    rng = np.random.default_rng(0)
    weights = np.array([[0.6, -0.8, 0, 0], [0, 0, 2, 0], [0.5, 0.5, -1, 0]], np.float32)
    projections = join_projections([(np.tile(np.arange(4), (3, 1)), weights)])
    scores = rng.normal(size=(4, 13)).astype(np.float32)
    scores[:2, 0] = [0.8, 0.6]  # the first projection's terms cancel
    sums, before = weights @ scores, rng.normal(size=(7, 13, width)).astype(np.float32)
    pass_to_terms(projections, np.vstack([scores, sums]), after := before.copy())
    by_sum = weights[:, :, None] * scores / np.where(sums, sums, 1)[:, None]
    by_weight = (weights**2 / (weights**2).sum(axis=1, keepdims=True))[:, :, None]
    trust = (sums**2 / (sums**2 + CANCELLING))[:, None]
    passed = np.einsum("pfr,prc->frc", trust * by_sum + (1 - trust) * by_weight, before[4:])
    np.testing.assert_allclose(after[:4], before[:4] + passed, atol=1e-5)
    np.testing.assert_allclose(after[:4].sum(axis=0), before.sum(axis=0), atol=1e-5)
