import joblib
import numpy as np
import polars as pl
import pytest

from mistwood import FuzzyForestClassifier, threads
from mistwood.threads import allowed_threads, count_threads, using_threads


@pytest.fixture
def eight_cores(monkeypatch):
    monkeypatch.setattr(threads, "_cores", lambda: 8)
    for name in ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize(("n_jobs", "pools"), [(1, set()), (3, {3})])
def test_parsing_uses_the_threads_of_n_jobs(eight_cores, monkeypatch, n_jobs, pools):
    sizes, pool = set(), threads._pool
    monkeypatch.setattr(threads, "_pool", lambda size: sizes.add(size) or pool(size))
    cells = [f"<{number}" for number in range(25_000)]
    X = pl.DataFrame({"a": cells, "b": cells})
    model = FuzzyForestClassifier(1, max_depth=1, n_jobs=n_jobs).fit(X, np.arange(len(X)) % 2)
    assert sizes == pools
    sizes.clear()
    model.read(X)
    assert sizes == pools


def test_none_follows_parallel_config(eight_cores):
    assert count_threads(None) == 1
    with joblib.parallel_config(n_jobs=3):
        assert [count_threads(n_jobs) for n_jobs in (None, 1, -1)] == [3, 1, 8]
    with joblib.parallel_config(n_jobs=-2):
        assert count_threads(None) == 7


@pytest.mark.parametrize(("limit", "count"), [("2", 2), ("4,2", 4), ("99", 8), ("0", 8), ("x", 8)])
def test_every_core_means_those_that_the_environment_allows(eight_cores, monkeypatch, limit, count):
    monkeypatch.setenv("OMP_NUM_THREADS", limit)
    assert (count_threads(-1), allowed_threads(), count_threads(5)) == (count, count, 5)


def test_a_joblib_worker_keeps_to_its_share():
    with joblib.parallel_config("loky", n_jobs=2, inner_max_num_threads=1):
        assert joblib.Parallel()(map(joblib.delayed(count_threads), (-1, None))) == [1, 1]


def test_the_count_is_restored(eight_cores):
    with using_threads(2):
        with using_threads(1):
            assert allowed_threads() == 1
        assert allowed_threads() == 2
    assert allowed_threads() == 8
