"""Imprecision as evidence: a cell's width, or its being blank, may tell its class."""

import numpy as np

from mistwood.cells.table import Cells
from mistwood.trees.jit import Array

SIGNIFICANCE = 0.002
_BLANK = -1.0


def imprecision(cells: Cells, columns: Array) -> Array:
    """Rows × `columns`: a cell's width in its own units, or below 0 for a blank.

    A limit counts as exact. Its score already sets it apart, and a flag would only dilute splits.
    """
    widths = np.isnan(cells.values[:, columns]) * _BLANK
    place = np.full(cells.values.shape[1], -1)
    place[columns] = np.arange(len(columns))
    shapes, mixtures = cells.shapes, cells.mixtures
    if len(shapes.row):
        own = place[shapes.column] >= 0
        width = shapes.corners[own, 3] / 2 - shapes.corners[own, 0] / 2 + shapes.deviation[own]
        widths[shapes.row[own], place[shapes.column[own]]] = np.where(np.isinf(width), 0, width)
    if len(mixtures.row):
        own = place[mixtures.column] >= 0
        widths[mixtures.row[own], place[mixtures.column[own]]] = 1
    return widths


def telling_columns(cells: Cells, codes: Array) -> Array:
    """The columns whose imprecision differs between classes, by the Kruskal-Wallis test.

    The others would only dilute the choice of splits.
    """
    from scipy.special import chdtri

    vague: Array = np.isnan(cells.values).any(axis=0)
    vague[cells.shapes.column] = vague[cells.mixtures.column] = True
    columns, counts = np.flatnonzero(vague), np.bincount(codes)
    bar = chdtri(max(np.count_nonzero(counts) - 1, 1), SIGNIFICANCE)
    telling = []
    for widths in imprecision(cells, columns).T if len(columns) else ():
        _, group, ties = np.unique(widths, return_inverse=True, return_counts=True)
        ranks = (np.cumsum(ties) - ties / 2 - len(codes) / 2)[group]
        between = (np.bincount(codes, ranks) ** 2 / np.maximum(counts, 1)).sum()
        telling.append(between > bar * (ranks**2).mean())
    return columns[np.array(telling, bool)]
