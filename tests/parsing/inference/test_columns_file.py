"""The file that `inspect` prints, and declarations given as flags."""

import re
import tomllib

import polars as pl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import mistwood
from mistwood.cli import main
from mistwood.cli.declarations import gather_declarations
from mistwood.cli.options import Declaring
from mistwood.errors import InputError
from mistwood.parsing.read import learn_cells

pytestmark = pytest.mark.filterwarnings("ignore::mistwood.errors.InputNotice")

TABLE = pl.DataFrame(
    {
        "id": [1, 2, 3],
        "p_lo": [1.5, 2, 3],
        "p_hi": [2.5, 4, 5],
        "lead": [1, 2, -999],
        "lead_flag": ["<", "=", ">"],
        "day": ["04/03/2021", "25/03/2021", None],
        "water": ["cold", "cold", "4"],
        "grade": ["low", "high", "low"],
        "blank": [None] * 3,
    }
)
DECLARED = {
    "*": {"missing": [-999]},
    "water": {"sets": {"cold": [-float("inf"), 0, 8, 14]}},
    "grade": {"order": ["low", "high"], "merge_case": True},
}


@pytest.mark.parametrize("declared", [None, DECLARED, {"p": {"low": "p_lo", "high": "p_hi"}}])
def test_the_file_gives_the_same_inputs(declared):
    again = tomllib.loads(mistwood.inspect(TABLE, declared).to_toml())
    assert learn_cells(TABLE, again)[0].inputs == learn_cells(TABLE, declared)[0].inputs


def test_suggestions_take_effect_without_their_comment_marks():
    inspection = mistwood.inspect(TABLE)
    joined = tomllib.loads(re.sub("(?m)^# ", "", inspection.to_toml()))
    assert inspection.suggestions.keys() == {"p", "lead"}
    assert learn_cells(TABLE, joined)[0].inputs == (
        learn_cells(TABLE, inspection.suggestions)[0].inputs
    )


@settings(derandomize=True, deadline=None, max_examples=40, database=None)
@given(st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=6))
@example("*")
@example('a."b"\\\n\x7f温😀')
def test_any_name_reads_back(name):
    table = pl.DataFrame({name: ["a", "b"], "another": [1.5, 2]})
    assert (
        learn_cells(table, tomllib.loads(mistwood.inspect(table).to_toml()))[0]
        == (learn_cells(table)[0])
    )


def test_flags_say_what_the_file_says(tmp_path, capsys):
    inspection = mistwood.inspect(TABLE, DECLARED)
    lines = [line for line in inspection.to_toml().splitlines() if line and line[0] != "#"]
    TABLE.write_csv(path := tmp_path / "table.csv")
    with pytest.raises(SystemExit):
        main(["inspect", str(path), "--toml", *(f"--declare={line}" for line in lines)])
    assert tomllib.loads(capsys.readouterr().out) == tomllib.loads(inspection.to_toml())


@pytest.mark.parametrize("line", ["grade.order=low,high", "grade=3"])
def test_a_mistaken_flag_shows_an_example(line):
    with pytest.raises(InputError, match="as in"):
        gather_declarations(Declaring(declare=[line]))
