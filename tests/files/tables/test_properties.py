import io

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mistwood import InputError, read_table
from mistwood.files.tables.delimited.writer import write_csv

quick = settings(derandomize=True, max_examples=120, deadline=None, database=None)
pytestmark = pytest.mark.filterwarnings("ignore::mistwood.errors.InputNotice")

words = st.text("ab=+-@'\",;\n\t µ温", min_size=1, max_size=6).filter(lambda w: w == w.strip())
floats = st.floats(allow_nan=False, allow_infinity=False)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("properties") / "table"


def written(frame):
    file = io.BytesIO()
    write_csv(frame, file)
    return file.getvalue()


def test_formulas_are_guarded_but_signs_and_notations_are_not():
    cells = ["=1+1", "@a", "-1+1", "+cmd", "'=x", "+", "-", "-5", "-5--2", "-1 ± 2", "<0.05"]
    guarded = ["'=1+1", "'@a", "'-1+1", "'+cmd", "''=x", *cells[5:]]
    assert written(pl.DataFrame({"=name": cells})).decode().splitlines() == ["'=name", *guarded]


@quick
@given(words, st.lists(st.tuples(words, floats, st.integers(-(2**63), 2**63 - 1)), min_size=1))
def test_what_we_write_reads_back_the_same(path, name, rows):
    frame = pl.DataFrame(rows, schema=[name, "x", "n"], orient="row")
    path.write_bytes(written(frame))
    back = read_table(path)
    assert (back.columns, back.rows()) == (frame.columns, rows)


@quick
@given(st.lists(st.floats(-1e9, 1e9), min_size=1), st.sampled_from([".,", ",.", ", ", ".'"]))
def test_numbers_survive_any_pair_of_marks(path, numbers, marks):
    cells = [f"{number:,.2f}".translate(str.maketrans(".,", marks)) for number in numbers]
    path.write_text("x;y\n" + "".join(f"{cell};a\n" for cell in cells))
    assert read_table(path)["x"].to_list() == [float(f"{number:.2f}") for number in numbers]


ARFF = "@relation r\n@attribute a real\n@attribute b {x,1}\n@data\n"
PIECES = [*"{}?,;'\"%\\ \n\t01x.", "1,x\n", "@attribute c ", "date ", "@data\n", "a,b\n"]


@settings(quick, max_examples=400)
@given(st.sampled_from(["", "a,b\n", "@relation r\n", ARFF]), st.lists(st.sampled_from(PIECES)))
def test_any_text_gives_rows_with_lines_or_a_named_error(path, opening, pieces):
    path.write_text(opening + "".join(pieces))
    try:
        table = read_table(path, details=True)
    except InputError as error:
        outcome = str(error).startswith(str(path))
    else:
        outcome = table.frame.height == len(table.lines) > 0
    assert outcome
