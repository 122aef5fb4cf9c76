"""The training rows that an incremental model keeps."""

from dataclasses import dataclass

import numpy as np

from mistwood.cells.labels import Labels, join_labels
from mistwood.cells.schema import Schema
from mistwood.cells.table import Cells, Mixtures, Shapes, append_entries
from mistwood.learners.training import Training
from mistwood.trees.jit import Array


@dataclass(frozen=True)
class RowStore:
    """A level takes a byte if it can, and a number is kept as it is. Only inputs are here."""

    levels: Array  # rows × categorical columns: the level plus 1, or 0 for a blank
    numbers: Array  # rows × the other columns
    shapes: Shapes
    mixtures: Mixtures
    labels: Labels
    weights: Array

    def __len__(self) -> int:
        return len(self.weights)

    @classmethod
    def of(cls, training: Training) -> "RowStore":
        cells, n_levels = training.cells, training.schema.n_levels
        levels = np.fmax(cells.values[:, n_levels > 0] + 1, 0)
        levels = levels.astype(np.min_scalar_type(n_levels.max()), order="C")
        numbers = np.ascontiguousarray(cells.values[:, n_levels == 0])
        return cls(levels, numbers, cells.shapes, cells.mixtures, training.labels, training.weights)

    def training(self, schema: Schema) -> Training:
        values = np.empty((len(self), len(schema.inputs))) if self.levels.size else self.numbers
        if self.levels.size:
            values[:, schema.n_levels > 0] = np.where(self.levels > 0, self.levels - 1.0, np.nan)
            values[:, schema.n_levels == 0] = self.numbers
        return Training(
            schema, Cells(values, self.shapes, self.mixtures), self.labels, self.weights
        )

    def newest(self, count: int | None) -> "RowStore":
        if count is None or len(self) <= count:
            return self
        rows = np.arange(len(self) - count, len(self))
        cells = Cells(self.numbers, self.shapes, self.mixtures).take(rows)
        labels, weights = self.labels.take(rows), self.weights[rows]
        return RowStore(
            self.levels[rows], cells.values, cells.shapes, cells.mixtures, labels, weights
        )

    def extended(self, batch: Training) -> "RowStore":
        """With more rows, which are under the same schema and classes."""
        new = RowStore.of(batch)
        return RowStore(
            np.concatenate([self.levels, new.levels]),
            np.concatenate([self.numbers, new.numbers]),
            append_entries(self.shapes, new.shapes, len(self)),
            append_entries(self.mixtures, new.mixtures, len(self)),
            join_labels([self.labels, new.labels]),
            np.concatenate([self.weights, new.weights]),
        )
