import multiprocessing
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
from example_tables import lab_table

from mistwood import FuzzyForestClassifier, InputError, InputNotice, inspect, read_table
from mistwood.estimators.registry import KINDS, estimator_class

forks = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks safely")


@pytest.fixture(params=KINDS, scope="module")
def case(request):
    """A model that predicts on two threads, some tables, and its answers on one thread."""
    model = estimator_class(request.param)()
    if "n_jobs" in model.get_params():
        model.set_params(n_estimators=5, n_jobs=1)
    model.fit(*lab_table(200))
    tables = [lab_table(n_rows, n_rows)[0] for n_rows in (1, 30, 200, 500)]
    answers = [model.predict_proba(table) for table in tables]
    if "n_jobs" in model.get_params():
        model.set_params(n_jobs=2)
    return model, tables, answers


def test_eight_threads_get_the_answers_of_one(case):
    model, tables, answers = case
    with ThreadPoolExecutor(8) as pool:
        for got, wanted in zip(pool.map(model.predict_proba, tables * 8), answers * 8, strict=True):
            np.testing.assert_array_equal(got, wanted)


def in_a_fork(work):
    """The child's exit code."""
    child = multiprocessing.get_context("fork").Process(target=work, daemon=True)
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child.start()
    child.join(30)
    child.kill()
    return child.exitcode


@forks
def test_a_forked_child_gets_the_same_answers_notices_and_errors(case):
    model, tables, answers = case
    tables = [*tables, tables[-1].to_pandas()]
    unseen, bad = (
        tables[1].with_columns(site=pl.lit("moon")),
        tables[1].with_columns(ph=pl.lit("7.2x")),
    )

    def compare():
        for table, wanted in zip(tables, [*answers, answers[-1]], strict=True):
            np.testing.assert_array_equal(model.predict_proba(table), wanted)
        with pytest.warns(InputNotice, match="moon"):
            model.predict(unseen)
        with pytest.raises(InputError, match="row 1, column 'ph'"):
            model.predict(bad)

    assert in_a_fork(compare) == 0


@forks
def test_a_forked_child_fits_on_long_columns_of_any_kind():
    X, y = lab_table(30_000)
    day = pl.date(2020, 1, 1) + pl.duration(days=pl.int_range(pl.len()) % 99)
    X = X.with_columns(
        day=day, text=day.dt.strftime("%d %B %Y"), kind=pl.col("site").cast(pl.Categorical)
    )
    model = FuzzyForestClassifier(3, random_state=0)
    wanted = model.fit(X, y).predict_proba(X)
    assert (
        in_a_fork(lambda: np.testing.assert_array_equal(model.fit(X, y).predict_proba(X), wanted))
        == 0
    )


@forks
def test_a_forked_child_is_refused_what_would_hang(tmp_path):
    X, _ = lab_table(50)
    X.write_csv(path := tmp_path / "wells.csv")
    read_table(path)

    def refused():
        with pytest.raises(InputError, match="forkserver"):
            read_table(path)
        with pytest.raises(InputError, match="forkserver"):
            inspect(X)

    assert in_a_fork(refused) == 0
