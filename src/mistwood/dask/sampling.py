"""A second pass, for two samples: a study to plan the forest on, and a trial to judge it by."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mistwood.cells.group_keys import checked_keys, read_keys
from mistwood.cells.schema import Schema
from mistwood.cells.table import Cells
from mistwood.dask.parts import Part, errors_of
from mistwood.dask.rows import Census, Rows, Unread, join_rows
from mistwood.dask.survey import Draft
from mistwood.learners.out_of_bag import TUNING_ROWS
from mistwood.learners.rare_levels import LevelCounts
from mistwood.learners.recipe import Recipe
from mistwood.trees.jit import Array

TRIAL_ROWS = 10_000


class Rates(NamedTuple):
    """The chances that a row is drawn. No row is in both samples, so the judge is not flattered."""

    study: Array  # for each class
    trial: float


class Drawn(NamedTuple):
    """What one partition gives to the schema and to the samples."""

    schema: Schema
    level_counts: LevelCounts
    rows: Unread
    on_trial: Array


@dataclass(frozen=True)
class Sampler:
    draft: Draft
    census: Census
    shard_rows: int
    seed: int

    @property
    def takes_all(self) -> bool:
        return self.census.n_rows <= self.shard_rows

    @property
    def rates(self) -> Rates:
        """Half of the study mirrors the table, and the classes share the other half equally."""
        class_rows, n_rows = self.census.class_rows, self.census.n_rows
        if self.takes_all:
            return Rates(np.ones(len(class_rows)), 0)
        trial = min(TRIAL_ROWS, max(TUNING_ROWS, self.shard_rows / 3), n_rows / 3) / n_rows
        equal = 1 / np.maximum(np.count_nonzero(class_rows) * class_rows, 1)
        return Rates(np.minimum(self.shard_rows / 2 * (1 / n_rows + equal), 1 - trial), trial)

    def draw(self, part: Part, number: int) -> Drawn:
        rows, rates = self.census.enrol(part, number), self.rates
        if (group := self.draft.schema.group) is not None:
            with errors_of(part):
                checked_keys(read_keys(part.X, self.draft.schema), group)
        luck = np.random.default_rng([self.seed, number]).random(len(rows.numbers))
        on_trial = luck >= 1 - rates.trial
        chosen = on_trial | (luck < rates.study[rows.labels.codes])
        return Drawn(*self.draft.widened_by(part, number), rows.where(chosen), on_trial[chosen])

    def gather(self, drawn: list[Drawn], recipe: Recipe) -> tuple[Schema, Rows, Rows]:
        """The whole table's schema, the study sample and the trial sample."""
        schema = self.draft.merged(own.schema for own in drawn)
        if not self.takes_all:
            schema = recipe.schema_for(schema, lambda: _add_up(drawn))
        rows = join_rows([own.rows.read(schema) for own in drawn])
        on_trial = np.concatenate([own.on_trial for own in drawn])
        return schema, rows.where(~on_trial), rows.where(on_trial)


def _add_up(drawn: list[Drawn]) -> LevelCounts:
    totals: LevelCounts = defaultdict(Counter[str])  # type: ignore[arg-type]
    for own in drawn:
        for at, counts in own.level_counts.items():
            totals[at].update(counts)
    return totals


def with_whole_range(cells: Cells, schema: Schema) -> Cells:
    """Move each column's extremes out to the table's, since a scale ends at its last values."""
    values = cells.values.copy()
    for column, own in zip(schema.inputs, values.T, strict=True):
        known = np.flatnonzero(~np.isnan(own))
        if column.lowest < column.highest and len(known) > 1:
            low, high = known[own[known].argmin()], known[::-1][own[known][::-1].argmax()]
            own[low], own[high] = min(own[low], column.lowest), max(own[high], column.highest)
    return replace(cells, values=values)
