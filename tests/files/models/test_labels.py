import json

import polars as pl
import pytest
from example_tables import lab_table

import mistwood
from mistwood.cli import main


def test_a_model_keeps_the_missing_markers_of_its_target(tmp_path, monkeypatch, capsys):
    def run(*arguments):
        with pytest.raises(SystemExit, match="0"):
            main([*arguments, "--json"])
        return json.loads(capsys.readouterr().out)

    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate(("a.csv", "b.csv")):
        lab_table(30, seed)[0].with_columns(y=pl.Series([0, 1, -999] * 10)).write_csv(name)
    run("train", "a.csv", "-o", "m", "--incremental", "--declare", "y.missing = [-999]")
    facts = run("update", "m", "b.csv", "--full")
    assert (facts["learnt"], facts["new_classes"]) == (20, [])
    assert "-999" not in json.dumps(run("evaluate", "m", "b.csv"))
    assert mistwood.load("m").classes_.tolist() == [0, 1]
