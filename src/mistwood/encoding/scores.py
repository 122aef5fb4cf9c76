"""Numeric columns as normal scores, so that units, skew and outliers stop mattering.

A column's scale is a rising, piecewise linear map through at most KNOTS of its own values. It
keeps the order of all values, so nothing is lost to binning, and it can be read backwards.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mistwood.cells.table import Cells
from mistwood.encoding.bands import MOST_STEPS, band_of, find_bands
from mistwood.threads import run_all, spans
from mistwood.trees.jit import Array, Number, f32, index, inline, kernel

KNOTS = 128
MOST_ROWS = 20_000  # a scale is learnt from this many rows at most, and the column's extremes
LINEAR_SHARE = 0.5  # of a score is the clipped z-score, so that linear relations stay nearly so
MOST_SPREAD = 0.99  # 1 is kept for missing cells
TELLING_SHARE = 1 / 3  # of the rows: a cell that rules out so many is believed beyond the range
NORMAL_REACH = 4.0  # standard deviations


class Knots(NamedTuple):
    """Columns × KNOTS, of which each column uses the first `count`."""

    count: Array
    value: Array
    score: Array
    at: Array  # the share of rows that hold exactly this value
    after: Array  # the share between this value and the next knot


@dataclass(frozen=True)
class Scales:
    knots: Knots

    def in_units(self, column: int, score: Array) -> Array:
        """Scores as values of the user's column."""
        used = slice(max(1, self.knots.count[column]))
        halves = self.knots.value[column, used] / 2
        return 2 * np.interp(score, self.knots.score[column, used], halves)


def learn_scales(cells: Cells, numeric: Array, seed: int, threads: int) -> Scales:
    """Scales for the columns marked `numeric`. The others get no knots."""
    from scipy.special import ndtr, ndtri

    n_rows, n_columns = cells.values.shape
    size = (n_columns, KNOTS)
    knots = Knots(np.zeros(n_columns, np.int64), *(np.zeros(size) for _ in range(4)))
    marks = ndtr(np.linspace(-3.7, 3.7, KNOTS // 2 - 2))
    rng = np.random.default_rng(seed)
    rows: Array = slice(None)
    if n_rows > MOST_ROWS:
        rows = np.sort(rng.choice(n_rows, MOST_ROWS, replace=False))
    values = _ranked_values(cells)

    def learn(span: slice) -> None:
        sample = values[rows, span].T
        if n_rows > MOST_ROWS:
            extremes = [np.fmin.reduce(values[:, span]), np.fmax.reduce(values[:, span])]
            sample = np.column_stack([sample, *extremes])
        ordered = np.array(sample, order="C")
        ordered[~numeric[span]] = np.nan
        ordered.sort(axis=1)
        place_knots(ordered, marks, Knots(*(part[span] for part in knots)))

    list(run_all(learn, spans(n_columns, max(4, 100_000 // min(n_rows, MOST_ROWS))), threads))
    banded = [
        (column, bands)
        for column, bands in (find_bands(cells) if len(cells.shapes.row) else {}).items()
        if _place_steps(values[:, column], bands, Knots(*(p[column : column + 1] for p in knots)))
    ]
    mass = knots.at + knots.after
    used = np.arange(KNOTS) < knots.count[:, None]
    middle_rank = np.cumsum(mass, axis=1) - knots.after - knots.at / 2
    knots.score[used] = ndtri(middle_rank[used])
    halves = (knots.value / 2 - knots.value[:, :1] / 2) * used
    linear = halves / np.maximum(halves.max(axis=1, keepdims=True), 1e-308)
    linear = np.clip(_standardised(knots, linear, 1e-30), -4, 4)
    blend = LINEAR_SHARE * linear + (1 - LINEAR_SHARE) * _standardised(knots, knots.score, 0.2)
    knots.score[:] = _standardised(knots, blend, 0.2)
    for column, bands in banded:
        _widen_steps(bands, Knots(*(part[column : column + 1] for part in knots)))
    for part in (knots.score, knots.at, knots.after):
        part[:] = part.astype(np.float32)  # all that trees read, and much smaller in a file
    return Scales(knots)


def _place_steps(values: Array, bands: Array, knots: Knots) -> bool:
    """Give one column a knot for each band and for each value outside them, if they are few."""
    known = values[~np.isnan(values)]
    band, centres = band_of(known, bands), bands[:, 0] / 2 + bands[:, 1] / 2
    steps, counts = np.unique(np.where(band < 0, known, centres[band]), return_counts=True)
    if len(steps) > MOST_STEPS:
        return False
    knots.count[:], knots.value[:], knots.at[:], knots.after[:] = len(steps), 0, 0, 0
    knots.value[0, : len(steps)], knots.at[0, : len(steps)] = steps, counts / len(known)
    return True


def _widen_steps(bands: Array, knots: Knots) -> None:
    """Add knots just inside each band's ends, so that every value in a band gets its score."""
    value, score, at = (part[0, : knots.count[0]] for part in (knots.value, knots.score, knots.at))
    ends = np.nextafter(bands, bands[:, ::-1]).ravel()
    own = np.searchsorted(value, bands[:, 0] / 2 + bands[:, 1] / 2).repeat(2)
    values, order = np.unique(np.append(value, ends), return_index=True)
    scores, shares = np.append(score, score[own])[order], np.pad(at, (0, len(ends)))[order]
    knots.count[:], used = len(values), slice(len(values))
    knots.value[0, used], knots.score[0, used], knots.at[0, used] = values, scores, shares


def _ranked_values(cells: Cells) -> Array:
    """The cells' stand-ins, with `<0.05` ranked just below 0.05 and `>9` just above 9."""
    shapes = cells.shapes
    below, above = np.isneginf(shapes.corners[:, 0]), np.isposinf(shapes.corners[:, 3])
    limits = below != above
    if not limits.any():
        return cells.values
    values, cell = cells.values.copy(), (shapes.row[limits], shapes.column[limits])
    values[cell] = np.nextafter(values[cell], np.where(below[limits], -1e308, 1e308))
    return values


def _standardised(knots: Knots, scores: Array, least_deviation: float) -> Array:
    """Scores at the knots, with mean 0 and variance 1 over each column's rows."""
    mass = knots.at + knots.after / 2
    mass[:, 1:] += knots.after[:, :-1] / 2
    centred = scores - (mass * scores).sum(axis=1, keepdims=True)
    deviation = np.sqrt((mass * centred**2).sum(axis=1, keepdims=True))
    return centred / np.maximum(deviation, least_deviation)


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
        knots.count[column] = count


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
    size = knots.count[column] - 1
    while size > 1:
        half = size >> 1
        for at in range(len(values)):
            middle = knots.value[index(column), index(segments[at] + half)]
            segments[at] += half * (middle <= values[at])
        size -= half


@inline
def _along(knots: Knots, column: int, knot: int, value: float) -> Number:
    """How far `value` is from `knot` to the next. Halving keeps 1e308 from overflowing."""
    low, high = knots.value[index(column), index(knot)], knots.value[index(column), index(knot + 1)]
    scale = 0.5 if high - low > 1e308 else 1.0
    return min(max((value * scale - low * scale) / (high * scale - low * scale), 0.0), 1.0)


@inline
def _score_along(knots: Knots, column: int, knot: int, along: float) -> Number:
    low, high = knots.score[index(column), index(knot)], knots.score[index(column), index(knot + 1)]
    return low + along * (high - low)


@kernel
def score_numbers(
    values: Array,
    knots: Knots,
    n_levels: Array,
    centre: Array,
    spread: Array,
    vague: Array,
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
                vague[column] = True
            elif n_levels[column]:
                centre[column, row] = value
            elif knots.count[column] > 1:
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
    low, high = (
        corners[cell, 0] / 2 + corners[cell, 1] / 2,
        corners[cell, 2] / 2 + corners[cell, 3] / 2,
    )
    past = side * (low / 2 + high / 2 - end)
    if not 0 < past < math.inf:
        return 0.0
    if deviation > 0:
        return math.erf(past / deviation / math.sqrt(2))
    return min(past / (high / 2 - low / 2), 1.0)


@kernel
def score_shapes(
    row: Array,
    column: Array,
    corners: Array,
    deviation: Array,
    knots: Knots,
    centre: Array,
    spread: Array,
    vague: Array,
) -> None:
    """Write the mean and the deviation of each imprecise cell's score.

    They are taken over the column's own distribution, weighted by membership in the cell: a wide
    interval most likely hides a common value. What a cell has beyond the column's range belongs to
    the nearest end, unless the cell fits all the column's values and so says nothing.
    """
    for cell in range(len(row)):
        feature = column[cell]
        low = corners[cell, 0] - NORMAL_REACH * deviation[cell]
        high = corners[cell, 3] + NORMAL_REACH * deviation[cell]
        mass = moment = squares = 0.0
        knot = 0
        while knot + 2 < knots.count[feature] and knots.value[feature, knot + 1] <= low:
            knot += 1
        while knot < knots.count[feature] and knots.value[feature, knot] <= high:
            value, score = knots.value[feature, knot], knots.score[feature, knot]
            weight = knots.at[feature, knot] * _membership(corners, cell, deviation[cell], value)
            mass, moment, squares = (
                mass + weight,
                moment + weight * score,
                squares + weight * score**2,
            )
            if knot + 1 < knots.count[feature]:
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
            mean, squares, last = moment / mass, squares / mass, knots.count[feature] - 1
            for end, side in ((0, -1), (last, 1)):
                edge, score = knots.value[feature, end], knots.score[feature, end]
                beyond = _share_beyond(corners, cell, deviation[cell], edge, side)
                beyond *= min(max(1 - mass, 0.0) / TELLING_SHARE, 1.0)
                mean, squares = (
                    mean + beyond * (score - mean),
                    squares + beyond * (score**2 - squares),
                )
            centre[feature, row[cell]] = mean
            spread[feature, row[cell]] = min(math.sqrt(max(squares - mean**2, 0)), MOST_SPREAD)
            vague[feature] = True
