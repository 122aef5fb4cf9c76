"""Labelled rows of a partition, parsed and ready to travel."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from mistwood.cells.classes import among_known
from mistwood.cells.group_keys import NO_KEY, read_keys
from mistwood.cells.labels import Labels, join_labels, read_labels
from mistwood.cells.reading import read_cells
from mistwood.cells.schema import Schema
from mistwood.cells.table import Cells, join_cells
from mistwood.dask.parts import Part, errors_of
from mistwood.dask.survey import Survey
from mistwood.errors import InputError
from mistwood.estimators.weights import NO_WEIGHT, read_weights
from mistwood.learners.training import Stem, Training, class_factors, weigh_rows
from mistwood.trees.jit import Array


class Rows(NamedTuple):
    """Unlike a Training, they carry no schema and no list of classes."""

    cells: Cells
    labels: Labels
    weights: Array  # with the class weights
    numbers: Array  # each row's place in the whole table
    buckets: Array  # rows × the trunks that they have gone down
    keys: Array  # rows × (the digest of a declared group key, if there is one)

    def take(self, rows: Array | slice) -> "Rows":
        cells, labels = self.cells.take(rows), self.labels.take(rows)
        return Rows(cells, labels, *(np.asarray(part)[rows] for part in self[2:]))

    def where(self, chosen: Array) -> "Rows":
        return self if chosen.all() else self.take(np.flatnonzero(chosen))

    def without_keys(self, split: Array) -> "Rows":
        """With the groups that are too large to hold out taken apart."""
        return self._replace(keys=np.where(np.isin(self.keys, split), np.uint64(NO_KEY), self.keys))


def join_rows(pieces: Sequence[Rows]) -> Rows:
    if len(pieces) == 1:
        return pieces[0]
    cells, labels, *others = zip(*pieces, strict=True)
    return Rows(join_cells(cells), join_labels(labels), *map(np.concatenate, others))


def rounded(rows: Rows) -> Rows:
    """With numbers in half the bytes, for the journey only."""
    with np.errstate(over="ignore"):
        return _with_values(rows, rows.cells.values.astype(np.float32, order="C"))


def widened(rows: Rows) -> Rows:
    return _with_values(rows, rows.cells.values.astype(np.float64, copy=False))


def _with_values(rows: Rows, values: Array) -> Rows:
    return rows._replace(cells=replace(rows.cells, values=values))


class Unread(NamedTuple):
    """Rows whose cells are still as the user wrote them, since the schema may be yet to come."""

    part: Part
    labels: Labels
    weights: Array
    numbers: Array

    def where(self, chosen: Array) -> "Unread":
        if chosen.all():
            return self
        rows = np.flatnonzero(chosen)
        part, labels = self.part.take(rows), self.labels.take(rows)
        return Unread(part, labels, self.weights[rows], self.numbers[rows])

    def read(self, schema: Schema) -> Rows:
        cells = Cells(np.empty((0, len(schema.inputs))))
        keys = np.empty((len(self.part), int(schema.group is not None)), np.uint64)
        if len(self.part):
            with errors_of(self.part):
                cells = read_cells(self.part.X, schema, "missing")
                if schema.group is not None:
                    keys[:, 0] = read_keys(self.part.X, schema)
        return Rows(cells, self.labels, self.weights, self.numbers, np.empty((len(cells), 0)), keys)


@dataclass(frozen=True)
class Census:
    """What gives the rows of every partition their classes, weights and numbers alike."""

    classes: Array
    factors: Array  # on the weights of each class
    class_rows: Array  # that have any weight
    weight: float  # of them all
    starts: Array  # the number of each partition's first row

    @classmethod
    def of(cls, survey: Survey, class_weight: Mapping[Any, float] | str | None) -> "Census":
        factors = class_factors(class_weight, survey.classes, survey.class_weights)
        if not (weight := float(factors @ survey.class_weights)):
            raise InputError(NO_WEIGHT)
        starts = np.cumsum(survey.part_rows) - survey.part_rows
        return cls(survey.classes, factors, survey.class_rows * (factors > 0), weight, starts)

    @property
    def n_rows(self) -> int:
        return round(float(self.class_rows.sum()))

    def enrol(self, part: Part, number: int) -> Unread:
        """The rows of a partition that have any weight."""
        labels = replace(among_known(read_labels(part.y), self.classes), classes=self.classes[:0])
        weights = weigh_rows(read_weights(part.weights, len(part)), labels, self.factors)
        numbers = self.starts[number] + np.arange(len(part))
        return Unread(part, labels, weights, numbers).where(weights > 0)

    def training(self, rows: Rows, schema: Schema, stem: Stem | None = None) -> Training:
        labels = replace(rows.labels, classes=self.classes)
        keys = rows.keys[:, 0] if rows.keys.size else None
        return Training(schema, rows.cells, labels, rows.weights, stem=stem, keys=keys)
