"""Between four corners for every row and the compact form, where plain numbers cost nothing."""

import numpy as np

from mistwood.arrays import Bools, Floats, Indices
from mistwood.cells.table import ColumnCells, Trapezoids

ABOUT_WIDTH = 0.1  # `~x` is the triangle that reaches this share of |x| to each side of x
_BLOCK = 8192  # so many trapezoids stay in the processor's cache


def interval(low: Floats | float, high: Floats | float) -> Floats:
    """The corners of intervals. An infinite end makes a one-sided limit."""
    return np.stack(np.broadcast_arrays(low, low, high, high), axis=-1)


def about(centre: Floats) -> Floats:
    """The corners of `~centre`."""
    reach = ABOUT_WIDTH * np.abs(centre)
    return np.stack([centre - reach, centre, centre, centre + reach], axis=-1)


def is_reversed(corners: Floats) -> Bools:
    """Which trapezoids have a corner below the one before it."""
    a, b, c, d = corners.T
    return np.asarray((b < a) | (c < b) | (d < c))


def point_estimates(corners: Floats) -> Floats:
    """The centre of gravity of each trapezoid, or the finite edge of a one-sided one."""
    if len(corners) > _BLOCK:
        starts = range(0, len(corners), _BLOCK)
        return np.concatenate([point_estimates(corners[at : at + _BLOCK]) for at in starts])
    a, b, c, d = np.multiply(corners.T, 0.5, order="C")  # Halved, so that no difference overflows.
    with np.errstate(invalid="ignore", divide="ignore"):
        centre = a + d
        if len(skewed := np.flatnonzero(np.abs((b - a) - (d - c)) > 0)):
            low, width = a[skewed], d[skewed] - a[skewed]
            rise, fall = (b[skewed] - low) / width, (c[skewed] - low) / width
            share = (1 + fall + fall**2 - rise**2) / (3 * (1 + fall - rise))
            centre[skewed] = 2 * (low + share * width)
        np.add(a, b, out=centre, where=np.isinf(d))
        np.add(c, d, out=centre, where=np.isinf(a))
    centre[np.isinf(centre)] = np.nan
    np.copyto(centre, corners[:, 0], where=a == d)
    return centre


def compact(values: Floats, rows: Indices, corners: Floats, deviation: Floats) -> ColumnCells:
    """Set `rows` of a column to trapezoids, listing only the imprecise. Overwrites `values`."""
    centres = point_estimates(corners)
    values[rows] = centres
    kept = ((corners[:, 0] < corners[:, 3]) | (deviation > 0)) & ~np.isnan(centres)
    column = np.zeros(np.count_nonzero(kept), np.int64)
    if len(column) < len(rows):
        rows, corners, deviation = rows[kept], corners.compress(kept, axis=0), deviation[kept]
    return ColumnCells(values, Trapezoids(rows, column, corners, deviation))


def expand(cells: ColumnCells) -> tuple[Floats, Floats]:
    """The corners and the deviation of every row."""
    corners, deviation = interval(cells.values, cells.values), np.zeros(len(cells.values))
    corners[cells.trapezoids.row] = cells.trapezoids.corners
    deviation[cells.trapezoids.row] = cells.trapezoids.deviation
    return corners, deviation
