"""Numeric cells as text that reads back the same."""

import numpy as np
import polars as pl

from mistwood.arrays import Floats
from mistwood.cells.schema import CURRENCIES


def write_cells(trapezoids: Floats, unit: str) -> pl.Series:
    """Rows of four corners and a deviation, in their plainest notation and with their unit."""
    numbers = _percents(trapezoids) if unit == "%" else trapezoids
    frame = pl.DataFrame(numbers, ["a", "b", "c", "d", "error"], orient="row").fill_nan(None)
    a, b, c, d, error = map(pl.col, frame.columns)
    after = unit if unit in ("", "%") else f" {unit}"
    amount = unit + "{}" if unit in CURRENCIES else "{}" + after

    def spell(pattern: str, *numbers: pl.Expr) -> pl.Expr:
        return pl.format(pattern, *(n.cast(pl.String).str.strip_suffix(".0") for n in numbers))

    # "5 ± 1%" would be a relative error, so a percentage has its sign twice.
    with_error = f"{amount} ± {amount}" if unit in ("%", *CURRENCIES) else "{} ± " + amount
    return frame.select(
        pl.coalesce(
            pl.when(error > 0).then(spell(with_error, a, error)),
            pl.when(a == d).then(spell(amount, a)),
            pl.when(a.is_infinite()).then(spell("<" + amount, d)),
            pl.when(d.is_infinite()).then(spell(">" + amount, a)),
            pl.when(a == b, c == d).then(spell("[{}, {}]" + after, a, d)),
            pl.when(b == c).then(spell("[{}, {}, {}]" + after, a, b, d)),
            spell("[{}, {}, {}, {}]" + after, a, b, c, d),
        )
    ).to_series()


def _percents(fractions: Floats) -> Floats:
    """Through whole numbers, as the notation reads them, so that 0.07 is 7 and not 7.000…01."""
    whole = np.rint(fractions * 1e11)
    return np.where(whole / 1e11 == fractions, whole / 1e9, fractions * 100)
