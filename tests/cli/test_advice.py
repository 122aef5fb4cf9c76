"""An error that recommends an option is settled by that option, and files lose no spelling."""

import json
import shlex
from pathlib import Path

import pytest
from xlsxwriter import Workbook

QUICK = ["--set", "n_estimators=5"]
MANY = [f"{number}.5" for number in range(30)]


def table(cells, separator=","):
    rows = (f'"{cell}"{separator}{"pq"[at % 2]}\n' for at, cell in enumerate(cells))
    return f"x{separator}y\n{''.join(rows)}".encode()


@pytest.fixture
def train(run, wells):
    return lambda *options: run("train", "t.csv", "-o", "m", *QUICK, *options)


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        (table(["1,234", "5"]), "--decimal point"),
        (table(["1,234", "5"]), "--decimal comma"),
        (table(["1.234", "5"], ";"), "--decimal point"),
        (table(["1,5", "2.5", "<1,234"], ";"), "--decimal point"),
        (table(["1,5", "2.5", "<1,234"], ";"), "--decimal comma"),
        (table(["1", "2"], ":"), "--separator :"),
        (b"x,y\n1,a\n2,b\n".decode().encode("utf-16-le"), "--encoding utf-16-le"),
        (b"y,x\na,0.5\nb,1.5\n", "--target y"),
        (b"y,x\na,\nb,\n", "--target y"),
        (b"x,y\n1,0.5\n2,1.5\n", "--categorical y"),
        (b"x,y\n1,2021-03-04\n2,2021-03-05\n", "--categorical y"),
        (b"x,y\n" + "".join(f"{at},<{at}\n" for at in range(40)).encode(), "--categorical y"),
    ],
)
def test_an_option_that_an_error_names_settles_it(train, content, advice):
    Path("t.csv").write_bytes(content.replace(b'"1":', b"1:").replace(b'"2":', b"2:"))
    refused = train()
    assert refused.status == 1
    assert advice.split()[0] in refused.err
    assert train(*advice.split()).status == 0


@pytest.mark.parametrize(
    "cells",
    [
        ["7.2x", "20-10", "it's 5 $(x)", "5'", *MANY],
        ["inf", *MANY],
        ["12", "(3,900)"],
        ["04/03/2021", "05/03/2021"],
        ["10%", "20%", "30"],
        ["1 mg", "2 mg", "3"],
    ],
)
def test_the_declarations_of_an_error_can_be_pasted(run, train, cells):
    Path("t.csv").write_bytes(table(cells))
    refused = train()
    assert refused.status == 1
    advice = refused.err[refused.err.index("--declare") :]
    assert train(*shlex.split(advice)).status == 0
    assert run("predict", "m", "t.csv").status == 0
    inspected = run("inspect", "t.csv")
    assert inspected.status == 0
    assert advice in inspected.out
    assert "line " in json.loads(run("inspect", "t.csv", "--json").out)["problems"][0]["place"]


def test_inspect_goes_on_past_a_doubtful_decimal_mark(run, wells):
    Path("t.csv").write_bytes(table(["1,234", "5"]))
    outcome = run("inspect", "t.csv")
    assert (outcome.status, "5 to 1234" in outcome.out, "--decimal" in outcome.err) == (
        0,
        True,
        True,
    )


def test_an_empty_sheet_is_settled_by_another(train):
    with Workbook("t.csv") as book:
        book.add_worksheet("empty")
        sheet = book.add_worksheet("data")
        for at, row in enumerate([["x", "y"], [1, "a"], [2, "b"]]):
            sheet.write_row(at, 0, row)
    assert "--sheet" in train("--sheet", "empty").err
    assert train("--sheet", "data").status == 0


def test_options_that_go_with_another_model(run, train):
    Path("t.csv").write_bytes(table(MANY))
    assert "--model fuzzy-forest" in train("--model", "fuzzy-id3", "--incremental").err
    assert train().status == 0
    assert "--incremental" in run("update", "m", "t.csv").err
    assert train("--model", "fuzzy-forest", "--incremental").status == 0
    Path("t.csv").write_bytes(table([*MANY[2:], *MANY[:2], "40"]))
    refused = run("update", "m", "t.csv")
    for option in ("--skip-matching", "--learn-all"):
        assert option in refused.err
        assert run("update", "m", "t.csv", option).status == 0


@pytest.mark.parametrize("declared", [[], ["--categorical", "code"]])
def test_codes_stay_apart_and_come_back_as_they_came(run, train, declared):
    rows = "".join(f"{n}.10;250.1;0,5;p\n{n}.1;250.10;1,5;q\n" for n in range(20))
    Path("t.csv").write_text("key;code;x;y\n" + rows)
    assert train("--ignore", "key", "--ignore", "x", *declared).status == 0
    Path("new.csv").write_text("key;code;x\n7.10;250.10;0,5\n")
    answer = run("predict", "m", "new.csv", "--id", "key", "--id", "code").out.splitlines()[1]
    assert answer.startswith("7.10,250.10,q,")


def test_a_declared_decimal_comma_is_applied_once(run, train):
    Path("t.csv").write_bytes(table(["<1,234", "2,345"]))
    assert "1.234 to 2.345" in run("inspect", "t.csv", "--declare", 'x.decimal = ","').out
