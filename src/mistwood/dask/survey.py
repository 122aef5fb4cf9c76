"""A first pass over the partitions, which counts their classes and drafts one schema."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from mistwood.cells import levels
from mistwood.cells.classes import respell
from mistwood.cells.frames import column_names
from mistwood.cells.growth import grow_cells
from mistwood.cells.labels import join_classes, read_labels
from mistwood.cells.reading import learn_cells
from mistwood.cells.schema import Column, Schema
from mistwood.cells.spellings import merge_spellings
from mistwood.dask.parts import Part, errors_of, join_tables
from mistwood.dask.tasks import compute, task
from mistwood.errors import InputError, notify
from mistwood.estimators.weights import read_weights
from mistwood.learners.rare_levels import MANY_LEVELS, LevelCounts, count_levels
from mistwood.trees.jit import Array

SAMPLE_CELLS = 2_000_000  # in all, for the schema
LEAST_SAMPLE = 5  # rows of each partition
MOST_NOTICES = 5


@dataclass(frozen=True)
class Draft:
    """The schema of a sample, to which every partition may yet add levels and range."""

    schema: Schema
    columns: Any
    is_unread: Array  # for each partition: whether the sample left any of it out

    def widened_by(self, part: Part, number: int) -> tuple[Schema, LevelCounts]:
        """And the rows of each level, unless no column can have many."""
        if not len(part) or not (
            self.is_unread[number] or self.schema.n_levels.max() > MANY_LEVELS
        ):
            return self.schema, {}
        with errors_of(part):
            schema, cells = grow_cells(part.X, self.schema, self.columns)
        return schema, count_levels(schema, cells, np.ones(len(cells)), least=0)

    def merged(self, widened: Iterable[Schema]) -> Schema:
        return reduce(_merge_schemas, widened, self.schema)


@dataclass(frozen=True)
class Survey:
    """What holds for the whole table."""

    draft: Draft
    named: bool
    classes: Array
    class_rows: Array
    class_weights: Array  # the sum of each class's sample weights
    part_rows: Array

    @property
    def n_rows(self) -> int:
        return int(self.part_rows.sum())

    def with_spellings_merged(self, target: str) -> "Survey":
        """With `Yes` of one file and `yes` of another as one class, as they are within a file."""
        if not isinstance(self.classes[0], str):
            return self
        counts = dict(zip(self.classes.tolist(), self.class_rows.tolist(), strict=True))
        merged = np.array(list(merge_spellings(target, counts).values()), object)
        classes, place = np.unique(merged, return_inverse=True)
        rows, weights = (np.bincount(place, each) for each in (self.class_rows, self.class_weights))
        return replace(self, classes=classes, class_rows=rows, class_weights=weights)


class _Glance(NamedTuple):
    sample: Part
    n_rows: int
    classes: Array
    totals: Array  # rows and weights × classes


def survey_table(parts: Sequence[Any], columns: Any) -> Survey:
    """`parts` are tasks that each give a `Part`."""
    share = SAMPLE_CELLS // len(parts)
    glances = compute([task(_glance, part, share, at) for at, part in enumerate(parts)])
    part_rows = np.array([glance.n_rows for glance in glances])
    _pass_on([notice for glance in glances for notice in glance.sample.notices])
    filled = [glance for glance in glances if glance.n_rows]
    if not filled:
        raise InputError("The table has no rows to learn from.")
    samples = [glance.sample for glance in filled]
    table = join_tables(samples)
    with errors_of(*samples):
        schema = learn_cells(table, columns)[0]
    classes, (rows, weights) = _count_classes(filled)
    unread = np.array([glance.n_rows > len(glance.sample) for glance in glances])
    draft, named = Draft(schema, columns, unread), column_names(table) is not None
    return Survey(draft, named, classes, rows, weights, part_rows)


def _glance(part: Part, n_cells: int, number: int) -> _Glance:
    if not len(part):
        return _Glance(part, 0, np.empty(0), np.empty((2, 0)))
    with errors_of(part):
        labels, weights = read_labels(part.y), read_weights(part.weights, len(part))
    own = weights[labels.row]
    totals = [np.bincount(labels.code, each * labels.share) for each in (own > 0, own)]
    most = max(LEAST_SAMPLE, n_cells // max(1, part.X.shape[1]))
    rows = np.random.default_rng(number).choice(len(part), min(most, len(part)), replace=False)
    return _Glance(part.take(np.sort(rows)), len(part), labels.classes, np.array(totals))


def _pass_on(notices: list[str]) -> None:
    for notice in notices[:MOST_NOTICES]:
        notify(notice)
    if len(notices) > MOST_NOTICES:
        notify(f"{len(notices) - MOST_NOTICES:,} more notices about single files are not shown.")


def _count_classes(glances: list[_Glance]) -> tuple[Array, Array]:
    model = max(
        (glance.classes for glance in glances),
        key=lambda own: (isinstance(own[0], str), own.dtype != bool),
    )
    # A partition that holds only the classes 1 and 2 of 1, 2 and `other` has them as numbers.
    found = [
        own if isinstance(own[0], str) == isinstance(model[0], str) else _as_texts(own, model)
        for own in (glance.classes for glance in glances)
    ]
    classes = reduce(join_classes, found, model)
    totals = np.zeros((2, len(classes)))
    for own, glance in zip(found, glances, strict=True):
        totals[:, np.searchsorted(classes, own)] += glance.totals
    return classes, totals


def _as_texts(numbers: Array, texts: Array) -> Array:
    return np.array(respell(numbers, texts), object)


def _merge_schemas(known: Schema, found: Schema) -> Schema:
    return replace(known, inputs=tuple(map(_merge_columns, known.inputs, found.inputs)))


def _merge_columns(known: Column, found: Column) -> Column:
    if known.blank or found.blank or known == found:
        return found if known.blank else known
    if known.kind != found.kind:
        raise InputError(
            f"Column {known.name!r} is {known.kind} in one partition and {found.kind} in another. "
            "Declare which it is."
        )
    if known.kind == "categorical":
        is_new = levels.find_levels(list(found.levels), known) == levels.UNKNOWN
        added = {name for name, new in zip(found.levels, is_new, strict=True) if new}
        return replace(known, levels=levels.sorted_levels(known.name, added | set(known.levels)))
    lowest, highest = min(known.lowest, found.lowest), max(known.highest, found.highest)
    return replace(known, lowest=lowest, highest=highest)
