import random

import polars as pl
import pytest

from mistwood import InputError, read_table
from mistwood.errors import InputNotice

HEADER = """@relation r
@attribute x interval [0, 10]
@attribute n integer[1,9]
@attribute y subset {a, b c, unlabeled}
@inputs x, n
@outputs y
@data
"""
ROWS = "[1,2], 3, {a,b c}\n\n?, <null>, {a}\n[1,2,4],5,unlabeled\n7,1,{0.5/a,0.5/b c}\n"


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "t.dat").write_text(text)
        return read_table(tmp_path / "t.dat", details=True)

    return read


def test_low_quality_notation(read):
    table = read(HEADER + ROWS)
    assert table.frame.to_dict(as_series=False) == {
        "x": ["[1,2]", None, "[1,2,4]", "7"],
        "n": [3, None, 5, 1],
        "y": ["{a,b c}", "a", None, "{0.5/a,0.5/b c}"],
    }
    assert (table.target, table.lines.tolist()) == ("y", [8, 10, 11, 12])


def test_crisp_columns_are_typed_and_the_output_is_implied(read):
    table = read(HEADER.replace("@outputs y\n", "") + "1.5,2,b c\n")
    assert table.frame.dtypes == [pl.Float64, pl.Int64, pl.Enum(["a", "b c"])]
    assert table.target == "y"


def test_unlisted_inputs_are_read_and_mentioned(read):
    with pytest.warns(InputNotice, match="lists 1 of the 2 inputs"):
        assert read(HEADER.replace("x, n", "x") + ROWS).frame.width == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "1,2\n", "line 8: the header has 3"),
        (HEADER + "[1,2,3,a\n", "line 8: its brackets"),
        (HEADER + "[6.8],2,a\n", "line 8, column 'x'"),
        (HEADER + "1,2,{a,,z}\n", "line 8, column 'y'"),
        (HEADER.replace("@outputs y", "@outputs z"), "line 6: 'z' is not among"),
    ],
)
def test_faults_are_refused_with_their_line(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


ARFF = """@relation r
@attribute x real
@attribute d date yyyy-MM-dd
@attribute y {a,'b c'}
@data
1,2020-01-02,'b c',{2}
{0 1.5, 2 a}
"""


@pytest.mark.filterwarnings("ignore::mistwood.errors.InputNotice")
@pytest.mark.parametrize("clean", [HEADER + ROWS, ARFF], ids=["keel", "arff"])
def test_a_damaged_file_gives_rows_or_a_named_error(read, clean):
    chance = random.Random(0)
    for _ in range(300):
        text = list(clean)
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(text))
            text[at : at + chance.randint(0, 4)] = chance.choice([*"[]{},?'\"%/\\@ \n9é", ""])
        try:
            table = read("".join(text))
        except InputError as error:
            outcome = "t.dat" in str(error)
        else:
            outcome = table.frame.height == len(table.lines) > 0
        assert outcome, "".join(text)
