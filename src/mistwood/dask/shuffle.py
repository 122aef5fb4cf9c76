"""Sending every row down each trunk, and through Dask's shuffle to its bucket's shard."""

import pickle
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise
from typing import Any, NamedTuple

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa

from mistwood.dask.parts import Part
from mistwood.dask.planning import Route, Scheme
from mistwood.dask.rows import Rows, join_rows, rounded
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
    packed = [task(_pack, [parts[at] for at in load.parts], load, common) for load in loads]
    parcels = dd.from_delayed(packed, meta=_parcels([], 0), verify_meta=False)
    divisions = list(range(len(scheme.shard_routes) + 1))
    return list(parcels.set_index("shard", divisions=divisions).to_delayed())


def open_buckets(parcels: Any) -> Iterator[tuple[int, Rows]]:
    """Each bucket of a shard, with its rows in the table's order, whatever the order of arrival."""
    contents, order = pa.array(parcels["content"]), np.argsort(parcels["start"].to_numpy())
    if len(order):
        rows = join_rows([pickle.loads(contents[at].as_buffer()) for at in order.tolist()])
        for bucket in np.unique(rows.buckets).tolist():
            own = rows.buckets[:, 0] == bucket
            yield bucket, rows if own.all() else rows.take(own)


def _deal(rows: Rows, scheme: Scheme, rng: np.random.Generator) -> Rows:
    """A row goes whole to one bucket of each trunk, with its membership there as the chance."""
    encoder = scheme.bare.encoder
    trunks = Forest(tuple(route.trunk for route in scheme.routes))
    buckets = np.empty((len(rows.numbers), len(scheme.routes)), np.int32)
    for span in spans(len(buckets), max(256, BATCH_CELLS // len(encoder.n_levels))):
        poll = Poll(trunks, encoder.encode(rows.cells.take(span)), n_classes=1, floor=1)
        poll.run(find_buckets, int(rng.integers(1, 2**62)), buckets[span])
    cells = rounded(rows.cells) if scheme.rounds else rows.cells
    return rows._replace(cells=cells, weights=rows.weights / scheme.unit, buckets=buckets)


def _pack(parts: list[Part], load: Load, scheme: Scheme) -> Any:
    rng, start = np.random.default_rng([scheme.seed, load.start, 1]), load.start
    enrolled = map(scheme.census.enrol, parts, load.parts)
    own = (rows.take((start <= rows.numbers) & (rows.numbers < load.stop)) for rows in enrolled)
    rows = _deal(join_rows([rows.read(scheme.bare.schema) for rows in own]), scheme, rng)
    pieces = (_cut(rows, at, route, rng) for at, route in enumerate(scheme.routes))
    return _parcels(chain.from_iterable(pieces), start)


def _cut(rows: Rows, at: int, route: Route, rng: np.random.Generator) -> Iterator[tuple[int, Rows]]:
    """Sorted once and then sliced, so that many shards cost little more than a few."""
    buckets = rows.buckets[:, at]
    chances, shards = route.kept[buckets, rows.labels.codes], route.shard[buckets]
    order = np.argsort(shards, kind="stable")
    order = order[(rng.random(len(chances)) < chances)[order]]
    rows = rows._replace(weights=rows.weights / chances, buckets=buckets[:, None]).take(order)
    distinct, starts = np.unique(shards[order], return_index=True)
    pieces = (rows.take(slice(*ends)) for ends in pairwise([*starts, len(order)]))
    return zip(distinct.tolist(), pieces, strict=True)


def _parcels(pieces: Iterable[tuple[int, Rows]], start: int) -> Any:
    """A row for each piece. Dask's shuffle moves frames, and cells are more than one can hold."""
    sink, shards, ends = pa.BufferOutputStream(), [], [0]
    for shard, rows in pieces:
        pickle.dump(rows, sink, protocol=5)
        shards.append(shard)
        ends.append(sink.tell())
    buffers = [None, pa.py_buffer(np.array(ends, np.int64)), sink.getvalue()]
    contents = pa.Array.from_buffers(pa.large_binary(), len(shards), buffers)
    return pd.DataFrame(
        {
            "shard": np.array(shards, np.int64),
            "start": np.full(len(shards), start),
            "content": pd.arrays.ArrowExtensionArray(contents),
        }
    )
