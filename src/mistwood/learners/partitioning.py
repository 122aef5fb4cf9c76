"""A partition for each numeric column of a table."""

from dataclasses import replace

import numpy as np

from mistwood.encoding.partitions.cut_points import SortedColumn
from mistwood.encoding.partitions.encoder import PartitionEncoder
from mistwood.encoding.partitions.partition import Partition, declared_partition, fit_partition
from mistwood.model.training import FitOptions, TrainingSet
from mistwood.threads import run_all

MAX_ROWS = 10_000  # partitions are learnt from a sample of this many
THREAD_CELLS = 20_000


def fit_partitions(
    training: TrainingSet, method: str | int, options: FitOptions
) -> PartitionEncoder:
    """`method` is "learnt", "crisp" or a number of equal sets. Declared sets come first."""
    schema = training.schema
    if len(training) > MAX_ROWS and not schema.n_levels.all():
        rows = np.random.default_rng(options.seed).choice(len(training), MAX_ROWS, replace=False)
        training = training.take(np.sort(rows))
    labels, weights = training.labels, training.counts

    def learn(at: int) -> Partition | None:
        column = schema.inputs[at]
        if schema.n_levels[at]:
            return None
        if declared := declared_partition(column):
            return declared
        values = training.cells.values[labels.row, at]
        order = np.argsort(values, kind="stable")[: np.count_nonzero(~np.isnan(values))]
        known = SortedColumn(values[order], labels.code[order], weights[order])
        return fit_partition(column, known, training.n_classes, method, options.seed + at)

    threads = options.threads if len(training) * (schema.n_levels == 0).sum() > THREAD_CELLS else 1
    partitions = tuple(run_all(learn, range(len(schema.inputs)), threads))
    n_sets = [len(p.names) if p else n for p, n in zip(partitions, schema.n_levels, strict=True)]
    encoder = PartitionEncoder(partitions, np.array(n_sets, np.int64), crisp=method == "crisp")
    return _hide_blanks(encoder, training) if encoder.crisp else encoder


def _hide_blanks(encoder: PartitionEncoder, training: TrainingSet) -> PartitionEncoder:
    """Where a blank must not be evidence, it takes its column's commonest level."""
    hidden = [at for at, column in enumerate(training.schema.inputs) if not column.evidence]
    if not hidden:
        return encoder
    levels, blank_as = encoder.encode(training.cells).centre.astype(np.int64), encoder.n_sets.copy()
    for at in hidden:
        blank_as[at] = np.bincount(levels[at], training.weights)[: encoder.n_sets[at]].argmax()
    return replace(encoder, blank_as=blank_as)
