"""Labelled rows of a partition, parsed and ready to travel."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from mistwood.arrays import Array, Floats, Hashes, Indices
from mistwood.cells.labels import Labels, join_labels
from mistwood.cells.schema import Schema
from mistwood.cells.table import Cells, join_cells
from mistwood.dask.parts import Part, errors_of
from mistwood.dask.scan import TableScan
from mistwood.errors import InputError
from mistwood.estimators.validation import NO_WEIGHT, read_weights
from mistwood.model.training import DatasetContext, TrainingSet, class_factors, weigh_rows
from mistwood.parsing.group_keys import NO_KEY, read_keys
from mistwood.parsing.read import read_cells
from mistwood.parsing.targets.matching import among_known
from mistwood.parsing.targets.read import read_labels


class ParsedRows(NamedTuple):
    """Unlike a TrainingSet, they carry no schema and no list of classes."""

    cells: Cells
    labels: Labels
    weights: Floats  # (n_rows,), with the class weights
    numbers: Indices  # (n_rows,): each row's place in the whole table
    buckets: Array  # (n_rows, n_trunks) int32, once they have gone down the trunks
    keys: Hashes  # (n_rows, 1) digests of a declared group key, or (n_rows, 0)

    def take(self, rows: Array | slice) -> "ParsedRows":
        cells, labels = self.cells.take(rows), self.labels.take(rows)
        return ParsedRows._make([cells, labels, *(part[rows] for part in self[2:])])

    def where(self, chosen: Array) -> "ParsedRows":
        return self if chosen.all() else self.take(np.flatnonzero(chosen))

    def without_keys(self, split: Array) -> "ParsedRows":
        """With the groups that are too large to hold out taken apart."""
        return self._replace(keys=np.where(np.isin(self.keys, split), np.uint64(NO_KEY), self.keys))


def join_rows(pieces: Sequence[ParsedRows]) -> ParsedRows:
    if len(pieces) == 1:
        return pieces[0]
    cells, labels, *others = zip(*pieces, strict=True)
    return ParsedRows(join_cells(cells), join_labels(labels), *map(np.concatenate, others))


def rounded(rows: ParsedRows) -> ParsedRows:
    """With numbers in half the bytes, for the journey only."""
    with np.errstate(over="ignore"):
        return _with_values(rows, rows.cells.values.astype(np.float32, order="C"))


def widened(rows: ParsedRows) -> ParsedRows:
    return _with_values(rows, rows.cells.values.astype(np.float64, copy=False))


def _with_values(rows: ParsedRows, values: Array) -> ParsedRows:
    return rows._replace(cells=replace(rows.cells, values=values))


class RawRows(NamedTuple):
    """Rows whose cells are still as the user wrote them, since the schema may be yet to come."""

    part: Part
    labels: Labels
    weights: Floats  # (n_rows,)
    numbers: Indices  # (n_rows,)

    def where(self, chosen: Array) -> "RawRows":
        if chosen.all():
            return self
        rows = np.flatnonzero(chosen)
        part, labels = self.part.take(rows), self.labels.take(rows)
        return RawRows(part, labels, self.weights[rows], self.numbers[rows])

    def read(self, schema: Schema) -> ParsedRows:
        cells = Cells(np.empty((0, len(schema.inputs))))
        keys = np.empty((len(self.part), int(schema.group is not None)), np.uint64)
        if len(self.part):
            with errors_of(self.part):
                cells = read_cells(self.part.X, schema, "missing")
                if schema.group is not None:
                    keys[:, 0] = read_keys(self.part.X, schema)
        return ParsedRows(
            cells, self.labels, self.weights, self.numbers, np.empty((len(cells), 0)), keys
        )


@dataclass(frozen=True)
class ClassTotals:
    """What gives the rows of every partition their classes, weights and numbers alike."""

    classes: Array  # (n_classes,), in the labels' own dtype
    factors: Floats  # (n_classes,), on the weights
    class_rows: Floats  # (n_classes,): rows that have any weight
    weight: float  # of them all
    starts: Indices  # (n_partitions,): the number of each one's first row

    @classmethod
    def of(cls, scan: TableScan, class_weight: Mapping[Any, float] | str | None) -> "ClassTotals":
        factors = class_factors(class_weight, scan.classes, scan.class_weights)
        if not (weight := float(factors @ scan.class_weights)):
            raise InputError(NO_WEIGHT)
        starts = np.cumsum(scan.part_rows) - scan.part_rows
        return cls(scan.classes, factors, scan.class_rows * (factors > 0), weight, starts)

    @property
    def n_rows(self) -> int:
        return round(float(self.class_rows.sum()))

    def index_rows(self, part: Part, number: int) -> RawRows:
        """The rows of a partition that have any weight."""
        labels = replace(among_known(read_labels(part.y), self.classes), classes=self.classes[:0])
        weights = weigh_rows(read_weights(part.weights, len(part)), labels, self.factors)
        numbers = self.starts[number] + np.arange(len(part))
        return RawRows(part, labels, weights, numbers).where(weights > 0)

    def training(
        self, rows: ParsedRows, schema: Schema, shard_of: DatasetContext | None = None
    ) -> TrainingSet:
        labels = replace(rows.labels, classes=self.classes)
        keys = rows.keys[:, 0] if rows.keys.size else None
        return TrainingSet(schema, rows.cells, labels, rows.weights, shard_of=shard_of, keys=keys)
