"""A partition for each numeric column of a table."""

from dataclasses import replace

import numpy as np

from mistwood.encoding.cut_points import Ordered
from mistwood.encoding.memberships import SetEncoder
from mistwood.encoding.partitions import Partition, declared_partition, learn_partition
from mistwood.learners.training import Run, Training
from mistwood.threads import run_all

MOST_ROWS = 10_000  # partitions are learnt from a sample of this many
THREAD_CELLS = 20_000


def learn_sets(training: Training, method: str | int, run: Run) -> SetEncoder:
    """`method` is "learnt", "crisp" or a number of equal sets. Declared sets come first."""
    schema = training.schema
    if len(training) > MOST_ROWS and not schema.n_levels.all():
        rows = np.random.default_rng(run.seed).choice(len(training), MOST_ROWS, replace=False)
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
        known = Ordered(values[order], labels.code[order], weights[order])
        return learn_partition(column, known, training.n_classes, method, run.seed + at)

    threads = run.threads if len(training) * (schema.n_levels == 0).sum() > THREAD_CELLS else 1
    partitions = tuple(run_all(learn, range(len(schema.inputs)), threads))
    n_sets = [len(p.names) if p else n for p, n in zip(partitions, schema.n_levels, strict=True)]
    encoder = SetEncoder(partitions, np.array(n_sets, np.int64), crisp=method == "crisp")
    return _hide_blanks(encoder, training) if encoder.crisp else encoder


def _hide_blanks(encoder: SetEncoder, training: Training) -> SetEncoder:
    """Where a blank must not be evidence, it takes its column's commonest level."""
    hidden = [at for at, column in enumerate(training.schema.inputs) if not column.evidence]
    if not hidden:
        return encoder
    levels, blank_as = encoder.encode(training.cells).centre.astype(np.int64), encoder.n_sets.copy()
    for at in hidden:
        blank_as[at] = np.bincount(levels[at], training.weights)[: encoder.n_sets[at]].argmax()
    return replace(encoder, blank_as=blank_as)
