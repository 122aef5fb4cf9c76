import json
from pathlib import Path

import pytest

import mistwood

PEERS = ("--model", "tree", "--model", "majority")


def test_degrade_writes_what_python_returns(run, wells):
    flags = "--missing", 0.2, "--intervals", 0.3, "--fuzzy-sets", 0.2, "--wrong-labels", 0.1
    assert run("degrade", "wells.csv", "-o", "worse.csv", *flags).status == 0
    table = mistwood.read_table("wells.csv")
    damage = {"missing": 0.2, "intervals": 0.3, "fuzzy_sets": 0.2, "wrong_labels": 0.1}
    X, y = mistwood.degrade(table.drop("verdict"), table["verdict"], **damage)
    written = mistwood.read_table("worse.csv")
    assert written.drop("verdict").equals(X)
    assert written["verdict"].to_list() == y.tolist()


def test_degrade_takes_a_severity(run, wells):
    mild, wild = (
        run("degrade", "wells.csv", "--outliers", 0.2, "--outlier-severity", k) for k in (2, 9)
    )
    assert (mild.status, wild.status) == (0, 0)
    assert mild.out != wild.out


def test_degrade_never_overwrites_its_input(run, wells):
    before = Path("wells.csv").read_bytes()
    assert run("degrade", "wells.csv", "-o", "./wells.csv", "--missing", 0.5).status == 1
    assert Path("wells.csv").read_bytes() == before


def test_compare_agrees_with_python_and_plots(run, wells):
    flags = "--damage", "error-bars=0.5", "--plot", "plot.svg", "--json"
    facts = json.loads(run("compare", "wells.csv", *PEERS, *flags).out)
    table = mistwood.read_table("wells.csv")
    X, y = table.drop("verdict"), table["verdict"]
    result = mistwood.compare(["tree", "majority"], X, y, damage={"error_bars": 0.5})
    assert facts["verdicts"] == result.verdicts()
    assert "<svg" in Path("plot.svg").read_text()


def test_a_declaration_applies_to_the_tables_that_have_its_column(run, wells):
    wells.drop("soil").write_csv("bare.csv")
    assert "on 2 tables" in run("compare", "wells.csv", "bare.csv", *PEERS, "--ignore", "soil").out


@pytest.mark.parametrize("flags", [("--damage", "missing"), ("--plot", "plot.doc")])
def test_compare_refuses_mistyped_options(run, wells, flags):
    assert run("compare", "wells.csv", *flags).status == 2


def test_evaluate_by_time(run, wells):
    facts = json.loads(run("evaluate", "wells.csv", "--time", "sample", "--json").out)
    assert (facts["n_rows"], facts["method"]) == (50, "5-fold time-ordered cross-validation")
