"""Finding out from the cells whether a comma is a decimal mark."""

import numpy as np
import polars as pl

from mistwood.arrays import Floats
from mistwood.parsing.columns.source import Source

_NOT_THREE = r"(?:[0-9]{1,2}|[0-9]{4,})"
_SHOWS_COMMA = (
    rf"(?:^|[^0-9.,])(?:[0-9]+,{_NOT_THREE}|(?:0|[0-9]{{4,}}|[0-9]{{1,3}}(?:\.[0-9]{{3}})+),[0-9]+)"
    r"(?:$|[^0-9.,]|\.\.)"
)
_SHOWS_POINT = rf"[0-9]\.{_NOT_THREE}(?:$|[^0-9])|(?:^|[^0-9])0\.[0-9]|,[0-9]{{3}}[.,][0-9]"
_LIST = r"^\s*[\[({\]][^;]*$"  # in brackets without a semicolon, commas part the corners
_SAMPLED_ROWS = 1000

UNSETTLED = "?"


def shown_decimal(source: Source) -> str:
    """The mark that a column shows to be decimal, `UNSETTLED`, or "" if no number has a comma."""
    non_numeric = source.non_numeric
    if not non_numeric:
        return ""
    top = non_numeric.series.head(_SAMPLED_ROWS)
    if _has_comma(top) and _shown_by(top) == ".":
        return "."
    if len(top) < len(non_numeric):
        top = non_numeric.series
    return _shown_by(source.series.cast(pl.String)) if _has_comma(top) else ""


def _has_comma(texts: pl.Series) -> bool:
    return texts.str.contains(",", literal=True).any()


def _shown_by(texts: pl.Series) -> str:
    text = pl.col("text")
    listed = text.str.contains(_LIST)
    point, comma, either = (
        texts.to_frame("text")
        .select(
            point=text.str.contains(_SHOWS_POINT).any(),
            comma=(text.str.contains(_SHOWS_COMMA) & ~listed).any(),
            either=(text.str.contains("[0-9],[0-9]{3}") & ~listed).any(),
        )
        .row(0)
    )
    return "." if point else "," if comma else UNSETTLED if either else ""


def has_fractions(numbers: Floats) -> bool:
    """Whether plain numbers near the top of a table show that its decimal mark is the point."""
    top = numbers[:_SAMPLED_ROWS]
    return bool((top > np.floor(top)).any())
