import warnings

import polars as pl
import pytest

from mistwood import InputError, read_table
from mistwood.files.tables import read as reading

NAMES = ["Ann", "Bo Li", "Cy", "Di", "Ed", "Flo", "Gus", "Hal"]
ROWS = [(name, 9.5 - at, 20 + at, "pq"[at % 2]) for at, name in enumerate(NAMES)]
HEADER, COLUMNS = "name,x,n,y\n", ["name", "x", "n", "y"]
BODY = "".join(",".join(map(str, row)) + "\n" for row in ROWS)
MADE_UP = ["x0", "x1", "x2", "x3"]


@pytest.fixture(params=["whole", "in pieces"])
def read(request, tmp_path, monkeypatch):
    """The frame and the notices."""
    monkeypatch.setattr(reading, "PIECE_BYTES", 16)

    def read_text(text, **options):
        path = tmp_path / "t.csv"
        path.write_text(text, encoding="utf-8")
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            if request.param == "whole":
                frame = read_table(path, **options)
            else:
                frame = pl.concat(piece.frame for piece in reading.read_pieces(path, **options))
        return frame, " ".join(str(each.message) for each in caught)

    return read_text


@pytest.mark.parametrize("header", [4, "4"])
def test_a_stated_header_counts_every_line(read, header):
    frame, notices = read(f"a;b;c;d\n\n1,2,3,4\n{HEADER}{BODY}", header=header)
    assert (frame.columns, frame.rows(), notices) == (COLUMNS, ROWS, "")


@pytest.mark.parametrize("header", ["none", 0, False, "0"])
def test_no_header_is_stated(read, header):
    frame, notices = read(BODY, header=header)
    assert (frame.columns, frame.rows(), notices) == (MADE_UP, ROWS, "")


def test_no_header_is_found(read):
    frame, notices = read("A survey\n" + BODY.replace("\n", ",\n"))
    assert (frame.columns, frame.rows()) == (MADE_UP, ROWS)
    assert "line 2 is data, so there is no header" in notices


def test_a_sparse_first_row_is_kept_without_a_header(read):
    assert read(",1.5,,\n" + BODY, header="none")[0].rows() == [(None, 1.5, None, None), *ROWS]


def test_both_pieces_of_advice_about_a_doubtful_header_work(read):
    text = "2021,2020,2019\n5,6,7\n8,9,1\n"
    with pytest.raises(InputError, match=r"line 1: .*--header none.*--header 1"):
        read(text)
    assert read(text, header="none")[0].rows() == [(2021, 2020, 2019), (5, 6, 7), (8, 9, 1)]
    assert read(text, header=1)[0].columns == ["2021", "2020", "2019"]


@pytest.mark.parametrize("names", ["name,2019,2020,y", "name,0.5,0.1,y", "name,0-9,10-19,y"])
def test_numbers_may_be_names(read, names):
    frame, notices = read(f"{names}\n{BODY}")
    assert (frame.columns, frame.rows(), notices) == (names.split(","), ROWS, "")


@pytest.mark.parametrize(
    ("text", "header", "message"),
    [
        (HEADER + BODY, -1, "a line's number"),
        (HEADER + BODY, True, "a line's number"),
        (HEADER + BODY, "first", "a line's number"),
        (HEADER + BODY, 50, "line 50: there is no header here"),
        ("\n" + HEADER + BODY, 1, "line 1: there is no header here"),
        ("a,a,b\nc,d,e\n", None, "2 columns are named 'a'.*--header none"),
        ("a,b,c\n" + BODY, None, "this row has 4.*--header LINE"),
        ("@relation r\n@attribute a real\n@data\n1\n", 1, "ARFF.*leave out --header"),
    ],
)
def test_mistakes(read, text, header, message):
    with pytest.raises(InputError, match=message):
        read(text, header=header)


@pytest.mark.parametrize(
    "second",
    [
        ",mg/L,10^3/µL,",
        "string,float,int,category",
        "<chr>,<dbl>,<int>,<fct>",
        ",numeric,numeric,",
        "15s,8n,5n,1s",
        ",Response,Response,Response",
        "Given name,Lead in blood,Age at entry,Outcome",
        "text,real,int,text\n,mg/L,years,",
    ],
)
def test_a_second_header_is_left_out(read, second):
    frame, notices = read(f"{HEADER}{second}\n{BODY}")
    assert (frame.columns, frame.rows()) == (COLUMNS, ROWS)
    assert "line 2 holds units or a second header" in notices


@pytest.mark.parametrize(
    "first",
    [
        "Zed,unknown,unknown,r",
        "Zed,n/a,ND,r",
        "unknown,unknown,unknown,unknown",
        "Zed,(missing),n/d,r",
        "Zed,#DIV/0!,#N/A,r",
        "Zed,clotted,spilt,p",
        "Zed,clotted,clotted,r",
        "Zed,about 5,under 3,r",
        "Zed,5s,m,r",
        "Zed,,,",
    ],
)
def test_an_odd_first_row_is_data(read, first):
    frame, notices = read(f"{HEADER}{first}\n{BODY}")
    assert (frame.columns, frame["name"][0], notices) == (COLUMNS, first.split(",")[0], "")


@pytest.mark.parametrize(
    "above", ["Site:,North,bank,\n", "Wells,of,the,north,and,south\n", "Report\nBy,us,\n\n"]
)
def test_wide_notes_above_are_left_out(read, above):
    frame, notices = read(above + HEADER + BODY)
    assert (frame.columns, frame.rows()) == (COLUMNS, ROWS)
    assert "the text above it is left out" in notices


@pytest.mark.parametrize(
    "below",
    [
        "Source: WHO\n",
        "Source: WHO, 2020\n",
        "* provisional,,,\n,,,\n",
        "\nConfidential,,,\n",
        "Exported from the registry on 2024-01-31,,,\nPage 1,,,\n",
        '"Notes: one\nand two",,,\n',
        "Some,,,\n,also write down here,,\n",
    ],
)
def test_notes_below_are_left_out(read, below):
    frame, notices = read(HEADER + BODY + below)
    assert frame.rows() == ROWS
    assert "the notes below the table, from line 1" in notices


def test_notes_below_totals_in_a_long_file(read, monkeypatch):
    monkeypatch.setattr(reading, "PIECE_BYTES", 2**16)
    frame, notices = read(f"{HEADER}{BODY * 5000}Total,240000,,\n\nSource: us\n")
    assert frame.rows() == ROWS * 5000
    assert "from line 40004" in notices


@pytest.mark.parametrize("after", ["", "Source: WHO,,,\n"])
@pytest.mark.parametrize(
    "last",
    [
        "Zed,,,",
        "Mary Jo Van Dyke,,,",
        ",,,p",
        ",,,r",
        "\n,3.5,,",
        ",unknown,,",
        "Zed,did not come,,",
    ],
)
def test_a_sparse_last_row_is_data(read, last, after):
    assert read(f"{HEADER}{BODY}{last}\n{after}")[0].height == len(ROWS) + 1


def test_a_row_that_is_cut_short_is_no_note(read):
    with pytest.raises(InputError, match="line 10: the header has 4 columns but this row has 2"):
        read(f"{HEADER}{BODY}Bo Li,4\n")
