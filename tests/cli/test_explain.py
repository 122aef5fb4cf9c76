import json

import polars as pl
import pytest


@pytest.fixture(autouse=True)
def trained(run, wells):
    assert run("train", "wells.csv", "-o", "m", "--set", "n_estimators=8").status == 0


def test_a_row_adds_up_to_its_prediction(run):
    facts = json.loads(run("explain", "m", "wells.csv", "--row", 3, "--json").out)
    answer = pl.read_csv(run("predict", "m", "wells.csv").out.encode()).row(2, named=True)
    total = facts["base"] + sum(part["contribution"] for part in facts["contributions"])
    assert facts["prediction"] == answer["prediction"]
    assert total == pytest.approx(answer[f"p_{facts['prediction']}"], abs=1e-3)


def test_a_blank_is_worth_measuring(run, wells):
    wells.with_columns(lead=None).write_csv("blank.csv")
    assert "measuring again: lead" in run("explain", "m", "blank.csv", "--row", 1).out


def test_without_a_row_it_gives_rules_and_columns(run):
    assert "otherwise" in run("explain", "m", "wells.csv").out
    facts = json.loads(run("explain", "m", "wells.csv", "--json").out)
    assert facts["columns"][0]["column"] == "lead"


def test_mistakes_name_their_place(run, wells):
    assert "the last is 60" in run("explain", "m", "wells.csv", "--row", 61).err
    wells.with_columns(wells["lead"].clone().scatter(4, "[3, 1]")).write_csv("bad.csv")
    assert "line 6" in run("explain", "m", "bad.csv", "--row", 5).err
