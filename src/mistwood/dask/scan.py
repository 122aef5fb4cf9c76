"""A first pass over the partitions, which counts their classes and infers one schema."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from mistwood.arrays import Array, Bools, Floats, Indices
from mistwood.cells.schema import Schema
from mistwood.constants import FOREST
from mistwood.dask.parts import Part, errors_of, join_tables
from mistwood.dask.tasks import compute, task
from mistwood.errors import InputError, notify
from mistwood.estimators.validation import read_weights
from mistwood.model.rare_levels import LevelCounts, count_levels
from mistwood.parsing.extend import merge_schemas, read_extending_schema
from mistwood.parsing.frames.frame import column_names
from mistwood.parsing.read import learn_cells
from mistwood.parsing.spellings import merge_spellings
from mistwood.parsing.targets.matching import respell
from mistwood.parsing.targets.read import join_classes, read_labels

SAMPLE_CELLS = 2_000_000  # in all, for the schema
MIN_SAMPLE = 5  # rows of each partition
MAX_NOTICES = 5


@dataclass(frozen=True)
class SampleSchema:
    """The schema of a sample, to which every partition may yet add levels and range."""

    schema: Schema
    columns: Any
    is_unread: Bools  # (n_partitions,): whether the sample left any of it out

    def widened_by(self, part: Part, number: int) -> tuple[Schema, LevelCounts]:
        """And the rows of each level, unless no column can have many."""
        if not len(part) or not (
            self.is_unread[number] or self.schema.n_levels.max() > FOREST.pooled_levels
        ):
            return self.schema, {}
        with errors_of(part):
            schema, cells = read_extending_schema(part.X, self.schema, self.columns)
        return schema, count_levels(schema, cells, np.ones(len(cells)), least=0)

    def merged(self, widened: Iterable[Schema]) -> Schema:
        return reduce(merge_schemas, widened, self.schema)


@dataclass(frozen=True)
class TableScan:
    """What holds for the whole table."""

    sample_schema: SampleSchema
    named: bool
    classes: Array  # (n_classes,), in the labels' own dtype
    class_rows: Floats  # (n_classes,)
    class_weights: Floats  # (n_classes,): sums of sample weights
    part_rows: Indices  # (n_partitions,)

    @property
    def n_rows(self) -> int:
        return int(self.part_rows.sum())

    def with_spellings_merged(self, target: str) -> "TableScan":
        """With `Yes` of one file and `yes` of another as one class, and `1` and `1.0` too."""
        if not isinstance(self.classes[0], str):
            return self
        counts = dict(zip(self.classes.tolist(), self.class_rows.tolist(), strict=True))
        names = merge_spellings(target, counts).values()
        merged = np.array(
            [name[:-2] if name.endswith(".0") and name[:-2] in counts else name for name in names],
            object,
        )
        classes, place = np.unique(merged, return_inverse=True)
        rows, weights = np.array(
            [np.bincount(place, self.class_rows), np.bincount(place, self.class_weights)]
        )
        return replace(self, classes=classes, class_rows=rows, class_weights=weights)


class PartitionScan(NamedTuple):
    sample: Part
    n_rows: int
    classes: Array  # (n_classes,), in the labels' own dtype
    totals: Floats  # (2, n_classes): rows and weights


def scan_table(parts: Sequence[Any], columns: Any) -> TableScan:
    """`parts` are tasks that each give a `Part`."""
    share = SAMPLE_CELLS // len(parts)
    scans = compute([task(_scan_partition, part, share, at) for at, part in enumerate(parts)])
    part_rows = np.array([scan.n_rows for scan in scans])
    _pass_on([notice for scan in scans for notice in scan.sample.notices])
    filled = [scan for scan in scans if scan.n_rows]
    if not filled:
        raise InputError("The table has no rows to learn from.")
    samples = [scan.sample for scan in filled]
    table = join_tables(samples)
    with errors_of(*samples):
        schema = learn_cells(table, columns)[0]
    classes, (rows, weights) = _count_classes(filled)
    unread = np.array([scan.n_rows > len(scan.sample) for scan in scans])
    sample_schema, named = SampleSchema(schema, columns, unread), column_names(table) is not None
    return TableScan(sample_schema, named, classes, rows, weights, part_rows)


def _scan_partition(part: Part, n_cells: int, number: int) -> PartitionScan:
    if not len(part):
        return PartitionScan(part, 0, np.empty(0), np.empty((2, 0)))
    with errors_of(part):
        labels, weights = read_labels(part.y), read_weights(part.weights, len(part))
    own = weights[labels.row]
    totals = [np.bincount(labels.code, each * labels.share) for each in (own > 0, own)]
    most = max(MIN_SAMPLE, n_cells // max(1, part.X.shape[1]))
    rows = np.random.default_rng(number).choice(len(part), min(most, len(part)), replace=False)
    return PartitionScan(part.take(np.sort(rows)), len(part), labels.classes, np.array(totals))


def _pass_on(notices: list[str]) -> None:
    for notice in notices[:MAX_NOTICES]:
        notify(notice)
    if len(notices) > MAX_NOTICES:
        notify(f"{len(notices) - MAX_NOTICES:,} more notices about single files are not shown.")


def _count_classes(scans: list[PartitionScan]) -> tuple[Array, Array]:
    model = max(
        (scan.classes for scan in scans),
        key=lambda own: (isinstance(own[0], str), own.dtype != bool),
    )
    # A partition that holds only the classes 1 and 2 of 1, 2 and `other` has them as numbers.
    found = [
        own if isinstance(own[0], str) == isinstance(model[0], str) else _as_texts(own, model)
        for own in (scan.classes for scan in scans)
    ]
    classes = reduce(join_classes, found, model)
    totals = np.zeros((2, len(classes)))
    for own, scan in zip(found, scans, strict=True):
        totals[:, np.searchsorted(classes, own)] += scan.totals
    return classes, totals


def _as_texts(numbers: Array, texts: Array) -> Array:
    return np.array(respell(numbers, texts), object)
