"""Cells to the features that the default forest reads."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mistwood.cells.table import Cells, Mixtures
from mistwood.encoding.completion import Factors, complete, learn_factors
from mistwood.encoding.directions import Directions, project
from mistwood.encoding.evidence import Evidence
from mistwood.encoding.scores import Scales, learn_scales, score_numbers, score_shapes
from mistwood.errors import InputError
from mistwood.threads import one_blas_thread
from mistwood.trees.jit import Array
from mistwood.trees.lanes import PACK
from mistwood.trees.layout import Blends, Features

NO_BLENDS = Blends()
NO_DIRECTIONS = Directions()
MOST_BLENDS = 16_000_000  # float32 holds their numbers exactly


@dataclass(frozen=True)
class ScoreEncoder:
    """The features are the columns, the `evidence` of their imprecision, and the directions.

    A number becomes a completed score, and a level stays as it is.
    """

    column_levels: Array
    evidence: Evidence
    scales: Scales
    factors: Factors
    directions: Directions = NO_DIRECTIONS

    @classmethod
    def learn(
        cls, cells: Cells, few: Cells, n_levels: Array, evidence: Evidence, seed: int, threads: int
    ) -> "ScoreEncoder":
        """With no directions yet. Completion is learnt from a `few` of the rows."""
        numeric = np.append(n_levels == 0, np.ones(len(evidence.column), bool))
        scales = learn_scales(_with_evidence(cells, evidence), numeric, seed, threads)
        none = np.empty((0, 0), np.float32)
        plain = cls(np.array(n_levels), evidence, scales, learn_factors(none, none, n_levels[:0]))
        features = plain.encode(few)
        varied = np.setdiff1d(np.flatnonzero(scales.knots.count > 1), plain.flags)
        with one_blas_thread():
            return replace(plain, factors=learn_factors(features.centre, features.spread, varied))

    @cached_property
    def n_levels(self) -> Array:
        """Of every feature."""
        n_derived = len(self.evidence.column) + len(self.directions.first) - 1
        return np.pad(self.column_levels, (0, n_derived))

    @property
    def blank_evidence(self) -> list[int]:
        return list(self.evidence.column[~self.evidence.is_width].tolist())

    def by_column(self, amounts: Array) -> Array:
        """From features, on the first axis, to columns and `blank_evidence`. Overwrites `amounts`.

        A width belongs to its column.
        """
        n_columns, (column, is_width, *_) = len(self.column_levels), self.evidence
        own = amounts[n_columns : n_columns + len(column)]
        amounts[column[is_width]] += own[is_width]
        n_blank = len(column) - np.count_nonzero(is_width)
        own[:n_blank] = own[~is_width]
        return amounts[: n_columns + n_blank]

    @cached_property
    def flags(self) -> Array:
        """The evidence features that take only two values, such as blank or not."""
        first = len(self.column_levels)
        return first + np.flatnonzero(self.scales.knots.count[first:] <= 2)

    def encode(self, cells: Cells, empty: Callable[..., Array] = np.empty) -> Features:
        """`empty` makes the largest arrays, for a caller that has room to lend."""
        given = _with_evidence(cells, self.evidence).values.T
        values, size = empty(given.shape, np.float64), (len(self.n_levels), len(cells))
        values[:] = given
        centre, spread = empty(size, np.float32), np.zeros(size, np.float32)
        vague, segments = np.zeros(size[0], np.bool_), np.empty(len(cells), np.int64)
        score_numbers(values, self.scales.knots, self.n_levels, centre, spread, vague, segments)
        if len(cells.shapes.row):
            row, column, corners, deviation = cells.shapes.for_kernels()
            score_shapes(row, column, corners, deviation, self.scales.knots, centre, spread, vague)
        if vague.any():
            complete(self.factors, centre, spread, np.empty(PACK * PACK, np.float32))
        project(self.directions, centre, spread, vague)
        blends = NO_BLENDS
        if len(cells.mixtures.row):
            blends = list_blends(cells.mixtures, centre)
            # The search for splits takes a mixture for missing; routing shares it among its levels.
            spread[cells.mixtures.column, cells.mixtures.row] = 1
            vague[cells.mixtures.column] = True
        return Features(centre, spread, vague, self.n_levels, blends)


def _with_evidence(cells: Cells, evidence: Evidence) -> Cells:
    if not len(evidence.column):
        return cells
    return replace(cells, values=np.hstack([cells.values, evidence.of(cells)]))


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
