import numpy as np
import pytest

from mistwood.experiments.comparison.significance import corrected_t_test


@pytest.mark.parametrize("n_rows", [None, 100])
@pytest.mark.parametrize("leads", [[0.02, 0.02], [0.96 - 0.94, 0.72 - 0.7], [0.02] * 10, [1.0] * 2])
def test_two_folds_with_equal_leads_could_be_luck(leads, n_rows):
    assert corrected_t_test(np.array(leads), 2, n_rows) > 0.2


def test_a_lead_of_one_row_in_folds_of_unequal_size_could_be_luck():
    assert corrected_t_test(np.array([1 / 50, 1 / 51]), 2, n_rows=101) > 0.2


def test_a_wide_lead_in_every_fold_is_no_luck():
    assert corrected_t_test(np.full(5, 0.5), 5, n_rows=200) < 0.01
    assert corrected_t_test(np.full(10, 0.5), 10) < 0.01
