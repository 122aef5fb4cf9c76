"""The quick ways through long tables, single rows and slices agree with the general way."""

import numpy as np
import polars as pl
import pytest

from mistwood.errors import CellError
from mistwood.parsing.notation.grammar import Dialect
from mistwood.parsing.notation.parser import parse_notation
from mistwood.parsing.read import learn_cells, read_cells

SPELLINGS = ["<{}", ">{}", "~{}", "[{}, {}]", "[{},{}]", "{}-{}", "{} ± {}", "{}±{}"]
PIECES = [
    *"0159.-+e ,<>[]±%",
    "",
    "",
    "inf",
    "nan",
    "1e999",
    "1e308",
    "1,234",
    "2.5",
    "-3",
    "１",
    *"$k(:)∞",
]


def assert_same(one, other):
    np.testing.assert_equal(one.values, other.values)
    np.testing.assert_equal([*one.trapezoids, *one.mixtures], [*other.trapezoids, *other.mixtures])


def written(size):
    random = np.random.default_rng(0)
    pairs = zip(random.uniform(-9, 1, size), random.uniform(1, 9, size), strict=True)
    return [SPELLINGS[at % len(SPELLINGS)].format(*pair) for at, pair in enumerate(pairs)]


def test_mangled_cells_read_the_same_by_every_way():
    random = np.random.default_rng(0)
    parts = ["".join(pieces) for pieces in random.choice(PIECES, (4000, 2))] + PIECES
    texts = []
    for form in SPELLINGS:
        texts += [form.format(parts[a], parts[b]) for a, b in random.choice(len(parts), (900, 2))]
    texts += written(2001)
    for dialect in (Dialect("."), Dialect(",", negative_parentheses=True)):
        quick, general = parse_notation(pl.Series(texts), dialect), parse_notation(texts, dialect)
        np.testing.assert_equal(quick[:3], general[:3])
        units = ([own.spellings[at].unit for at in own.spelling] for own in (quick, general))
        assert next(units) == next(units)
        assert 2001 < np.count_nonzero(quick.form) < len(texts) - 1000


def test_written_cells_read_back_in_a_long_table_and_row_by_row():
    texts = written(24_000)
    texts[3], texts[9], texts[10] = None, "4", "1 to 2"
    frame = pl.DataFrame({"x": texts, "y": range(len(texts)), "z": texts[::-1]})
    schema, cells = learn_cells(frame)
    assert cells.values[0, 0] == float(texts[0][1:])
    for run in [slice(row, row + 1) for row in range(16)] + [slice(16, 40), slice(0, 500)]:
        assert_same(read_cells(frame[run], schema), cells.take(run))
    with pytest.raises(CellError, match="out of order") as caught:
        learn_cells(pl.DataFrame({"x": [*texts, "20-10"]}))
    assert caught.value.row == len(texts)


@pytest.mark.parametrize("cell", ["20-10", "5 ± -1", "<1e999", "1e999", "<1,234"])
def test_a_bad_cell_is_refused_in_a_single_row(cell):
    schema, _ = learn_cells([["1"], ["2"]])
    with pytest.raises(CellError):
        read_cells([[cell]], schema)


@pytest.mark.parametrize("run", [slice(3, 9), slice(-4, None), slice(9, 3), slice(5, 99)])
def test_a_slice_is_its_rows(run):
    _, cells = learn_cells([[text, 1.5, "{a, b}", text] for text in written(12)])
    assert_same(cells.take(run), cells.take(np.arange(12)[run]))
