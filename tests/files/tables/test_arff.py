from datetime import datetime

import polars as pl
import pytest

from mistwood import InputError, read_table

HEADER = """% A comment
@RELATION 'a table'
@attribute 'the size' integer [1,10]
@attribute colour{ red, 'dark, blue' ,'?'} % another
@attribute note STRING
@attribute day date "yyyy-MM-dd'T'HH:mm"
@data
"""
NOON = datetime(2024, 1, 31, 12)


@pytest.fixture
def read(tmp_path):
    def read_text(text):
        path = tmp_path / "table.arff"
        path.write_text(text, encoding="utf-8")
        return read_table(path, details=True)

    return read_text


def test_dense_rows_keep_their_types_quotes_and_lines(read):
    table = read(
        HEADER + "1, 'dark, blue', 'it\\'s 5% {x}', 2024-01-31T12:00 % why\n\n% gap\n?,'?',007,?\n"
    )
    assert table.frame.schema == {
        "the size": pl.Int64,
        "colour": pl.Enum(["red", "dark, blue", "?"]),
        "note": pl.String,
        "day": pl.Datetime("us"),
    }
    assert table.frame.rows() == [(1, "dark, blue", "it's 5% {x}", NOON), (None, "?", "007", None)]
    assert table.lines.tolist() == [8, 11]
    assert table.weights is None


def test_sparse_rows_omit_zeros_and_weights_are_no_column(read):
    table = read(HEADER + "{0 2.5, 3 2024-01-31T12:00}, {3}\n{}\n{1 ?, 2 x}\n1,red,y,?,{0.5}\n")
    epoch = datetime(1970, 1, 1)
    assert table.frame.rows() == [
        (2.5, "red", None, NOON),
        (0, "red", None, epoch),
        (0, None, "x", epoch),
        (1, "red", "y", None),
    ]
    assert table.weights.tolist() == [3, 1, 1, 0.5]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1,red,x", ": the header has 4 attributes but this row has 3"),
        ("1,,x,?", ": the header has 4 attributes but this row has 3"),
        ("1x,red,x,?", ", column 'the size': '1x' is not a number"),
        ("1,green,x,?", ", column 'colour': 'green' is not among the levels"),
        ("1,red,x,2024-13-01T00:00", ", column 'day': '2024-13-01T00:00' is not a date"),
        ("1,red,'x,?", ": a quote is not closed"),
        ("1,red,x,?,{-1}", ": a row's weight must be"),
        ("{4 1}", ": the indices of a sparse row"),
        ("{0 1, 0 2}", ": the indices of a sparse row"),
        ("{0 1, 1}", ": a sparse row must be written"),
    ],
)
def test_a_bad_row_is_named_by_file_and_line(read, row, message):
    with pytest.raises(InputError, match=f"table.arff, line 9{message}"):
        read(f"{HEADER}1,red,x,?\n{row}\n")


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ("@attribute bag relational\n@end bag\n@data", "line 2, column 'bag': relational"),
        ("@attribute a real\n@attribute a real\n@data", "line 3: a second attribute is named 'a'"),
        ("@attribute a complex\n@data", "line 2, column 'a': the type 'complex'"),
        ("@attribute a {x, y\n@data", "line 2, column 'a': the list of levels"),
        ("@attribute a date GGG\n@data", "line 2: 'GGG' in the date format"),
        ("@attribute a real", "no @data line"),
        ("@attribute a real\n@data\n", "no rows"),
    ],
)
def test_a_bad_header_is_named(read, header, message):
    with pytest.raises(InputError, match=message):
        read(f"@relation r\n{header}")
