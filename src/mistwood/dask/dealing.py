"""A third pass, which sends every row down each trunk to find its buckets."""

from typing import NamedTuple

import numpy as np

from mistwood.dask.parts import Part
from mistwood.dask.planning import LEFT_OUT, Scheme
from mistwood.dask.rows import Rows, join_rows, rounded
from mistwood.threads import spans
from mistwood.trees.jit import Array
from mistwood.trees.layout import Forest
from mistwood.trees.trunks import find_buckets
from mistwood.voting.poll import Poll

BATCH_CELLS = 100_000


class Load(NamedTuple):
    """What one task deals: some whole partitions, or the rows `start:stop` of the table in one."""

    parts: list[int]
    start: int
    stop: int


def plan_loads(part_rows: Array, most_rows: int) -> list[Load]:
    """Large loads would not fit a worker, and each small one would send every shard a parcel."""
    loads, start = list[Load](), 0
    for number, n_rows in enumerate(part_rows.tolist()):
        if n_rows and loads and start + n_rows - loads[-1].start <= most_rows:
            loads[-1] = Load([*loads[-1].parts, number], loads[-1].start, start + n_rows)
        else:
            own = spans(n_rows, most_rows)
            loads += [Load([number], start + span.start, start + span.stop) for span in own]
        start += n_rows
    return loads


def deal_load(parts: list[Part], load: Load, scheme: Scheme) -> Rows:
    rng, dealt = np.random.default_rng([scheme.seed, 1, load.start]), []
    for rows in map(scheme.census.enrol, parts, load.parts):
        own = rows.where((load.start <= rows.numbers) & (rows.numbers < load.stop))
        dealt.append(
            _deal(own.read(scheme.bare.schema).without_keys(scheme.split_keys), scheme, rng)
        )
    return join_rows(dealt)


def _deal(rows: Rows, scheme: Scheme, rng: np.random.Generator) -> Rows:
    """A row goes whole to one bucket of each trunk, with its membership there as the chance."""
    encoder, trunks = scheme.bare.encoder, Forest(tuple(route.trunk for route in scheme.routes))
    buckets = np.empty((len(rows.numbers), len(scheme.routes)), np.int32)
    for span in spans(len(buckets), max(256, BATCH_CELLS // len(encoder.n_levels))):
        poll = Poll(trunks, encoder.encode(rows.cells.take(span)), n_classes=1, floor=1)
        poll.run(find_buckets, int(rng.integers(1, 2**62)), buckets[span])
    for route, own in zip(scheme.routes, buckets.T, strict=True):
        own[rng.random(len(own)) >= route.kept[own, rows.labels.codes]] = LEFT_OUT
    rows = rows._replace(buckets=buckets)
    return rounded(rows) if scheme.rounds else rows
