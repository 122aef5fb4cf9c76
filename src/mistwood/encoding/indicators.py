"""Imprecision as evidence: a cell's being blank, or its width, may tell its class.

A width counts only for what it adds to the cell's value, and only if training showed its like.
"""

from typing import NamedTuple

import numpy as np

from mistwood.arrays import Array, Bools, Floats, Indices
from mistwood.cells.schema import Schema
from mistwood.cells.table import Cells, select
from mistwood.constants import FOREST

BLANK = -1.0


class Indicators(NamedTuple):
    """Features that say how imprecise a cell is. NaN is no evidence, and is routed as missing."""

    column: Indices = np.empty(0, np.int64)  # (n_indicators,)
    is_width: Bools = np.empty(0, bool)  # (n_indicators,); or else it says only "blank or not"
    if_blank: Floats = np.empty(0)  # (n_indicators,): BLANK or NaN
    if_exact: Floats = np.empty(0)  # (n_indicators,): 0 or NaN
    limits: Floats = np.empty((0, 4))  # (n_indicators, 4): bounds on width, and on width / value

    @property
    def of_blanks(self) -> list[int]:
        """The inputs whose being blank is a feature."""
        return list(self.column[~self.is_width].tolist())

    def of(self, cells: Cells) -> Array:
        """Rows × features."""
        values, widths = cells.values[:, self.column], _widths(cells, self.column) * self.is_width
        (low, high, low_ratio, high_ratio), ratios = self.limits.T, _ratios(widths, values)
        is_known = (
            (low <= widths) & (widths <= high) & (low_ratio <= ratios) & (ratios <= high_ratio)
        )
        filled = np.where(widths == 0, self.if_exact, np.where(is_known, widths, np.nan))
        return np.where(np.isnan(values), self.if_blank, filled)


def _widths(cells: Cells, columns: Array) -> Array:
    """Rows × `columns`: a cell's deviation or half-width in its own units, and 1 for a mixture.

    A limit counts as exact. Its score already sets it apart, and a flag would only dilute splits.
    """
    distinct, inverse = np.unique(columns, return_inverse=True)
    widths, place = np.zeros((len(cells), len(distinct))), np.full(cells.values.shape[1], -1)
    place[distinct] = np.arange(len(distinct))
    trapezoids, mixtures = cells.trapezoids, cells.mixtures
    if len(trapezoids.row):
        own = place[trapezoids.column] >= 0
        row, column, corners, deviation = select(trapezoids, own)
        width = corners[:, 3] / 2 - corners[:, 0] / 2 + deviation
        widths[row, place[column]] = np.where(np.isinf(width), 0, width)
    if len(mixtures.row):
        own = place[mixtures.column] >= 0
        widths[mixtures.row[own], place[mixtures.column[own]]] = 1
    return widths[:, inverse]


def _ratios(widths: Array, values: Array) -> Array:
    with np.errstate(all="ignore"):
        return widths / np.abs(values)


def find_indicators(cells: Cells, codes: Array, schema: Schema, design_effect: float) -> Indicators:
    """The features that differ between classes. Others would only dilute the choice of splits."""
    is_blank, has_width = np.isnan(cells.values), np.zeros(len(schema.inputs), bool)
    has_width[cells.trapezoids.column] = has_width[cells.mixtures.column] = True
    allowed = np.array([column.evidence for column in schema.inputs])
    has_words = np.isin(
        np.arange(len(allowed)), schema.owners[len(schema.columns) :]
    )  # whose input of words tells blanks
    found = [
        (at, False, BLANK, 0.0, (0.0, np.inf, 0.0, np.inf))
        for at in np.flatnonzero(is_blank.any(axis=0) & allowed & ~has_words)
        if _differs_by_class(is_blank[:, at], codes, design_effect)
    ]
    columns = np.flatnonzero(has_width & allowed & (schema.owners == np.arange(len(allowed))))
    for at, all_widths in zip(columns, _widths(cells, columns).T, strict=True):
        filled = ~is_blank[:, at]
        widths, values = all_widths[filled], cells.values[filled, at]
        if _differs_by_class(widths, codes[filled], design_effect) and _adds_to_value(
            widths, values, codes[filled], design_effect
        ):
            wide, ratios = widths[widths > 0], _ratios(widths, values)[widths > 0]
            far = FOREST.width_reach
            limits = wide.min() / far, wide.max() * far, ratios.min() / far, ratios.max() * far
            limits = (0, 1, 0, np.inf) if schema.n_levels[at] else limits
            found.append((at, True, np.nan, 0.0 if len(wide) < len(widths) else np.nan, limits))
    found.sort(key=lambda feature: feature[:2])
    return Indicators(*map(np.array, zip(*found, strict=True))) if found else Indicators()


def hide_imprecision(cells: Cells, schema: Schema, seed: int) -> Cells:
    """Training cells in which the columns that must give no evidence all look exact.

    Trees would find blanks and widths even with no feature for them. So a blank gets the value of
    a random row, and a cell with a width its centre.
    """
    is_hidden = np.array([not column.evidence for column in schema.inputs])
    trapezoids = cells.trapezoids
    values, rng = cells.values.copy(), np.random.default_rng(seed)
    for own in (values[:, at] for at in np.flatnonzero(is_hidden)):
        if not (is_blank := np.isnan(own)).all():
            own[is_blank] = rng.choice(own[~is_blank], np.count_nonzero(is_blank))
    is_kept = ~is_hidden[trapezoids.column] | np.isinf(trapezoids.corners).any(axis=1)
    return Cells(values, select(trapezoids, is_kept), cells.mixtures)


def _centred_ranks(values: Array) -> Array:
    _, group, ties = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(ties) - ties / 2 - len(values) / 2)[group]


def _critical_value(codes: Array, design_effect: float) -> float:
    from scipy.special import chdtri

    freedom = max(np.count_nonzero(np.bincount(codes)) - 1, 1)
    return design_effect * float(chdtri(freedom, FOREST.significance))


def _differs_by_class(values: Array, codes: Array, design_effect: float) -> bool:
    """The Kruskal-Wallis test."""
    ranks = _centred_ranks(values)
    between = (np.bincount(codes, ranks) ** 2 / np.maximum(np.bincount(codes), 1)).sum()
    return bool(between > _critical_value(codes, design_effect) * (ranks**2).mean())


def _adds_to_value(widths: Array, values: Array, codes: Array, design_effect: float) -> bool:
    """The same test within strata of rows that have about the same value (van Elteren's)."""
    _, tie, sizes = np.unique(values, return_inverse=True, return_counts=True)
    is_long = 2 * sizes >= FOREST.stratum_rows
    starts = (np.diff(np.cumsum(sizes) // FOREST.stratum_rows, prepend=0) > 0) | is_long
    starts[1:] |= is_long[:-1]
    stratum = (np.cumsum(starts) - starts[0])[tie]
    count, ranks = np.bincount(stratum), _centred_ranks(widths)
    ranks /= np.sqrt((ranks**2).mean())
    ranks -= (np.bincount(stratum, ranks) / count)[stratum]
    variance = np.bincount(stratum, ranks**2) / np.maximum(count - 1, 1) + FOREST.trend_variance
    _, pair, alike = np.unique(stratum * (codes.max() + 1) + codes, False, True, True)
    variances = np.bincount(codes, (1 - alike[pair] / count[stratum]) * variance[stratum])
    varies = variances > 0
    squares = np.bincount(codes, ranks)[varies] ** 2 / variances[varies]
    return bool(
        varies.any() and squares.mean() * (varies.sum() - 1) > _critical_value(codes, design_effect)
    )
