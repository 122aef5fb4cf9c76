"""Files that earlier releases wrote. Never rewrite them: a new format adds a folder of its own."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import mistwood
from mistwood.files.models.archive import DOCUMENT, VERSION

HERE = Path(__file__).parent
STORED = sorted(HERE.parent.glob("stored/*/*.zip"))


@pytest.mark.parametrize("path", STORED, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_stored_model_opens_predicts_and_updates(path, tmp_path):
    own_rows = path.with_suffix(".rows.csv")
    rows = mistwood.read_table(own_rows if own_rows.exists() else path.with_name("rows.csv"))
    model = mistwood.load(path)
    X, y, expected = rows[:, :-1], rows[:, -1], pl.read_csv(path.with_suffix(".csv"))
    assert model.classes_.tolist() == expected.columns
    np.testing.assert_allclose(model.predict_proba(X), expected.to_numpy(), atol=1e-4)
    if path.stem not in ("fuzzy-id3", "dask-forest"):
        mistwood.save(model.partial_fit(X[60:], y[60:]), tmp_path / "m")
        updated = mistwood.load(tmp_path / "m")
        assert len(updated.model_.state.rows) == (getattr(model, "window", None) or 70)
        assert updated.score(X, y) > 0.5


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    with zipfile.ZipFile(tmp_path / "m", "w") as archive:
        archive.writestr(DOCUMENT, json.dumps({"version": VERSION + 1}))
    with pytest.raises(mistwood.InputError, match="newer mistwood"):
        mistwood.load(tmp_path / "m")


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory needs Linux")
def test_a_damaged_file_is_refused_or_works(tmp_path):
    resaved = [tmp_path / str(at) for at in range(len(STORED))]
    for old, new in zip(STORED, resaved, strict=True):
        mistwood.save(mistwood.load(old), new)
    child = subprocess.run(
        [sys.executable, HERE / "damage_models.py", "400", "0", *STORED, *resaved],
        env=os.environ | {"PYTHONPATH": str(HERE.parents[1])},
        capture_output=True,
        text=True,
    )
    last_line = child.stdout.rstrip().rpartition("\n")[2]
    assert (child.returncode, child.stderr) == (0, ""), last_line
    outcomes = json.loads(last_line)
    assert min(outcomes["used"], outcomes["refused"]) > 25
