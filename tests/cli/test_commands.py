import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import mistwood

pytestmark = pytest.mark.filterwarnings("ignore::mistwood.errors.InputNotice")
QUICK = ("--set", "n_estimators=8", "--ignore", "sample")


def forest(**parameters):
    defaults = {"n_estimators": 8, "random_state": 0, "columns": {"sample": "ignore"}}
    return mistwood.FuzzyForestClassifier(**defaults | parameters)


def as_json(facts):
    return json.loads(json.dumps(facts))


def test_help_imports_nothing_heavy():
    script = (
        "import sys, mistwood.cli\n"
        "for command in ([], ['update'], ['train']):\n"
        "    mistwood.cli.app([*command, '--help'], standalone_mode=False)\n"
        "sys.exit(sorted({'numba', 'numpy', 'polars', 'sklearn'} & set(sys.modules)) or 0)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert "--class-weight" in done.stdout


def test_inspect_agrees_with_python(run, wells):
    Path("columns.toml").write_text('soil = "numeric"\ndepth = { missing = [-999] }')
    outcome = run("inspect", "wells.csv", "--columns", "columns.toml", "--ignore", "soil", "--json")
    expected = mistwood.inspect(wells, columns={"soil": "ignore", "depth": {"missing": [-999]}})
    assert json.loads(outcome.out) == as_json(expected.to_dict())


def test_train_and_predict_agree_with_python(run, wells):
    trained = run("train", "wells.csv", "-o", "m", "--seed", 3, "--class-weight", "safe=2", *QUICK)
    assert trained.status == 0
    assert trained.err.startswith("notice: the target is 'verdict', the last column")
    answers = pl.read_csv(run("predict", "m", "wells.csv").out.encode())

    X = wells.drop("verdict")
    model = forest(random_state=3, class_weight={"safe": 2}).fit(X, wells["verdict"])
    assert answers.columns == ["prediction", "p_safe", "p_unsafe"]
    assert answers["prediction"].to_list() == model.predict(X).tolist()
    np.testing.assert_array_equal(answers.drop("prediction"), model.predict_proba(X))


def test_evaluate_agrees_with_python(run, wells):
    X, y = wells.drop("verdict"), wells["verdict"]
    folded = run("evaluate", "wells.csv", "--folds", 3, "--json", *QUICK)
    assert json.loads(folded.out) == as_json(mistwood.evaluate(forest(), X, y, folds=3).to_dict())

    run("train", "wells.csv", "-o", "m", *QUICK)
    wells.select(reversed(wells.columns)).write_csv("turned.csv")
    expected = mistwood.evaluate(forest().fit(X, y), X, y, fitted=True)
    assert run("evaluate", "m", "turned.csv").out == f"{expected}\n"


def test_predict_matches_names_and_copies_ids(run, wells, monkeypatch):
    run("train", "wells.csv", "-o", "m", *QUICK)
    expected = run("predict", "m", "wells.csv").out
    piped = wells.select("soil", "depth", "lead", extra=1).write_csv(separator=";")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(piped.encode())))
    assert run("predict", "m", "-", "--decimal", "point").out == expected

    assert run("predict", "m", "wells.csv", "--id", "sample", "-o", "out.csv").out == ""
    assert mistwood.read_table("out.csv")["sample"].equals(wells["sample"])


def test_a_threshold_moves_the_answers(run, wells):
    run("train", "wells.csv", "-o", "m", *QUICK)
    for rule, column in [("0.1", "p_unsafe"), ("safe=0.1", "p_safe")]:
        answers = pl.read_csv(run("predict", "m", "wells.csv", "--threshold", rule).out.encode())
        assert (answers["prediction"] == column[2:]).equals(answers[column] >= 0.1)
    for files in (["m", "wells.csv"], ["wells.csv", *QUICK]):
        scores = json.loads(run("evaluate", *files, "--threshold", "safe=0", "--json").out)
        assert scores["accuracy"] == pytest.approx((wells["verdict"] == "safe").mean())


def test_unlabelled_rows_are_counted_and_spellings_merged(run, wells):
    verdicts = wells["verdict"].clone().scatter([1, 2, 3], [None, "?", "SAFE"])
    wells.with_columns(verdicts).write_csv("wells.csv")
    outcome = run("train", "wells.csv", "-o", "m", "--json", *QUICK)
    facts = json.loads(outcome.out)
    assert (facts["rows"], facts["classes"]) == (58, ["safe", "unsafe"])
    assert "2 of 60 rows, the first on line 3" in outcome.err


@pytest.mark.parametrize(
    ("labels", "flags", "classes"),
    [
        (["0", "5", "NA"], [], [0, 5]),
        (["-1.0", "1.0", ""], [], [-1, 1]),
        (["NA", "None", "=1+1"], [], ["=1+1", "None"]),
        (["NA", "None", "=1+1"], ["--categorical", "verdict"], ["=1+1", "NA", "None"]),
        (["250.1", "250.10", "3.50"], [], ["250.1", "250.10", "3.50"]),
        (["0.50", "1.50", "2"], ["--categorical", "verdict"], ["0.50", "1.50", "2"]),
        (["0.5", "1.5", "?"], ["--categorical", "verdict"], ["0.5", "1.5"]),
    ],
)
def test_labels_keep_their_form(run, wells, labels, flags, classes):
    wells.with_columns(verdict=pl.Series(labels * 20)).write_csv("wells.csv")
    outcome = run("train", "wells.csv", "-o", "m", "--json", *QUICK, *flags)
    assert json.loads(outcome.out)["classes"] == classes


def test_arff_weights_reach_the_model(run, wells):
    header = "@relation r\n@attribute x real\n@attribute y {a,b}\n@data\n"
    Path("t.arff").write_text(header + "1,a,{9}\n1,b\n1,b\n" * 20)
    run("train", "t.arff", "-o", "m")
    assert run("predict", "m", "t.arff").out.splitlines()[1].startswith("a,")


def test_out_of_bag_accuracy_is_given_only_if_groups_can_be_held_out(run, wells):
    command = "train", "wells.csv", "-o", "m", "--json", *QUICK
    model = forest(oob_score=True).fit(wells.drop("verdict"), wells["verdict"])
    assert json.loads(run(*command).out)["oob_accuracy"] == model.oob_score_
    assert json.loads(run(*command, "--group", "soil").out)["oob_accuracy"] > 0.6
    wells.with_columns(soil=pl.lit("clay")).write_csv("wells.csv")
    assert json.loads(run(*command, "--group", "soil").out)["oob_accuracy"] is None
