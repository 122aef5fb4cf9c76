"""Sending every row down each trunk, and through Dask's shuffle to its bucket's shard."""

import pickle
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa

from mistwood.dask.parts import Part
from mistwood.dask.planning import Scheme
from mistwood.dask.rows import Rows, join_rows, rounded, widened
from mistwood.dask.tasks import task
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


def shuffle(parts: Sequence[Any], loads: list[Load], scheme: Scheme, common: Any) -> list[Any]:
    """A task for each shard, whose result `open_buckets` reads. `common` is the shared scheme."""
    dealt = [task(_deal_load, [parts[at] for at in load.parts], load, common) for load in loads]
    packed = [task(_pack, rows, at, common) for rows in dealt for at in range(len(scheme.routes))]
    parcels = dd.from_delayed(packed, meta=_parcels(np.empty(0, np.int64), []), verify_meta=False)
    divisions = list(range(len(scheme.shard_routes) + 1))
    return list(parcels.set_index("shard", divisions=divisions).to_delayed())


def open_buckets(parcels: Any) -> Iterator[tuple[int, Rows]]:
    """Each bucket of a shard, with its rows in the table's order, whatever the order of arrival."""
    contents, order = pa.array(parcels["content"]), np.argsort(parcels["start"].to_numpy())
    if len(order):
        rows = join_rows([pickle.loads(contents[at].as_buffer()) for at in order.tolist()])
        for bucket in np.unique(rows.buckets).tolist():
            own = rows.buckets[:, 0] == bucket
            yield bucket, widened(rows if own.all() else rows.take(own))


def _deal_load(parts: list[Part], load: Load, scheme: Scheme) -> Rows:
    rng, dealt = np.random.default_rng([scheme.seed, 1, load.start]), []
    for rows in map(scheme.census.enrol, parts, load.parts):
        own = rows.take((load.start <= rows.numbers) & (rows.numbers < load.stop))
        dealt.append(_deal(own.read(scheme.bare.schema), scheme, rng))
    return join_rows(dealt)


def _deal(rows: Rows, scheme: Scheme, rng: np.random.Generator) -> Rows:
    """A row goes whole to one bucket of each trunk, with its membership there as the chance."""
    encoder = scheme.bare.encoder
    trunks = Forest(tuple(route.trunk for route in scheme.routes))
    buckets = np.empty((len(rows.numbers), len(scheme.routes)), np.int32)
    for span in spans(len(buckets), max(256, BATCH_CELLS // len(encoder.n_levels))):
        poll = Poll(trunks, encoder.encode(rows.cells.take(span)), n_classes=1, floor=1)
        poll.run(find_buckets, int(rng.integers(1, 2**62)), buckets[span])
    rows = rows._replace(weights=rows.weights / scheme.unit, buckets=buckets)
    return rounded(rows) if scheme.rounds else rows


def _pack(rows: Rows, at: int, scheme: Scheme) -> Any:
    """One route at a time, since the shuffle makes several copies of what it is given.

    The rows are sorted once and then sliced, so that many shards cost little more than a few.
    """
    route, buckets = scheme.routes[at], rows.buckets[:, at]
    rng = np.random.default_rng([scheme.seed, 2, at, *rows.numbers[:1]])
    chances, shards = route.kept[buckets, rows.labels.codes], route.shard[buckets]
    order = np.argsort(shards, kind="stable")
    order = order[(rng.random(len(chances)) < chances)[order]]
    rows = rows._replace(weights=rows.weights / chances, buckets=buckets[:, None]).take(order)
    distinct, starts = np.unique(shards[order], return_index=True)
    pieces = (rows.take(slice(*ends)) for ends in pairwise([*starts, len(order)]))
    return _parcels(distinct, pieces)


def _parcels(shards: Array, pieces: Iterable[Rows]) -> Any:
    """A row for each piece. Dask's shuffle moves frames, and cells are more than one can hold."""
    sink, firsts, ends = pa.BufferOutputStream(), [], [0]
    for rows in pieces:
        pickle.dump(rows, sink, protocol=5)
        firsts.append(rows.numbers[0])
        ends.append(sink.tell())
    buffers = [None, pa.py_buffer(np.array(ends, np.int64)), sink.getvalue()]
    contents = pd.arrays.ArrowExtensionArray(
        pa.Array.from_buffers(pa.large_binary(), len(shards), buffers)
    )
    return pd.DataFrame({"shard": shards, "start": np.array(firsts, np.int64), "content": contents})
