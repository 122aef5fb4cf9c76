import subprocess
import sys
from pathlib import Path

import numba
import polars as pl
import pytest

from mistwood.cli.compiling import NOTICE, compilation_notice
from mistwood.files.tables import read


@pytest.fixture
def model(run, wells):
    assert run("train", "wells.csv", "--target", "verdict", "-o", "model").status == 0
    return "model"


def test_pieces_give_the_same_answers_and_one_notice(run, wells, model, monkeypatch):
    wells.with_columns(pl.col("soil").replace("sand", "peat")).write_csv("new.csv")
    whole = run("predict", model, "new.csv", "--id", "sample")
    monkeypatch.setattr(read, "PIECE_BYTES", 200)
    pieces = run("predict", model, "new.csv", "--id", "sample")
    assert (pieces.status, pieces.out) == (0, whole.out)
    assert pieces.err.count("not seen in training") == 1


def test_a_late_bad_cell_names_its_line_and_spares_the_output(run, wells, model, monkeypatch):
    Path("new.csv").write_text(wells.write_csv() + "0060,1.0,2.5x,clay,safe\n")
    Path("out.csv").write_text("old")
    monkeypatch.setattr(read, "PIECE_BYTES", 200)
    assert "line 62, column 'depth'" in run("predict", model, "new.csv", "-o", "out.csv").err
    assert Path("out.csv").read_text() == "old"


def test_predict_imports_neither_scikit_learn_nor_pandas(model):
    command = [sys.executable, "-X", "importtime", "-m", "mistwood.cli", "predict", model]
    done = subprocess.run([*command, "wells.csv"], capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert not imported & {"sklearn", "pandas"}


def test_compiling_is_announced_once(capsys):
    double = numba.njit(lambda value: 2 * value)
    for expected in (f"{NOTICE}\n", ""):
        with compilation_notice():
            assert double(1) == double(1.0)
        assert capsys.readouterr().err == expected
