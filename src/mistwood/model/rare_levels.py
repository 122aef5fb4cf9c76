"""Levels that a model need not keep: those too rare to learn from, and those with no rows left."""

from dataclasses import replace

import numpy as np

from mistwood.arrays import Array
from mistwood.cells.schema import A_NUMBER, Column, Schema
from mistwood.cells.table import Cells
from mistwood.constants import FOREST
from mistwood.model.groups import find_copies
from mistwood.model.training import TrainingSet

POOLED = "(rare)"

LevelCounts = dict[int, dict[str, float]]  # by input and level


def count_levels(
    schema: Schema, cells: Cells, weights: Array, least: int = FOREST.pooled_levels
) -> LevelCounts:
    """For each categorical input of over `least` levels, the weight of the rows that name each."""
    found, mixtures = {}, cells.mixtures
    for at in np.flatnonzero(schema.n_levels > least).tolist():
        known, own = ~np.isnan(cells.values[:, at]), mixtures.column == at
        known[mixtures.row[own]] = False
        levels = np.append(cells.values[known, at].astype(np.int64), mixtures.level[own])
        named = np.append(weights[known], weights[mixtures.row[own]])
        counts = np.bincount(levels, named, schema.n_levels[at])
        found[at] = dict(zip(schema.inputs[at].levels, counts.tolist(), strict=True))
    return found


def count_training_levels(training: TrainingSet) -> LevelCounts:
    """Copies count once, and a row with a count as often as its weight says."""
    first, counts = find_copies(training.cells, training.labels, training.weights)
    weights = (first == np.arange(len(first))) * (1 if counts is None else counts)
    return count_levels(training.schema, training.cells, weights)


def pool_rare_levels(schema: Schema, counts: LevelCounts, due: list[int]) -> Schema:
    """In those of the inputs `due` whose levels are mostly rare, the rare ones become one."""
    inputs = list(schema.inputs)
    for at in due:
        named = counts.get(at, {}).items()
        kept = {level for level, count in named if count >= FOREST.min_level_rows}
        if named and 2 * len(kept) < len(inputs[at].levels):
            inputs[at] = replace(inputs[at], levels=tuple(sorted(kept | {POOLED})), pooled=POOLED)
    return _with_inputs(schema, inputs)


def without_unused_levels(training: TrainingSet) -> TrainingSet:
    """A column that has no level left is blank again."""
    inputs = list(training.schema.inputs)
    counted = count_levels(training.schema, training.cells, np.ones(len(training)), least=0)
    for at, counts in counted.items():
        always = A_NUMBER if inputs[at].holds == "words" else None
        levels = tuple(level for level, count in counts.items() if count or level == always)
        levels = levels or (A_NUMBER,) * (inputs[at].holds != "values")
        blank = replace(inputs[at], kind="numeric", levels=(), blank=True)
        inputs[at] = replace(inputs[at], levels=levels) if levels else blank
    return training.under(_with_inputs(training.schema, inputs))


def keeping_pooled(grown: Schema, pooled: Schema) -> Schema:
    """A schema that a batch has `grown`, in which new levels of a pooled column count as rare."""
    pairs = zip(grown.inputs, pooled.inputs, strict=True)
    return _with_inputs(grown, [old if old.pooled else new for new, old in pairs])


def _with_inputs(schema: Schema, inputs: list[Column]) -> Schema:
    return schema if tuple(inputs) == schema.inputs else replace(schema, inputs=tuple(inputs))
