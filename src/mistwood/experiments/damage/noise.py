"""What each kind of damage makes of a column's numbers, as rows of four corners and a deviation."""

import sys
from collections.abc import Callable

import numpy as np
import polars as pl

from mistwood.arrays import Floats
from mistwood.cells.schema import Column
from mistwood.encoding.partitions.cut_points import SortedColumn
from mistwood.encoding.partitions.partition import fit_partition

INTERVAL_WIDTHS = (1.0, 4.0)  # in column standard deviations
ERROR_ROOT = 1.25  # an error bar is U(0, ERROR_ROOT)² column standard deviations
LAB_PERCENTILES = (10, 30, 50)
DIGITS = 3  # made-up numbers go this many digits past the first of their uncertainty
N_SETS = 5
OUTLIER_MARGIN = 0.01  # in IQRs, so that rounding cannot bring an outlier back to the fence


def between(low: Floats, high: Floats, deviation: Floats | float = 0.0) -> Floats:
    return np.column_stack([low, low, high, high, np.broadcast_to(deviation, len(low))])


def _intervals(values: Floats, random: np.random.Generator) -> Floats:
    spread = _spread(values)
    width = random.uniform(*INTERVAL_WIDTHS, len(values)) * spread
    start = values - random.random(len(values)) * width
    low, high = _shorten(start, spread), _shorten(start + width, spread)
    return between(np.minimum(low, values), np.maximum(high, values))


def _error_bars(values: Floats, random: np.random.Generator) -> Floats:
    spread = _spread(values)
    drawn = random.uniform(0, ERROR_ROOT, len(values)) ** 2 * spread
    deviation = pl.Series(drawn).round_sig_figs(DIGITS).to_numpy()
    measured = _shorten(values + random.standard_normal(len(values)) * deviation, deviation)
    return between(measured, measured, deviation)


def _limits(values: Floats, random: np.random.Generator) -> Floats:
    lab_limits = np.nanpercentile(values, LAB_PERCENTILES, method="higher")
    limit = random.choice(lab_limits, len(values))
    return between(np.where(values < limit, -np.inf, np.nan), limit)


def _fuzzy_sets(values: Floats, random: np.random.Generator) -> Floats:
    """The sets are of equal frequency, so they say nothing of the labels."""
    known = np.sort(values[~np.isnan(values)])
    unlabelled = SortedColumn(known, np.zeros(len(known), np.int64), np.ones(len(known)))
    partition = fit_partition(Column(""), unlabelled, 1, N_SETS, 0)
    corners = np.clip(list(partition.sets.values()), known[0], known[-1])
    crossings = [start / 2 + end / 2 for start, end in partition.ramps]
    sets = np.column_stack(
        [_shorten(corners.ravel(), _spread(values)).reshape(-1, 4), [0] * len(corners)]
    )
    return sets[np.searchsorted(crossings, values)]


def outlying(values: Floats, severity: float, random: np.random.Generator) -> Floats:
    """For each row, a number between `severity` and `severity + 1` IQRs above the third quartile.

    Where the quartiles are equal, the standard deviation stands in for the IQR.
    """
    first, third = np.nanpercentile(values, [25, 75])
    step = third - first or _spread(values)
    beyond = random.uniform(OUTLIER_MARGIN, 1 - OUTLIER_MARGIN, len(values))
    return _shorten(third + (severity + beyond) * step, step)


# Each damages every row of a column, and gives a NaN corner where the cell stays as it is.
BLURS: dict[str, Callable[[Floats, np.random.Generator], Floats]] = {
    "error_bars": _error_bars,
    "fuzzy_sets": _fuzzy_sets,
    "intervals": _intervals,
    "limits": _limits,
}


def _spread(values: Floats) -> float:
    """The standard deviation, scaled first so that squares neither overflow nor vanish."""
    scale = np.nanmax(np.abs(values))
    return float(np.nanstd(values / scale) * scale)


def _shorten(values: Floats, spread: Floats | float) -> Floats:
    """Drop the digits that `spread`, one for all values or one for each, makes meaningless."""
    decimals = np.broadcast_to(DIGITS - np.floor(np.log10(spread)), len(values))
    shortened = values.copy()
    for count in np.unique(decimals[decimals < sys.float_info.max_10_exp]):
        shortened[decimals == count] = values[decimals == count].round(int(count))
    return shortened
