"""Imprecision as evidence: a cell's being blank, or its width, may tell its class.

A width counts only for what it adds to the cell's value, and only if training showed its like.
"""

from typing import NamedTuple

import numpy as np

from mistwood.cells.schema import Schema
from mistwood.cells.table import Cells, select
from mistwood.trees.jit import Array

SIGNIFICANCE = 0.002
STRATUM_ROWS = 8  # neighbours by value, among which widths are compared
TREND_VARIANCE = 0.01  # of standardised ranks: less is what a trend with the value leaves
REACH = 2  # a width this many times beyond those of training is no evidence
BLANK = -1.0


class Evidence(NamedTuple):
    """Features that say how imprecise a cell is. NaN is no evidence, and is routed as missing."""

    column: Array = np.empty(0, np.int64)
    is_width: Array = np.empty(0, bool)  # or else it says only whether the cell is blank
    if_blank: Array = np.empty(0)  # BLANK or NaN
    if_exact: Array = np.empty(0)  # 0 or NaN
    limits: Array = np.empty((0, 4))  # the least and the greatest width, then width / |value|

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
    shapes, mixtures = cells.shapes, cells.mixtures
    if len(shapes.row):
        own = place[shapes.column] >= 0
        width = shapes.corners[own, 3] / 2 - shapes.corners[own, 0] / 2 + shapes.deviation[own]
        widths[shapes.row[own], place[shapes.column[own]]] = np.where(np.isinf(width), 0, width)
    if len(mixtures.row):
        own = place[mixtures.column] >= 0
        widths[mixtures.row[own], place[mixtures.column[own]]] = 1
    return widths[:, inverse]


def _ratios(widths: Array, values: Array) -> Array:
    with np.errstate(all="ignore"):
        return widths / np.abs(values)


def find_evidence(cells: Cells, codes: Array, schema: Schema, design_effect: float) -> Evidence:
    """The features that differ between classes. Others would only dilute the choice of splits."""
    is_blank, has_width = np.isnan(cells.values), np.zeros(len(schema.inputs), bool)
    has_width[cells.shapes.column] = has_width[cells.mixtures.column] = True
    allowed = np.array([column.evidence for column in schema.inputs])
    found = [
        (at, False, BLANK, 0.0, (0.0, np.inf, 0.0, np.inf))
        for at in np.flatnonzero(is_blank.any(axis=0) & allowed)
        if _differs_by_class(is_blank[:, at], codes, design_effect)
    ]
    columns = np.flatnonzero(has_width & allowed)
    for at, all_widths in zip(columns, _widths(cells, columns).T, strict=True):
        filled = ~is_blank[:, at]
        widths, values = all_widths[filled], cells.values[filled, at]
        if _differs_by_class(widths, codes[filled], design_effect) and _adds_to_value(
            widths, values, codes[filled], design_effect
        ):
            wide, ratios = widths[widths > 0], _ratios(widths, values)[widths > 0]
            limits = (
                wide.min() / REACH,
                wide.max() * REACH,
                ratios.min() / REACH,
                ratios.max() * REACH,
            )
            limits = (0, 1, 0, np.inf) if schema.n_levels[at] else limits
            found.append((at, True, np.nan, 0.0 if len(wide) < len(widths) else np.nan, limits))
    found.sort(key=lambda feature: feature[:2])
    return Evidence(*map(np.array, zip(*found, strict=True))) if found else Evidence()


def hide_evidence(cells: Cells, schema: Schema, seed: int) -> Cells:
    """Training cells in which the columns that must give no evidence all look exact.

    Trees would find blanks and widths even with no feature for them. So a blank gets the value of
    a random row, and a cell with a width its centre.
    """
    is_hidden, shapes = np.array([not column.evidence for column in schema.inputs]), cells.shapes
    values, rng = cells.values.copy(), np.random.default_rng(seed)
    for own in (values[:, at] for at in np.flatnonzero(is_hidden)):
        if not (is_blank := np.isnan(own)).all():
            own[is_blank] = rng.choice(own[~is_blank], np.count_nonzero(is_blank))
    is_kept = ~is_hidden[shapes.column] | np.isinf(shapes.corners).any(axis=1)
    return Cells(values, select(shapes, is_kept), cells.mixtures)


def _centred_ranks(values: Array) -> Array:
    _, group, ties = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(ties) - ties / 2 - len(values) / 2)[group]


def _bar(codes: Array, design_effect: float) -> float:
    from scipy.special import chdtri

    freedom = max(np.count_nonzero(np.bincount(codes)) - 1, 1)
    return design_effect * float(chdtri(freedom, SIGNIFICANCE))


def _differs_by_class(values: Array, codes: Array, design_effect: float) -> bool:
    """The Kruskal-Wallis test."""
    ranks = _centred_ranks(values)
    between = (np.bincount(codes, ranks) ** 2 / np.maximum(np.bincount(codes), 1)).sum()
    return bool(between > _bar(codes, design_effect) * (ranks**2).mean())


def _adds_to_value(widths: Array, values: Array, codes: Array, design_effect: float) -> bool:
    """The same test within strata of rows that have about the same value (van Elteren's)."""
    _, tie, sizes = np.unique(values, return_inverse=True, return_counts=True)
    is_long = 2 * sizes >= STRATUM_ROWS
    starts = (np.diff(np.cumsum(sizes) // STRATUM_ROWS, prepend=0) > 0) | is_long
    starts[1:] |= is_long[:-1]
    stratum = (np.cumsum(starts) - starts[0])[tie]
    count, ranks = np.bincount(stratum), _centred_ranks(widths)
    ranks /= np.sqrt((ranks**2).mean())
    ranks -= (np.bincount(stratum, ranks) / count)[stratum]
    variance = np.bincount(stratum, ranks**2) / np.maximum(count - 1, 1) + TREND_VARIANCE
    _, pair, alike = np.unique(stratum * (codes.max() + 1) + codes, False, True, True)
    variances = np.bincount(codes, (1 - alike[pair] / count[stratum]) * variance[stratum])
    varies = variances > 0
    squares = np.bincount(codes, ranks)[varies] ** 2 / variances[varies]
    return bool(varies.any() and squares.mean() * (varies.sum() - 1) > _bar(codes, design_effect))
