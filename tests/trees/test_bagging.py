import numpy as np
from scipy import stats

from mistwood.trees.bagging import resample_groups


def test_the_bootstrap_draws_each_group_whole_a_poisson_number_of_times():
    keys, times = np.tile(np.arange(20_000), 2), np.full((2, 40_000), -1)
    for seed in range(2):
        resample_groups(seed, keys, times[seed])
    np.testing.assert_array_equal(times[:, :20_000], times[:, 20_000:])
    shares = np.bincount(times[0]) / len(keys)
    np.testing.assert_allclose(shares, stats.poisson.pmf(np.arange(len(shares)), 1), atol=0.015)
    assert abs(np.corrcoef(times)[0, 1]) < 0.03
