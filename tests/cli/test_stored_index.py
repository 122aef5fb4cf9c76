import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import mistwood


@pytest.fixture
def noise(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    x = np.random.default_rng(0).normal(size=200)
    return pd.DataFrame({"x": x, "y": np.repeat(["a", "b"], 100)})


def trained(run, data, *options):
    outcome = run("train", data, "-o", "m.zip", "--set", "n_estimators=5", *options)
    assert outcome.status == 0, outcome.err
    model = mistwood.load("m.zip")
    return model.target_name_, model.schema_.needed


def test_dasks_index_is_no_column(run, noise):
    dd.from_pandas(noise, npartitions=1).to_parquet("parts")
    assert trained(run, "parts/part.0.parquet") == ("y", ("x",))
    frame = dd.read_parquet("parts").reset_index().compute().drop(columns="y")
    with pytest.warns(mistwood.InputNotice):
        assert mistwood.inspect(frame).columns[0].read_as == "id"


@pytest.mark.parametrize("name", ["patient_id", "ticker"])
def test_a_named_row_number_is_neither_target_nor_input(run, noise, name):
    noise.set_index(pd.Index(np.arange(200) ** 2, name=name)).to_parquet("t.parquet")
    assert trained(run, "t.parquet") == ("y", ("x",))
    assert run("predict", "m.zip", "t.parquet", "--id", name).out.startswith(f"{name},prediction")
    assert run("evaluate", "t.parquet", "--time", name, "--set", "n_estimators=2").status == 0
    assert trained(run, "t.parquet", "--numeric", name) == ("y", ("x", name))


def test_a_cluster_leaves_a_named_row_number_out_too(run, noise):
    noise.set_index(pd.Index(np.arange(200) ** 2, name="ticker")).to_parquet("t.parquet")
    assert trained(run, "t.parquet", "--scheduler", "local") == ("y", ("x",))


def test_read_table_leaves_out_row_numbers_that_a_learner_would_take(noise):
    noise.set_index(pd.Index(np.arange(200) ** 2, name="ticker")).to_parquet("t.parquet")
    with pytest.warns(mistwood.InputNotice, match="'ticker' numbers the rows"):
        assert mistwood.read_table("t.parquet").columns == ["x", "y"]
    assert mistwood.read_table("t.parquet", details=True).index == ("ticker",)


def test_an_index_of_real_data_is_an_input(run, noise):
    days = pd.date_range("2020-01-01", periods=200)
    noise.assign(day=days, site=[1, 2] * 100).set_index(["day", "site"]).to_parquet("t.parquet")
    assert trained(run, "t.parquet") == ("y", ("x", "day", "site"))
