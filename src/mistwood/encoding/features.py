"""Cells to the features that the default forest reads."""

from dataclasses import dataclass

import numpy as np

from mistwood.cells.table import Cells, Mixtures
from mistwood.encoding.scores import Scales, learn_scales, score_numbers, score_shapes
from mistwood.errors import InputError
from mistwood.trees.jit import Array
from mistwood.trees.layout import Blends, Features

NO_BLENDS = Blends()
MOST_BLENDS = 16_000_000  # float32 holds their numbers exactly


@dataclass(frozen=True)
class ScoreEncoder:
    """One feature per column: a score for a number, and a level as it is."""

    scales: Scales
    n_levels: Array

    @classmethod
    def learn(cls, cells: Cells, n_levels: Array, seed: int, threads: int) -> "ScoreEncoder":
        return cls(learn_scales(cells, n_levels == 0, seed, threads), np.array(n_levels))

    def encode(self, cells: Cells) -> Features:
        values = np.array(cells.values.T, order="C")
        centre, spread = np.empty(values.shape, np.float32), np.zeros(values.shape, np.float32)
        vague = np.zeros(len(values), np.bool_)
        segments = np.empty(len(cells), np.int64)
        score_numbers(values, self.scales.knots, self.n_levels, centre, spread, vague, segments)
        if len(cells.shapes.row):
            row, column, corners, deviation = cells.shapes.for_kernels()
            score_shapes(row, column, corners, deviation, self.scales.knots, centre, spread, vague)
        blends = NO_BLENDS
        if len(cells.mixtures.row):
            blends = list_blends(cells.mixtures, centre)
            # The search for splits takes a mixture for missing; routing shares it among its levels.
            spread[cells.mixtures.column, cells.mixtures.row] = 1
            vague[cells.mixtures.column] = True
        return Features(centre, spread, vague, self.n_levels, blends)


def list_blends(mixtures: Mixtures, centre: Array) -> Blends:
    """Number the mixtures, and write a reference to each in `centre`."""
    row, column = mixtures.row, mixtures.column
    first = np.flatnonzero((np.diff(row, prepend=-1) != 0) | (np.diff(column, prepend=-1) != 0))
    if len(first) > MOST_BLENDS:
        raise InputError(f"At most {MOST_BLENDS:,} cells may belong to several sets or levels.")
    centre[column[first], row[first]] = -2 - np.arange(len(first))
    return Blends(
        np.append(first, len(row)), np.array(mixtures.level), mixtures.share.astype(np.float32)
    )
