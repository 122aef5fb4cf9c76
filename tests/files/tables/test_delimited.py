import gzip
import io
import math
import sys

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from mistwood import InputError, InputNotice, read_table
from mistwood.files.tables import source

CLEAN = "code,Pb µg/L,n,ratio,site\n007,<0.05,1200,0.5,Köln\n012,5.2 ± 0.3,7,,South\n"
EXPECTED = pl.DataFrame(
    {
        "code": ["007", "012"],
        "Pb µg/L": ["<0.05", "5.2 ± 0.3"],
        "n": [1200, 7],
        "ratio": [0.5, None],
        "site": ["Köln", "South"],
    }
)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read_content(content, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, **options)

    return read_content


SAVED_FORMS = {
    "plain": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "bars": CLEAN.replace(",", "|"),
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("1200", "1.200"),
    "thousands spaces": EUROPEAN.replace("1200", "1\u202f200"),
    "thousands commas": CLEAN.replace("1200", '"1,200"'),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,,,\n"),
    "padding": CLEAN.replace(",", " , "),
    "padded quotes": CLEAN.replace(",Köln", ', "Köln" '),
    "padding after quotes": CLEAN.replace("<0.05,", '"<0.05" ,'),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "empty first column": "," + CLEAN.strip().replace("\n", "\n,"),
    "gzip": gzip.compress(CLEAN.encode()),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("form", SAVED_FORMS)
def test_every_saved_form_gives_the_clean_frame(read, form):
    assert_frame_equal(read(SAVED_FORMS[form]), EXPECTED)


@pytest.mark.parametrize(
    ("content", "notice"),
    [
        (CLEAN.encode("cp1252"), "read as cp1252"),
        ("Wells, spring\n\n" + CLEAN, "header is on line 3"),
        ("Wells;;;;\n;;;;\n" + EUROPEAN, "header is on line 3"),
        (CLEAN + "Total,,1207,,\n", "line 4 holds totals"),
    ],
)
def test_what_is_guessed_or_left_out_is_announced(read, content, notice):
    with pytest.warns(InputNotice, match=notice):
        assert_frame_equal(read(content), EXPECTED)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("cell", ["±", "É", "≤0.05", "1–2", "温度", "x²", "%%%%", "°C", "＜5"])
def test_utf8_is_never_taken_for_windows_text(read, cell):
    assert read("a,b\n" + f"{cell},{cell}\n" * 30)["a"][0] == cell


def test_options_override_what_the_file_shows(read):
    assert read("город,n\nОмск,1\n".encode("cp1251"), encoding="cp1251").row(0) == ("Омск", 1)
    assert read("a  b\n1   x\n", separator="space").row(0) == (1, "x")
    assert read('a,b\n"1,234",x\n', decimal=",")["a"][0] == 1.234
    assert read('a,b\n"1,234",x\n', decimal=".")["a"][0] == 1234
    assert read("a;b\n1.234;x\n", decimal=",")["a"][0] == 1234


@pytest.mark.parametrize(
    ("written", "read_as"),
    [
        ("<0,05", "<0.05"),
        ("1,5-2,5", "1.5-2.5"),
        ("1.000,5 to 2.000", "1000.5 to 2000"),
        ("100 to 200", "100 to 200"),
        ("1..200", "1..200"),
        ("12,5%", "12.5%"),
        ("5,2 mg/L", "5.2 mg/L"),
        ("[1,5; 2,5]", "[1.5, 2.5]"),
        ("{0,7/red, 0,3/white}", "{0.7/red, 0.3/white}"),
        ("1.234.567,5", 1234567.5),
        ("[1,2]", "[1,2]"),
        ("{0,1}", "{0,1}"),
        ("2,4-D", "2,4-D"),
        ("31.01.2024", "31.01.2024"),
    ],
)
def test_decimal_commas_become_points_only_in_numbers(read, written, read_as):
    assert read(f'a;b\n"{written}";0,5\n').row(0) == (read_as, 0.5)


def test_each_column_follows_the_mark_that_it_shows(read):
    assert read("a;b;c\n1,5;2.5;1,234\n1,234;1.234;2.5\n").rows() == [
        (1.5, 2.5, 1234),
        (1.234, 1.234, 2.5),
    ]


@pytest.mark.parametrize(("decimal", "last"), [(".", 1234), (",", 1.234)])
def test_the_decimal_option_settles_a_column_that_shows_both_marks(read, decimal, last):
    assert read("a;b\n1,5;x\n2.5;y\n1,234;z\n", decimal=decimal)["a"].to_list() == [1.5, 2.5, last]


def test_declared_codes_stay_as_written_whatever_else_the_file_holds(read):
    content = "code;n;x\n250.10;1,234;0,5\n250.1;2,000;1,5\n"
    frame = read(content, columns={"code": "categorical", 1: {"decimal": "."}, "absent": "ignore"})
    assert frame.rows() == [("250.10", 1234, 0.5), ("250.1", 2000, 1.5)]


def test_few_spellings_of_one_number_stay_text(read):
    assert read("code,y\n" + "250.1,a\n250.10,b\n" * 60)["code"][:2].to_list() == [
        "250.1",
        "250.10",
    ]


def test_types_are_judged_by_every_row(read):
    frame = read("a,b,c\n" + "1.5,1,1\n" * 500 + "<0.1,007,2.5\n")
    assert frame.dtypes == [pl.String, pl.String, pl.Float64]
    assert frame.row(-1) == ("<0.1", "007", 2.5)


def test_odd_cells_and_names_are_kept(read):
    frame = read(',*,a<x,big\n0,NA,5" pipe,123456789012345678901\n1,None,inf,1\n')
    assert frame.columns == ["Unnamed: 0", "*", "a<x", "big"]
    assert frame.row(0) == (0, "NA", '5" pipe', "123456789012345678901")
    assert read("a,b\n1.5,x\ninf,y\n")["a"][1] == math.inf


def test_rows_know_their_lines(read):
    assert read('a,b\n1,"two\nlines"\n\n2,x\n', details=True).lines.tolist() == [2, 5]
    assert read("a,b\n1,x\n,\n2,y\n", details=True).lines.tolist() == [2, 4]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "table.csv: it is empty"),
        ("a,b\n", "no rows"),
        ("a,b,c\n1,2,3\n4,5\n", "table.csv, line 3: the header has 3 columns but this row has 2"),
        ('a,b,c\n1,"x,y",3\n4,5\n', "line 3: the header has 3 columns but this row has 2"),
        ("a,b\n1,2\n\n3,4,5\n", "line 4: the header has 2 columns but this row has 3"),
        ("a,b\n1,2,3\n4,5,6\n", "line 2: the header has 2 columns but this row has 3"),
        ("^a$,b\n1,2\n", "line 1, column .*: a name cannot"),
        ("a,b,a \n1,2,3\n", "line 1: 2 columns are named 'a'"),
        ('a,b\n1,2\n3,"open\n4,5\n', "line 3: a quoted cell is not closed"),
        ('a,b\n1.5,x\n"', "line 3: a quoted cell is not closed"),
        ("a,b\n1.5,x\n2.5\n3.5,y,", "line 3: the header has 2 columns but this row has 1"),
        ("5.1,3.5,yes\n4.9,3.0,yes\n", "line 1: this looks like a row of data"),
        ('a,b\n7,x\n"1,234",y\n', "line 3, column 'a': '1,234' can be read in two.*--decimal"),
        ("a;b\n1.234;x\n", "'1.234' can be read in two ways"),
        ("a;b\n1,5;x\n2.5;y\n", "line 2, column 'a': '1,5' can be read in two ways"),
        pytest.param(gzip.compress(CLEAN.encode())[:-9], "cut short", id="cut gzip"),
        (b"PK\x03\x04....", "save it as CSV"),
        (CLEAN.encode("utf-16-le"), "--encoding"),
    ],
)
@pytest.mark.filterwarnings("ignore::mistwood.errors.InputNotice")
def test_a_fault_is_named_with_its_place(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize("option", ["encoding", "separator", "decimal"])
def test_a_mistyped_option_is_refused(read, option):
    with pytest.raises(InputError, match="'nonsense'"):
        read(CLEAN, **{option: "nonsense"})


def test_decompressed_size_is_limited(read, monkeypatch):
    monkeypatch.setattr(source, "MAX_DECOMPRESSED_BYTES", 50)
    with pytest.raises(InputError, match="limit of 50 bytes"):
        read(gzip.compress(CLEAN.encode()))


def test_a_dash_is_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(CLEAN.encode()))))
    assert_frame_equal(read_table("-"), EXPECTED)


def test_answers_of_several_choices_settle_no_decimal_mark(read):
    assert read('q,n\n"1,2",0.5\n"1,2,3",1\n')["q"].to_list() == ["1,2", "1,2,3"]
    with pytest.raises(InputError, match="'1,250' can be read in two ways"):
        read('q,amount\n"1,2","1,250"\n')
