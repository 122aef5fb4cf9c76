import os
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.io.arff import loadarff

from mistwood import InputError, read_table

DATA = Path(os.environ.get("MISTWOOD_DATA", ""))
pytestmark = pytest.mark.skipif("MISTWOOD_DATA" not in os.environ, reason="needs MISTWOOD_DATA")


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("uci/breast-w.arff", (699, 10)),
        ("uci/zoo.arff", (101, 18)),
        ("large/adult.arff.gz", (48842, 15)),
        ("formats/weka/ReutersCorn-test.arff", (604, 2)),
        ("formats/weka/instance-weights.arff", (21, 7)),
        ("imprecise/errors/kepler-koi-cumulative.csv.gz", (9564, 50)),
    ],
)
def test_known_sizes(name, shape):
    assert read_table(DATA / name).shape == shape


@pytest.mark.parametrize("name", ["iris", "diabetes", "hypothyroid"])
def test_values_agree_with_scipy(name):
    path = DATA / "uci" / f"{name}.arff"
    theirs, _ = loadarff(path)
    for ours, field in zip(read_table(path), theirs.dtype.names, strict=True):
        if ours.dtype == pl.Enum:
            ours = ours.cast(pl.String).fill_null("?").cast(pl.Binary)
        np.testing.assert_array_equal(ours.to_numpy(), theirs[field])


def test_a_quoted_question_mark_is_a_level():
    frame = read_table(DATA / "uci/anneal.arff")
    assert sum(frame.null_count().row(0)) == 0
    assert "?" in frame["family"].to_list()


def test_only_relational_samples_are_refused():
    for path in DATA.glob("formats/*/*.arff"):
        if b" relational" in path.read_bytes().lower():
            with pytest.raises(InputError, match="relational attributes"):
                read_table(path)
        else:
            assert read_table(path).height
