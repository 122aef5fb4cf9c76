"""Numeric columns as normal scores, so that units, skew and outliers stop mattering.

A column's scale is a rising, piecewise linear map through at most `n_knots` of its own values. It
keeps the order of all values, so nothing is lost to binning, and it can be read backwards.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mistwood.arrays import Array, Floats, Indices
from mistwood.cells.table import Cells
from mistwood.constants import FOREST
from mistwood.encoding.scores.bands import MAX_STEPS, band_of, find_bands
from mistwood.kernels.jit import Number, f32, inline, kernel, u64
from mistwood.threads import run_all, spans


class Knots(NamedTuple):
    used: Indices  # (n_columns,): how many of its knots each column has
    value: Floats  # (n_columns, n_knots)
    score: Floats  # (n_columns, n_knots)
    at: Floats  # (n_columns, n_knots): the share of rows that hold exactly this value
    after: Floats  # (n_columns, n_knots): the share between this value and the next knot

    def of(self, columns: slice) -> "Knots":
        return Knots._make(part[columns] for part in self)


@dataclass(frozen=True)
class Scales:
    knots: Knots

    def in_units(self, column: int, score: Array) -> Array:
        """Scores as values of the user's column."""
        used = slice(max(1, self.knots.used[column]))
        halves = self.knots.value[column, used] / 2
        return 2 * np.interp(score, self.knots.score[column, used], halves)

    def quantiles(self, column: int, shares: Floats) -> Floats:
        count, value, _, at, after = (part[column] for part in self.knots)
        used = slice(max(1, count))
        up_to = np.cumsum(at[used] + after[used]) - after[used]
        ranks = np.column_stack([up_to - at[used], up_to]).ravel()
        return 2 * np.interp(shares, ranks, np.repeat(value[used] / 2, 2))


def fit_scales(cells: Cells, numeric: Array, seed: int, threads: int) -> Scales:
    """Scales for the columns marked `numeric`. The others get no knots."""
    from scipy.special import ndtr, ndtri

    n_rows, n_columns = cells.values.shape
    size = (n_columns, FOREST.n_knots)
    knots = Knots(np.zeros(n_columns, np.int64), *(np.zeros(size) for _ in range(4)))
    marks = ndtr(np.linspace(-3.7, 3.7, FOREST.n_knots // 2 - 2))
    rng = np.random.default_rng(seed)
    rows: Array | slice = slice(None)
    if n_rows > FOREST.scale_rows:
        rows = np.sort(rng.choice(n_rows, FOREST.scale_rows, replace=False))
    values = _ranked_values(cells)

    def learn(span: slice) -> None:
        sample = values[rows, span].T
        if n_rows > FOREST.scale_rows:
            extremes = [np.fmin.reduce(values[:, span]), np.fmax.reduce(values[:, span])]
            sample = np.column_stack([sample, *extremes])
        ordered = np.array(sample, order="C")
        ordered[~numeric[span]] = np.nan
        ordered.sort(axis=1)
        place_knots(ordered, marks, knots.of(span))

    most = max(4, 100_000 // min(n_rows, FOREST.scale_rows))
    list(run_all(learn, spans(n_columns, most), threads))
    banded = [
        (column, bands)
        for column, bands in (find_bands(cells) if len(cells.trapezoids.row) else {}).items()
        if _place_steps(values[:, column], bands, knots.of(slice(column, column + 1)))
    ]
    mass = knots.at + knots.after
    used = np.arange(FOREST.n_knots) < knots.used[:, None]
    middle_rank = np.cumsum(mass, axis=1) - knots.after - knots.at / 2
    knots.score[used] = ndtri(middle_rank[used])
    halves = (knots.value / 2 - knots.value[:, :1] / 2) * used
    linear = halves / np.maximum(halves.max(axis=1, keepdims=True), 1e-308)
    linear = np.clip(_standardised(knots, linear, 1e-30), -4, 4)
    blend = FOREST.linear_share * linear + (1 - FOREST.linear_share) * _standardised(
        knots, knots.score, 0.2
    )
    knots.score[:] = _standardised(knots, blend, 0.2)
    for column, bands in banded:
        _widen_steps(bands, knots.of(slice(column, column + 1)))
    for part in (knots.score, knots.at, knots.after):
        part[:] = part.astype(np.float32)  # all that trees read, and much smaller in a file
    return Scales(knots)


def _place_steps(values: Array, bands: Array, knots: Knots) -> bool:
    """Give one column a knot for each band and for each value outside them, if they are few."""
    known = values[~np.isnan(values)]
    band, centres = band_of(known, bands), bands[:, 0] / 2 + bands[:, 1] / 2
    steps, counts = np.unique(np.where(band < 0, known, centres[band]), return_counts=True)
    if len(steps) > MAX_STEPS:
        return False
    knots.used[:], knots.value[:], knots.at[:], knots.after[:] = len(steps), 0, 0, 0
    knots.value[0, : len(steps)], knots.at[0, : len(steps)] = steps, counts / len(known)
    return True


def _widen_steps(bands: Array, knots: Knots) -> None:
    """Add knots just inside each band's ends, so that every value in a band gets its score."""
    value, score, at = (part[0, : knots.used[0]] for part in (knots.value, knots.score, knots.at))
    ends = np.nextafter(bands, bands[:, ::-1]).ravel()
    own = np.searchsorted(value, bands[:, 0] / 2 + bands[:, 1] / 2).repeat(2)
    values, order = np.unique(np.append(value, ends), return_index=True)
    scores, shares = np.append(score, score[own])[order], np.pad(at, (0, len(ends)))[order]
    knots.used[:], used = len(values), slice(len(values))
    knots.value[0, used], knots.score[0, used], knots.at[0, used] = values, scores, shares


def _ranked_values(cells: Cells) -> Array:
    """The cells' point estimates, with `<0.05` ranked just below 0.05 and `>9` just above 9."""
    trapezoids = cells.trapezoids
    below, above = np.isneginf(trapezoids.corners[:, 0]), np.isposinf(trapezoids.corners[:, 3])
    limits = below != above
    if not limits.any():
        return cells.values
    values, cell = cells.values.copy(), (trapezoids.row[limits], trapezoids.column[limits])
    values[cell] = np.nextafter(values[cell], np.where(below[limits], -1e308, 1e308))
    return values


def _standardised(knots: Knots, scores: Array, min_deviation: float) -> Array:
    """Scores at the knots, with mean 0 and variance 1 over each column's rows."""
    mass = knots.at + knots.after / 2
    mass[:, 1:] += knots.after[:, :-1] / 2
    centred = scores - (mass * scores).sum(axis=1, keepdims=True)
    deviation = np.sqrt((mass * centred**2).sum(axis=1, keepdims=True))
    return centred / np.maximum(deviation, min_deviation)


@kernel
def place_knots(ordered: Array, marks: Array, knots: Knots) -> None:
    """Fill `knots`, but for the scores, from sorted columns × rows with the NaNs last.

    A value becomes a knot if its run of ties holds one of the ranks `marks`, or if it neighbours a
    run that holds two. The gap around a spike, such as a column's zeros, is then kept.
    """
    for column in range(len(ordered)):
        values, filled = ordered[column], ordered.shape[1]
        while filled and math.isnan(values[filled - 1]):
            filled -= 1
        count = start = done = mark = 0
        after_spike = True  # the lowest value is a knot too
        while start < filled:
            stop = start + 1
            while stop < filled and values[stop] == values[start]:
                stop += 1
            passed = mark
            while mark < len(marks) and marks[mark] * filled < stop:
                mark += 1
            spike = mark - passed > 1
            if spike and done < start:
                first = start - 1
                while first > done and values[first - 1] == values[start - 1]:
                    first -= 1
                count = _add_knot(knots, column, count, values, done, first, start, filled)
                done = start
            if mark > passed or after_spike or stop == filled:
                count = _add_knot(knots, column, count, values, done, start, stop, filled)
                done = stop
            start, after_spike = stop, spike
        knots.used[column] = count


@inline
def _add_knot(
    knots: Knots, column: int, count: int, values: Array, done: int, start: int, stop: int, n: int
) -> int:
    if count:
        knots.after[column, count - 1] = (start - done) / n
    knots.value[column, count], knots.at[column, count] = values[start], (stop - start) / n
    return count + 1


@inline
def _find_segments(knots: Knots, column: int, values: Array, segments: Array) -> None:
    """For each value, the last knot that is not above it, but never the very last; else the first.

    All the binary searches take each step together, so none waits for a comparison.
    """
    for at in range(len(values)):
        segments[at] = 0
    size = knots.used[column] - 1
    while size > 1:
        half = size >> 1
        for at in range(len(values)):
            middle = knots.value[u64(column), u64(segments[at] + half)]
            segments[at] += half * (middle <= values[at])
        size -= half


@inline
def _along(knots: Knots, column: int, knot: int, value: float) -> Number:
    """How far `value` is from `knot` to the next. Halving keeps 1e308 from overflowing."""
    low, high = knots.value[u64(column), u64(knot)], knots.value[u64(column), u64(knot + 1)]
    scale = 0.5 if high - low > 1e308 else 1.0
    return min(max((value * scale - low * scale) / (high * scale - low * scale), 0.0), 1.0)


@inline
def _score_along(knots: Knots, column: int, knot: int, along: float) -> Number:
    low, high = knots.score[u64(column), u64(knot)], knots.score[u64(column), u64(knot + 1)]
    return low + along * (high - low)


@kernel
def score_numbers(
    values: Array,
    knots: Knots,
    n_levels: Array,
    centre: Array,
    spread: Array,
    is_imprecise: Array,
    segments: Array,
) -> None:
    """Write the centres of `values` (columns × rows), and mark its missing cells.

    Levels pass as they are. `spread` must be zeros, and stays untouched where nothing is missing.
    """
    for column in range(len(values)):
        _find_segments(knots, column, values[column], segments)
        for row in range(values.shape[1]):
            value = values[column, row]
            if math.isnan(value):
                centre[column, row], spread[column, row] = -(n_levels[column] > 0) * f32(1), 1
                is_imprecise[column] = True
            elif n_levels[column]:
                centre[column, row] = value
            elif knots.used[column] > 1:
                knot = segments[row]
                along = _along(knots, column, knot, value)
                centre[column, row] = _score_along(knots, column, knot, along)
            else:
                centre[column, row] = 0


@inline
def _membership(corners: Array, cell: int, deviation: float, value: float) -> Number:
    """How well `value` fits a cell, from 0 to 1."""
    if deviation > 0:
        return math.exp(-0.5 * ((value - corners[cell, 0]) / deviation) ** 2)
    if value < corners[cell, 0] or value > corners[cell, 3]:
        return 0.0
    if value < corners[cell, 1]:
        return (value - corners[cell, 0]) / (corners[cell, 1] - corners[cell, 0])
    if value > corners[cell, 2]:
        return (corners[cell, 3] - value) / (corners[cell, 3] - corners[cell, 2])
    # A limit leaves out its own value: `<5` is not 5.
    beyond = math.isinf(corners[cell, 0]) and value == corners[cell, 3]
    return 0.0 if beyond or (math.isinf(corners[cell, 3]) and value == corners[cell, 0]) else 1.0


@inline
def _share_beyond(corners: Array, cell: int, deviation: float, end: float, side: int) -> Number:
    """How much more of a cell lies past one `end` of the range than short of it, from 0 to 1.

    `side` is 1 for the upper end and -1 for the lower. A limit has no middle, and gives 0.
    """
    low = corners[cell, 0] / 2 + corners[cell, 1] / 2
    high = corners[cell, 2] / 2 + corners[cell, 3] / 2
    past = side * (low / 2 + high / 2 - end)
    if not 0 < past < math.inf:
        return 0.0
    if deviation > 0:
        return math.erf(past / deviation / math.sqrt(2))
    return min(past / (high / 2 - low / 2), 1.0)


@kernel
def score_trapezoids(
    row: Array,
    column: Array,
    corners: Array,
    deviation: Array,
    knots: Knots,
    centre: Array,
    spread: Array,
    is_imprecise: Array,
) -> None:
    """Write the mean and the deviation of each imprecise cell's score.

    They are taken over the column's own distribution, weighted by membership in the cell: a wide
    interval most likely hides a common value. What a cell has beyond the column's range belongs to
    the nearest end, unless the cell fits all the column's values and so says nothing.
    """
    for cell in range(len(row)):
        feature = column[cell]
        low = corners[cell, 0] - FOREST.normal_reach * deviation[cell]
        high = corners[cell, 3] + FOREST.normal_reach * deviation[cell]
        mass = moment = squares = 0.0
        knot = 0
        while knot + 2 < knots.used[feature] and knots.value[feature, knot + 1] <= low:
            knot += 1
        while knot < knots.used[feature] and knots.value[feature, knot] <= high:
            value, score = knots.value[feature, knot], knots.score[feature, knot]
            weight = knots.at[feature, knot] * _membership(corners, cell, deviation[cell], value)
            mass, moment = mass + weight, moment + weight * score
            squares += weight * score**2
            if knot + 1 < knots.used[feature]:
                start, stop = _along(knots, feature, knot, low), _along(knots, feature, knot, high)
                middle = (start + stop) / 2
                value = value * (1 - middle) + knots.value[feature, knot + 1] * middle
                weight = (knots.after[feature, knot] + 1e-4) * (stop - start)
                weight *= _membership(corners, cell, deviation[cell], value)
                width = (knots.score[feature, knot + 1] - score) * (stop - start)
                score = _score_along(knots, feature, knot, middle)
                mass, moment = mass + weight, moment + weight * score
                squares += weight * (score**2 + width**2 / 12)
            knot += 1
        if mass > 0:
            mean, squares, last = moment / mass, squares / mass, knots.used[feature] - 1
            for end, side in ((0, -1), (last, 1)):
                edge, score = knots.value[feature, end], knots.score[feature, end]
                beyond = _share_beyond(corners, cell, deviation[cell], edge, side)
                beyond *= min(max(1 - mass, 0.0) / FOREST.telling_share, 1.0)
                mean = mean + beyond * (score - mean)
                squares = squares + beyond * (score**2 - squares)
            centre[feature, row[cell]] = mean
            spread[feature, row[cell]] = min(
                math.sqrt(max(squares - mean**2, 0)), FOREST.max_spread
            )
            is_imprecise[feature] = True
