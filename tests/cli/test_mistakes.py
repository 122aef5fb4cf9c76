import os
from pathlib import Path

import polars as pl
import pytest


def only_error(outcome):
    """The one error line of a run that failed as it should."""
    lines = [line for line in outcome.err.splitlines() if not line.startswith("notice: ")]
    assert (outcome.status, outcome.out, len(lines)) == (1, "", 1)
    return lines[0].removeprefix("error: ")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--target verdikt", "wells.csv: no column is named 'verdikt' (the target); did you mean"),
        ("--target depth", "the target 'depth' looks continuous"),
        ("--ignore verdict", "'verdict' is the target"),
        ("--ignore nothing", "nothing"),
        ("--ignore soil --numeric soil", "both --ignore and --numeric"),
        ("--numeric soil", "wells.csv, line 2, column 'soil'"),
        ("--columns wells.csv", "wells.csv: it is not valid TOML"),
        ("--columns absent.toml", "absent.toml: No such file"),
        ("--separator |", "one column only"),
        ("--model oak", "there are 'fuzzy-forest'"),
        ("--set n_estimator=5", "did you mean 'n_estimators'?"),
        ("--set n_estimators", "NAME=VALUE"),
        ("--set n_estimators=many", "n_estimators"),
        ("--class-weight sure=2", "no class is named 'sure'"),
        ("--class-weight safe=-1", "0 or more"),
    ],
)
def test_a_bad_option_gives_one_line_and_keeps_the_old_model(run, wells, options, message):
    Path("m").write_text("old")
    assert message in only_error(run("train", "wells.csv", "-o", "m", *options.split()))
    assert Path("m").read_text() == "old"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("inspect absent.csv", "absent.csv: No such file"),
        ("train wells.csv -o ./wells.csv", "is an input of this command"),
        ("train wells.csv -o absent/m", "there is no folder absent"),
        ("predict m wells.csv -o m", "is an input of this command"),
        ("predict wells.csv wells.csv", "wells.csv"),
        ("predict m narrow.csv", "narrow.csv: no column is named 'lead'"),
        ("predict m wells.csv --id nothing", "no column is named 'nothing' (--id)"),
        ("predict m wells.csv --threshold 2", "between 0 and 1"),
        ("evaluate m wells.csv --folds 3", "a saved model is scored as it is"),
        ("evaluate wells.csv --folds 99", "99 folds"),
    ],
)
def test_a_bad_command_gives_one_line(run, wells, command, message):
    run("train", "wells.csv", "-o", "m", "--set", "n_estimators=2")
    wells.drop("lead").write_csv("narrow.csv")
    assert message in only_error(run(*command.split()))


@pytest.mark.parametrize("command", ["evaluate", "train -o m"])
def test_a_bad_cell_is_named_by_its_line_in_the_file(run, wells, command):
    lead, verdict = wells["lead"].scatter(9, "7.2x"), wells["verdict"].scatter(0, None)
    Path("wells.csv").write_text("Wells\n\n" + wells.with_columns(lead, verdict).write_csv())
    message = only_error(run(*command.split(), "wells.csv"))
    assert message.startswith("wells.csv, line 13, column 'lead': '7.2x'")


def test_whole_numbers_with_few_rows_each_are_no_classes(run, wells):
    wells.with_columns(verdict=pl.int_range(60) // 2).write_csv("wells.csv")
    assert "30 different numbers in 60 rows" in only_error(run("evaluate", "wells.csv"))


@pytest.mark.skipif("MISTWOOD_DATA" not in os.environ, reason="needs MISTWOOD_DATA")
def test_a_table_with_its_class_first_needs_a_target(run, tmp_path):
    command = "train", Path(os.environ["MISTWOOD_DATA"], "uci/wine.arff"), "-o", tmp_path / "m"
    assert "looks continuous" in only_error(run(*command))
    assert run(*command, "--target", "class").status == 0


@pytest.mark.parametrize(
    "command", ["predict m wells.csv", "degrade wells.csv --missing=1", "report m"]
)
def test_a_result_never_replaces_a_model(run, wells, command):
    run("train", "wells.csv", "-o", "m", "--set", "n_estimators=3")
    Path("other").write_bytes(Path("m").read_bytes())
    assert "other is a saved model" in run(*command.split(), "-o", "other").err
    assert Path("other").read_bytes() == Path("m").read_bytes()


def test_csv_is_not_written_under_another_formats_name(run, wells):
    assert "name the file out.csv" in run("predict", "m", "wells.csv", "-o", "out.XLSX").err
    assert not Path("out.XLSX").exists()


def test_an_absent_companion_is_explained(run, wells):
    wells.with_columns(doubt=0.1).write_csv("joined.csv")
    options = "--target", "verdict", "--set", "n_estimators=3"
    run("train", "joined.csv", "-o", "m", "--declare", 'depth.error = "doubt"', *options)
    assert "takes 'depth' with separate columns" in run("predict", "m", "wells.csv").err


def test_a_footnote_is_left_out_but_a_row_without_inputs_is_predicted(run, wells):
    run("train", "wells.csv", "-o", "m", "--ignore", "sample", "--set", "n_estimators=3")
    Path("noted.csv").write_text(wells.write_csv() + "From lab book 3,,,,\n")
    noted = run("predict", "m", "noted.csv")
    assert "the notes below the table, from line 62, are left out" in noted.err
    assert noted.out == run("predict", "m", "wells.csv").out
    Path("bare.csv").write_text(wells.write_csv() + f"{wells['sample'][0]},,,,\n")
    assert "1 of the rows, the first on line 62, had no cell" in run("predict", "m", "bare.csv").err
