"""Columns that report bands, such as `0-10`, `10-30` and `30-100`. Their scale is a staircase."""

import numpy as np

from mistwood.arrays import Array
from mistwood.cells.table import Cells
from mistwood.constants import FOREST

MAX_STEPS = FOREST.n_knots // 3  # of three knots each
SCREENED_CELLS = 200


def find_bands(cells: Cells) -> dict[int, Array]:
    """By banded column, bands × (low, high): a few intervals that recur and do not overlap."""
    trapezoids, found = cells.trapezoids, {}
    edges = np.searchsorted(trapezoids.column, np.arange(cells.values.shape[1] + 1))
    for column in np.flatnonzero(np.diff(edges)).tolist():
        corners = trapezoids.corners[edges[column] : edges[column + 1]]
        n_filled = np.count_nonzero(~np.isnan(cells.values[:, column]))
        if len(corners) < FOREST.banded_share * n_filled:
            continue
        if len(np.unique(corners[:SCREENED_CELLS, 0])) > MAX_STEPS:
            continue
        a, b, c, d = corners.T
        is_flat, is_closed = (a == b) & (b < c) & (c == d), np.isfinite(a) & np.isfinite(d)
        pairs = np.column_stack([a, d])[is_flat & is_closed]
        ends, counts = np.unique(pairs.view(complex), return_counts=True)
        bands = ends.view(float).reshape(-1, 2)
        is_usual = counts * MAX_STEPS**2 > n_filled if len(bands) else counts > 0
        for chosen in (bands, bands[is_usual & (counts > 1)]):
            if 0 < len(chosen) <= MAX_STEPS and (chosen[1:, 0] >= chosen[:-1, 1]).all():
                n_banded = counts[np.isin(ends, chosen.view(complex))].sum() + (~is_closed).sum()
                if n_banded >= max(FOREST.banded_share * n_filled, 2 * len(chosen)):
                    found[column] = chosen
                break
    return found


def band_of(values: Array, bands: Array) -> Array:
    """The band that each value lies strictly within, or -1."""
    place = np.searchsorted(bands[:, 0], values) - 1
    return np.where((place >= 0) & (values < bands[place, 1]), place, -1)
