import numba
import numpy as np
import polars as pl
import pytest
import twins
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from mistwood import FuzzyID3Classifier, InputError
from mistwood.encoding.partitions import genetic
from mistwood.encoding.partitions.cut_points import SortedColumn, cut_values, propose_cuts

SETS = {
    "cold": [0, 0, 5, 12],
    "mild": [5, 12, 15, 15],
    "warm": [15, 15, 18, 25],
    "hot": [18, 25, 40, 40],
}
GRID = np.arange(-20, 60, 0.001) + 0.0005
CELLS = {
    "7": lambda x: abs(x - 7) < 0.001,
    "[3, 16]": lambda x: (x > 3) & (x < 16),
    "[4, 13, 30]": lambda x: np.interp(x, [4, 13, 30], [0, 1, 0]),
    "[6, 7, 9, 20]": lambda x: np.interp(x, [6, 7, 9, 20], [0, 1, 1, 0]),
    "14 ± 3": lambda x: stats.norm.pdf(x, 14, 3),
    "<8": lambda x: (x > 0) & (x < 8),
    ">14": lambda x: (x > 14) & (x < 40),
    "mild": lambda x: np.interp(x, [5, 12], [0, 1]) * (x < 15),
}


def fit(values, labels, **parameters):
    return FuzzyID3Classifier(**parameters).fit(pl.DataFrame({"x": values}), labels)


@pytest.mark.parametrize("cell", CELLS)
def test_a_cell_enters_each_set_by_its_expected_membership(cell):
    tree = fit([0.0, 40.0], [0, 1], columns={"x": {"sets": SETS}})
    features = tree.model_.encoder.encode(tree.read(pl.DataFrame({"x": [cell]})))
    found = twins.memberships(features, 0, 0)
    past = [
        1 + 0 * GRID,
        np.interp(GRID, [5, 12], [0, 1]),
        GRID > 15,
        np.interp(GRID, [18, 25], [0, 1]),
        0,
    ]
    expected = [
        np.average(past[at] * 1.0 - past[at + 1], weights=CELLS[cell](GRID)) for at in range(4)
    ]
    np.testing.assert_allclose([found.get(at, 0) for at in range(4)], expected, atol=1e-4)


def test_declared_sets_must_be_a_strong_partition():
    with pytest.raises(InputError, match=r"'cold' falls over \[5"):
        fit([0.0, 40.0], [0, 1], columns={"x": {"sets": {**SETS, "mild": [6, 12, 15, 15]}}})


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=2, max_size=40),
    st.sampled_from(["learnt", 4]),
)
def test_any_column_gets_a_strong_partition(values, partitions):
    tree = fit(values, np.arange(len(values)) % 2, partitions=partitions)
    corners = np.ravel(tree.partitions_["x"].ramps)
    assert np.isfinite(corners).all()
    assert (corners[1:] >= corners[:-1]).all()
    np.testing.assert_allclose(tree.predict_proba(pl.DataFrame({"x": values})).sum(axis=1), 1)


def test_the_search_keeps_a_sharp_step_sharp_and_softens_a_slope():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 100, 2000)
    (step,) = fit(x, x > 30).partitions_["x"].ramps
    np.testing.assert_allclose(step, 30, atol=1.5)
    slope = fit(x, rng.uniform(0, 100, 2000) < x).partitions_["x"]
    assert np.diff(slope.ramps).sum() > 40


def test_equal_frequency_sets_are_shown_in_the_users_units():
    shown = str(
        fit([f"{value} mg" for value in range(90)], [0, 1] * 45, partitions=3).partitions_["x"]
    )
    assert "medium: [14.75 mg, 44.25 mg, 44.75 mg, 74.25 mg]" in shown


def noisy_column(seed):
    rng = np.random.default_rng(seed)
    value = np.sort(rng.integers(25, size=120)).astype(float)
    return SortedColumn(
        value, (value // 9 + (rng.random(120) < 0.2)).astype(np.int64) % 3, np.ones(120)
    )


@pytest.mark.parametrize("seed", range(4))
def test_the_first_cut_proposed_has_the_highest_gain(seed):
    column = noisy_column(seed)
    items = list(zip(column.value, column.label, column.weight, strict=True))

    def left_over(cut):
        sides = [[item for item in items if (item[0] > cut) == side] for side in (False, True)]
        return sum(len(side) * twins.entropy(side) for side in sides)

    first = cut_values(column, propose_cuts(column, 3, strict=True))[0]
    assert left_over(first) == pytest.approx(min(map(left_over, np.unique(column.value)[:-1])))


def test_fitness_is_the_likelihood_of_each_row_held_out():
    column = noisy_column(0)
    search = genetic.pool(column, np.flatnonzero(np.diff(column.value)) + 1, 3)
    genome = np.zeros((len(search.ramps), 2))
    genome[[8, 17]] = 1, genetic.FREE_WIDTH
    found = numba.njit(lambda *arguments: genetic.fitness(*arguments))(genome, search)
    past = [np.interp(column.value, ramp, [0, 1]) for ramp in search.ramps[:2]]
    member, truth = -np.diff([np.ones(120), *past, np.zeros(120)], axis=0), np.eye(3)[column.label]
    expected = 0
    for row in range(120):
        counts = np.delete(member, row, axis=1) @ np.delete(truth, row, axis=0) + truth.mean(axis=0)
        expected += np.log(
            member[:, row] @ (counts / counts.sum(axis=1, keepdims=True)) @ truth[row]
        )
    assert found == pytest.approx(expected)
