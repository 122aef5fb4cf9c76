import io
import os
import sys
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
import typer.core

import mistwood
from mistwood.cli.output import write_table
from mistwood.errors import notify
from mistwood.parsing.frames.matching import match_columns
from mistwood.parsing.read import learn_cells

CODES = "\x1b[2J\x07\x9b\u202e"
SHOWN = r"\x1b[2J\x07\x9b\u202e"


def assert_shown_as_text(text):
    assert SHOWN in text
    assert all(line.isprintable() for line in text.split("\n"))


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = pl.DataFrame(
        {f"soil{CODES}": [f"clay{CODES}", "sand"] * 20, "y": [f"wet{CODES}", "dry"] * 20}
    )
    frame.write_parquet("t.parquet")
    return frame


def test_commands_show_control_characters_as_text(run, table):
    run("train", "t.parquet", "-o", "m.zip")
    for arguments in (
        ["inspect", "t.parquet"],
        ["evaluate", "m.zip", "t.parquet"],
        ["explain", "m.zip", "t.parquet"],
        ["explain", "m.zip", "t.parquet", "--row", 1],
        ["inspect", f"absent{CODES}.csv"],
    ):
        outcome = run(*arguments)
        assert_shown_as_text(outcome.out + outcome.err)
    assert f"wet{CODES}" in run("predict", "m.zip", "t.parquet").out


def test_results_in_python_show_them_as_text(table):
    X, y = table.drop("y"), table["y"]
    tree = mistwood.RLID3Classifier().fit(X, y)
    for result in (
        mistwood.inspect(X),
        mistwood.rules(tree),
        mistwood.evaluate(tree, X, y, fitted=True),
        mistwood.compare({CODES: "majority", "other": "tree"}, X, y, folds=2),
        mistwood.InputError(CODES),
    ):
        assert_shown_as_text(str(result))
        assert_shown_as_text(repr(result))
    assert CODES in mistwood.rules(tree).table["condition"][0]
    with pytest.warns(mistwood.InputNotice) as caught:
        notify(CODES)
    assert str(caught[0].message) == SHOWN


def test_a_line_end_in_a_name_does_not_break_a_table():
    lines = str(mistwood.inspect(pl.DataFrame({"a\nb": [0.5, 1.5]}))).splitlines()
    assert lines[3].startswith(r"a\nb")
    assert lines[3].index("numeric") == lines[2].index("read as")


def test_csv_is_exact_except_on_a_terminal(table, monkeypatch, tmp_path):
    class Terminal(io.BytesIO):
        def isatty(self):
            return True

    write_table(table, tmp_path / "out.csv")
    assert pl.read_csv("out.csv").equals(table)
    monkeypatch.setattr(sys, "stdout", SimpleNamespace(buffer=(terminal := Terminal())))
    write_table(table, None)
    assert_shown_as_text(terminal.getvalue().decode())


def test_a_pattern_is_left_as_typed_on_windows(table, monkeypatch, capsys):
    pl.DataFrame({"z": [1]}).write_parquet("other.parquet")  # so that an error names the pattern
    monkeypatch.setattr(typer.core, "os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    monkeypatch.setattr(sys, "argv", ["mistwood", "inspect", "*.parquet"])
    with pytest.raises(SystemExit):
        mistwood.cli.main()
    assert "*.parquet" in capsys.readouterr().err


def test_a_group_column_is_passed_on_if_the_file_has_it():
    frame = pl.DataFrame({"site": ["a", "b"] * 5, "x": np.linspace(0, 1, 10)})
    schema, _ = learn_cells(frame, {"site": "group"})
    assert match_columns(frame.rename({"site": "Site"}), schema).equals(frame)
    assert match_columns(frame.drop("site"), schema)["site"].null_count() == 10
