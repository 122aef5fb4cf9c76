import numpy as np
import pandas as pd
import polars as pl
import pytest

import mistwood

pytestmark = pytest.mark.filterwarnings("ignore::mistwood.InputNotice")

N = 200
COUNTED = np.arange(N, dtype=float)
SCATTERED = np.random.default_rng(0).choice(10**6, N, replace=False).astype(float)


def is_left_out(name, values):
    """A table of numbers and one with text are read by different paths, which must agree."""
    numbers = pl.DataFrame({name: values, "x": np.linspace(0, 1, len(values))})
    tables = numbers, numbers.with_columns(word=pl.lit("a"))
    (verdict,) = {mistwood.inspect(table).columns[0].read_as == "id" for table in tables}
    return verdict


@pytest.mark.parametrize("size", [6, N])
@pytest.mark.parametrize("flaw", [np.nan, 0])
def test_a_blank_or_a_repeat_does_not_hide_an_id(flaw, size):
    assert is_left_out("id", np.append(COUNTED[: size - 1], flaw))


def test_noise_sorted_by_class_is_not_learnt_from_its_ids():
    noise = np.random.default_rng(0).normal(size=(N, 3))
    X = pl.DataFrame(noise).with_columns(id=pl.Series([None, 2, *range(2, N)]))
    model = mistwood.FuzzyForestClassifier(oob_score=True, random_state=0)
    with pytest.warns(mistwood.InputNotice, match="Left out as an id.*'id'"):
        model.fit(X, COUNTED < N / 2)
    assert model.oob_score_ < 0.7


@pytest.mark.parametrize(
    "name",
    [
        *("MRN", "RespondentID", "sample no", "Sample No.", "Sample #", "Sample#", "SampleNo"),
        *("patient_number", "PATIENTID", "accession", "subject", "Participant", "ID_REF"),
        *("IDNumber", "S.No", "Medical Record Number", "SEQN", "USUBJID", "customerID", "id2"),
        *("index", "level_0", "Unnamed: 0", "", "rownames", "record index", "__null_dask_index__"),
    ],
)
def test_usual_spellings_of_an_id(name):
    assert is_left_out(name, SCATTERED)
    assert is_left_out(name, np.tile(SCATTERED, 2))


@pytest.mark.parametrize(
    "name",
    [
        *("acid", "lipid", "valid", "ACID", "Fatty Acid", "no_of_children", "NO", "no", "NO2"),
        *("price", "price index", "sample size", "patients", "atomic number", "number of cases"),
    ],
)
def test_measurements_stay(name):
    assert not is_left_out(name, SCATTERED)


def test_a_bare_no_is_an_id_if_it_counts_the_rows():
    assert is_left_out("No", np.random.default_rng(0).permutation(COUNTED))
    assert is_left_out("NO", 7 * COUNTED)


def test_a_key_that_many_rows_share_stays():
    for name in ("site_id", "subject", "index"):
        assert not is_left_out(name, np.random.default_rng(0).integers(25, size=N))
    assert not is_left_out("store_id", np.tile(COUNTED[:25], 8))
    assert not is_left_out("id", SCATTERED + 0.5)


def test_a_pasted_table_keeps_its_ids_out_in_any_fold():
    kept = np.random.default_rng(0).permutation(2 * N)[: 8 * N // 5]
    assert is_left_out("id", np.tile(SCATTERED, 2)[kept])
    words = [f"P{number:.0f}x" for number in SCATTERED] * 2
    assert is_left_out("patient_id", words)
    assert not is_left_out("village", words)


def test_a_reset_index_is_left_out_though_each_part_was_numbered_afresh():
    part = pd.DataFrame({"x": np.linspace(0, 1, 30)})
    frame = pd.concat([part] * 8).reset_index().reset_index()
    assert [c.read_as for c in mistwood.inspect(frame).columns] == ["id", "id", "numeric"]
