"""polars takes a generator of series a thousand at a time, and stacks the thousands as rows."""

import ast
import gzip
import io
import time
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import mistwood
from mistwood.files.tables import read
from mistwood.parsing.frames.matching import match_columns
from mistwood.parsing.read import learn_cells

ROWS = 12
widths = pytest.mark.parametrize("width", [999, 1001, 3000])


def wide_table(width):
    numbers = np.random.default_rng(width).integers(1, 99, (ROWS, width - 1))
    frame = pl.DataFrame(numbers, [f"c{at}" for at in range(width - 1)])
    return frame.with_columns(y=pl.Series([0, 1] * (ROWS // 2)))


def write(frame, path):
    text = frame.write_csv(separator="\t" if path.suffix == ".tsv" else ",")
    if path.suffix in (".arff", ".dat"):
        header = ["@relation wide", *(f"@attribute {name} integer" for name in frame.columns)]
        header += ["@outputs y"] * (path.suffix == ".dat")
        text = "\n".join([*header, "@data", frame.write_csv(include_header=False)])
    if path.suffix == ".parquet":
        frame.write_parquet(path)
    elif path.suffix == ".xlsx":
        frame.write_excel(path)
    else:
        path.write_bytes(gzip.compress(text.encode()) if path.suffix == ".gz" else text.encode())
    return path


def assert_same(read, frame):
    assert read.columns == frame.columns
    np.testing.assert_array_equal(read.to_numpy(), frame.to_numpy())


@widths
@pytest.mark.parametrize("suffix", ["csv", "tsv", "csv.gz", "xlsx", "parquet", "arff", "dat"])
def test_every_reader_keeps_the_table(tmp_path, width, suffix):
    frame = wide_table(width)
    assert_same(mistwood.read_table(write(frame, tmp_path / f"t.{suffix}")), frame)


@widths
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_pieces_keep_the_table(tmp_path, monkeypatch, width, suffix):
    frame = wide_table(width)
    monkeypatch.setattr(read, "PIECE_BYTES", 30 * width)
    pieces = [each.frame for each in read.read_pieces(write(frame, tmp_path / f"t.{suffix}"))]
    assert len(pieces) > 1
    assert_same(pl.concat(pieces), frame)


@widths
def test_every_command_keeps_the_shape(run, tmp_path, width):
    frame, model = wide_table(width), tmp_path / "m.zip"
    data = write(frame, tmp_path / "t.parquet")
    more = write(frame.reverse().head(4), tmp_path / "more.parquet")

    def out(*arguments):
        outcome = run(*arguments)
        assert outcome.status == 0, outcome.err
        return outcome.out

    few = "--set", "n_estimators=2"
    assert len(out("inspect", data).splitlines()) >= width + 3
    learnt = out("train", data, "-o", model, "--incremental", *few)
    assert f"{ROWS} rows and {width - 1:,} columns" in learnt
    assert len(out("predict", model, data).splitlines()) == ROWS + 1
    assert "Learnt 4 rows" in out("update", model, more, "--learn-all")
    assert f"over {ROWS} rows" in out("explain", model, data)
    assert f", {ROWS} rows" in out("evaluate", data, "--folds", 2, *few)
    assert "majority got 50.0%" in out("compare", data, "--folds", 2, "--model", "majority")
    out("report", model, data, "--new-rows", "-o", tmp_path / "page.html")
    assert pl.read_csv(io.StringIO(out("degrade", data, "--missing", 0.1))).shape == frame.shape


def test_no_frame_is_made_from_a_generator():
    places = [
        f"{path.name}:{node.lineno}"
        for path in Path(mistwood.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Call)
        and getattr(node.func, "attr", "") in ("DataFrame", "LazyFrame")
        and any(isinstance(argument, ast.GeneratorExp) for argument in node.args)
    ]
    assert not places


def test_time_grows_in_step_with_the_columns():
    def seconds(width):
        frame = wide_table(width)
        schema = learn_cells(frame)[0]
        times = []
        for _ in range(3):
            began = time.process_time()
            match_columns(frame, schema)
            times.append(time.process_time() - began)
        return min(times)

    assert seconds(16_000) < 64 * seconds(1000)  # 16 times if linear, and 256 if quadratic
