"""Columns that report bands, such as `0-10`, `10-30` and `30-100`. Their scale is a staircase."""

import numpy as np

from mistwood.cells.table import Cells
from mistwood.trees.jit import Array

MOST_STEPS = 42  # of three knots each
BANDED_SHARE = 0.8  # of the filled cells are bands or limits
SCREENED_CELLS = 200


def find_bands(cells: Cells) -> dict[int, Array]:
    """By banded column, bands × (low, high): a few intervals that recur and do not overlap."""
    shapes, found = cells.shapes, {}
    edges = np.searchsorted(shapes.column, np.arange(cells.values.shape[1] + 1))
    for column in np.flatnonzero(np.diff(edges)).tolist():
        corners = shapes.corners[edges[column] : edges[column + 1]]
        n_filled = np.count_nonzero(~np.isnan(cells.values[:, column]))
        if len(corners) < BANDED_SHARE * n_filled:
            continue
        if len(np.unique(corners[:SCREENED_CELLS, 0])) > MOST_STEPS:
            continue
        a, b, c, d = corners.T
        is_flat, is_closed = (a == b) & (b < c) & (c == d), np.isfinite(a) & np.isfinite(d)
        pairs = np.column_stack([a, d])[is_flat & is_closed]
        ends, counts = np.unique(pairs.view(complex), return_counts=True)
        bands = ends.view(float).reshape(-1, 2)
        is_usual = counts * MOST_STEPS**2 > n_filled if len(bands) else counts > 0
        for chosen in (bands, bands[is_usual & (counts > 1)]):
            if 0 < len(chosen) <= MOST_STEPS and (chosen[1:, 0] >= chosen[:-1, 1]).all():
                n_banded = counts[np.isin(ends, chosen.view(complex))].sum() + (~is_closed).sum()
                if n_banded >= max(BANDED_SHARE * n_filled, 2 * len(chosen)):
                    found[column] = chosen
                break
    return found


def band_of(values: Array, bands: Array) -> Array:
    """The band that each value lies strictly within, or -1."""
    place = np.searchsorted(bands[:, 0], values) - 1
    return np.where((place >= 0) & (values < bands[place, 1]), place, -1)
