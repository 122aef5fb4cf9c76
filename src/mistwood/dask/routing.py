"""A third pass, which sends every row down each trunk to find its buckets."""

from typing import NamedTuple

import numpy as np

from mistwood.arrays import Array
from mistwood.dask.parts import Part
from mistwood.dask.planning import LEFT_OUT, ShardPlan
from mistwood.dask.rows import ParsedRows, join_rows, rounded
from mistwood.threads import spans
from mistwood.trees.layout import Forest
from mistwood.trees.sharding.trunks import find_buckets
from mistwood.voting.batch import EncodedBatch

BATCH_CELLS = 100_000


class RowRange(NamedTuple):
    """What one task routes: some whole partitions, or the rows `start:stop` of the table in one."""

    parts: list[int]
    start: int
    stop: int


def plan_row_ranges(part_rows: Array, max_rows: int) -> list[RowRange]:
    """Large ranges would not fit a worker, and each small one would send every shard a parcel."""
    row_ranges, start = list[RowRange](), 0
    for number, n_rows in enumerate(part_rows.tolist()):
        if n_rows and row_ranges and start + n_rows - row_ranges[-1].start <= max_rows:
            row_ranges[-1] = RowRange(
                [*row_ranges[-1].parts, number], row_ranges[-1].start, start + n_rows
            )
        else:
            own = spans(n_rows, max_rows)
            row_ranges += [
                RowRange([number], start + span.start, start + span.stop) for span in own
            ]
        start += n_rows
    return row_ranges


def route_row_range(parts: list[Part], row_range: RowRange, plan: ShardPlan) -> ParsedRows:
    rng, routed = np.random.default_rng([plan.seed, 1, row_range.start]), []
    for rows in map(plan.totals.index_rows, parts, row_range.parts):
        own = rows.where((row_range.start <= rows.numbers) & (rows.numbers < row_range.stop))
        routed.append(_route_rows(own.read(plan.schema).without_keys(plan.split_keys), plan, rng))
    return join_rows(routed)


def _route_rows(rows: ParsedRows, plan: ShardPlan, rng: np.random.Generator) -> ParsedRows:
    """A row goes whole to one bucket of each trunk, with its membership there as the chance."""
    encoder, trunks = plan.encoder, Forest(tuple(trunk.tree for trunk in plan.trunks))
    buckets = np.empty((len(rows.numbers), len(plan.trunks)), np.int32)
    for span in spans(len(buckets), max(256, BATCH_CELLS // len(encoder.n_levels))):
        batch = EncodedBatch(
            trunks, encoder.encode(rows.cells.take(span)), n_classes=1, min_row_weight=1
        )
        batch.run(find_buckets, int(rng.integers(1, 2**62)), buckets[span])
    for trunk, own in zip(plan.trunks, buckets.T, strict=True):
        own[rng.random(len(own)) >= trunk.kept[own, rows.labels.codes]] = LEFT_OUT
    rows = rows._replace(buckets=buckets)
    return rounded(rows) if plan.rounds else rows
