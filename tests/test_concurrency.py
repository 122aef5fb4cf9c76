import multiprocessing
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from example_tables import lab_table

from mistwood import InputError
from mistwood.estimators.catalogue import KINDS, estimator_class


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


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks safely")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_gets_the_same_answers_and_never_hangs(case):
    model, tables, _ = case
    plain = tables[-1].with_columns(lead="ph", site=np.array(["lake", "tap"] * 250))
    wanted = model.predict_proba(plain)  # starts threads, which the child will not have

    def compare():
        np.testing.assert_array_equal(model.predict_proba(plain), wanted)
        with pytest.raises(InputError, match="forked process"):
            model.predict_proba(tables[-1])

    child = multiprocessing.get_context("fork").Process(target=compare)
    child.start()
    child.join(10)
    child.kill()
    assert child.exitcode == 0
