"""The training rows that an incremental model keeps."""

from dataclasses import dataclass, replace

import numpy as np

from mistwood.arrays import Array, Floats, Hashes
from mistwood.cells.labels import Labels, join_labels
from mistwood.cells.schema import Schema
from mistwood.cells.table import Cells, Mixtures, Trapezoids, append_entries
from mistwood.model.training import TrainingSet


@dataclass(frozen=True)
class KeptRows:
    """A level takes a byte if it can, and a number is kept as it is. Only inputs are here."""

    schema: Schema  # with every level, of which a model may keep fewer
    levels: Array  # (n_rows, n_categorical), unsigned: the level plus 1, or 0 for a blank
    numbers: Floats  # (n_rows, n_other_inputs)
    trapezoids: Trapezoids
    mixtures: Mixtures
    labels: Labels
    weights: Floats  # (n_rows,)
    keys: Hashes | None = None  # (n_rows,): digests of the declared group keys

    def __len__(self) -> int:
        return len(self.weights)

    @classmethod
    def of(cls, training: TrainingSet) -> "KeptRows":
        cells, n_levels = training.cells, training.schema.n_levels
        levels = np.fmax(cells.values[:, n_levels > 0] + 1, 0)
        levels = levels.astype(np.min_scalar_type(n_levels.max()), order="C")
        numbers = np.ascontiguousarray(cells.values[:, n_levels == 0])
        rest = cells.trapezoids, cells.mixtures, training.labels, training.weights, training.keys
        return cls(training.schema, levels, numbers, *rest)

    def training(self) -> TrainingSet:
        schema = self.schema
        values = np.empty((len(self), len(schema.inputs))) if self.levels.size else self.numbers
        if self.levels.size:
            values[:, schema.n_levels > 0] = np.where(self.levels > 0, self.levels - 1.0, np.nan)
            values[:, schema.n_levels == 0] = self.numbers
        cells = Cells(values, self.trapezoids, self.mixtures)
        return TrainingSet(schema, cells, self.labels, self.weights, keys=self.keys)

    def newest(self, count: int | None) -> "KeptRows":
        if count is None or len(self) <= count:
            return self
        rows = np.arange(len(self) - count, len(self))
        cells = Cells(self.numbers, self.trapezoids, self.mixtures).take(rows)
        return replace(
            self,
            levels=self.levels[rows],
            numbers=cells.values,
            trapezoids=cells.trapezoids,
            mixtures=cells.mixtures,
            labels=self.labels.take(rows),
            weights=self.weights[rows],
            keys=None if self.keys is None else self.keys[rows],
        )

    def extended(self, batch: TrainingSet) -> "KeptRows":
        """With more rows, which have the same levels and classes."""
        new = KeptRows.of(batch)
        return KeptRows(
            batch.schema,
            np.concatenate([self.levels, new.levels]),
            np.concatenate([self.numbers, new.numbers]),
            append_entries(self.trapezoids, new.trapezoids, len(self)),
            append_entries(self.mixtures, new.mixtures, len(self)),
            join_labels([self.labels, new.labels]),
            np.concatenate([self.weights, new.weights]),
            None if self.keys is None or new.keys is None else np.append(self.keys, new.keys),
        )
