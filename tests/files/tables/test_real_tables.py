import os
import re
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


def listed_tables():
    """Each file with the row count that the folder's SOURCES.md gives it, if it gives one."""
    sources = (DATA / "SOURCES.md").read_text()
    for path in sorted(set(DATA.glob("*/**/*.*")) - set(DATA.glob("**/*.md"))):
        short = path.relative_to(DATA / path.relative_to(DATA).parts[0]).as_posix()
        name = re.escape(short if "formats" in path.parts else path.name)
        found = re.search(rf"^\| {name} \|(?: (\d+) \||.* (\d+) rows\)? \|$)", sources, re.M)
        yield path, found and int(found[1] or found[2])


@pytest.mark.filterwarnings("ignore::mistwood.errors.InputNotice")
def test_every_file_is_read_or_refused_with_its_line():
    for path, rows in listed_tables():
        if path.name == "Inexpert-57.dat":
            with pytest.raises(InputError, match=r"line \d+: a second attribute"):
                read_table(path)
        elif re.search(rb"(?im)^\s*@attribute.*\Wrelational", path.read_bytes()):
            with pytest.raises(InputError, match=r"line \d+.*relational attributes"):
                read_table(path)
        else:
            height = read_table(path).height
            assert height == (rows or height) > 0, path


@pytest.mark.filterwarnings("ignore::mistwood.errors.InputNotice")
@pytest.mark.parametrize(
    ("name", "sheet", "shape", "corner"),
    [
        ("deaths.xlsx", "arts", (10, 6), ("Name", "David Bowie")),
        ("deaths.xlsx", "other", (10, 6), ("Name", "Vera Rubin")),
        ("steak-risk-survey.csv", None, (550, 15), ("RespondentID", 3237565956)),
        ("staph_ast_sesititre.csv", None, (27, 88), ("x0", 1)),
        ("arsenic-survey.csv", None, (3534, 34), ("SAMPLE_ID", "S98_00701")),
    ],
)
def test_exports_give_the_table_that_a_person_sees(name, sheet, shape, corner):
    frame = read_table(DATA / "real/exports" / name, sheet=sheet)
    assert (frame.shape, (frame.columns[0], frame[0, 0])) == (shape, corner)


def test_keel_types():
    frame = read_table(DATA / "formats/keel/cleveland.dat")
    assert frame.dtypes == [pl.Float64] * 13 + [pl.Enum(list("01234"))]
    assert sum(frame.null_count().row(0)) == 6
