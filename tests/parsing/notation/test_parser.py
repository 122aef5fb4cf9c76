"""Long columns go through kernels, and short ones through Python. Both must read the same."""

import numpy as np
import polars as pl
import pytest

from mistwood.parsing.notation.grammar import Dialect, Form
from mistwood.parsing.notation.parser import SHORT, parse_notation

NUMBERS = [
    *("#", "##.", ".##", "-#.####", "−##", "#,#", "#,###", "#.###", "#,###.##", "#.###,##"),
    *("# ###", "#\xa0###", "#’###", "#e#", "#.#E-##", "#,#e−#", "#e###", "inf", "-∞", "１２"),
    *("#########.######", "#########.#######", "#.##################", "$#k", "€#,###"),
]
FORMS = [
    *("{}", "<{}", "≥ {} µg/L", "~{}", "{} ± {}", "{} ± {}%", "{}–{}", "{}%", "({})", "ND"),
    *("[{}, {}]", "({}; {}; {})", "[{}; {}; {}; {}]", "{} apples and {} pears", "", "é{}"),
]


def draw(size):
    random = np.random.default_rng(0)
    for form in random.choice(FORMS, size):
        text = form.format(*random.choice(NUMBERS, 4))
        yield "".join(str(random.integers(10)) if each == "#" else each for each in text)


def assert_same(texts, dialect):
    long, short = parse_notation(pl.Series(texts), dialect), parse_notation(texts, dialect)
    for ours, twin in zip(long[:3], short[:3], strict=True):
        np.testing.assert_array_equal(ours, twin)
    assert [long.spellings[at] for at in long.spelling] == [
        short.spellings[at] for at in short.spelling
    ]
    return long


@pytest.mark.parametrize("dialect", [Dialect(), Dialect(",", negative_parentheses=True)])
def test_a_long_column_gives_the_bits_of_a_short_one(dialect):
    notation = assert_same(list(draw(4000)), dialect)
    assert (notation.form >= Form.NUMBER).mean() > 0.3


@pytest.mark.parametrize("text", ["word", "", "a\0b", "0,123", "1e−5"])
def test_a_long_column_of_one_odd_text(text):
    assert_same([text] * (SHORT + 1), Dialect())
