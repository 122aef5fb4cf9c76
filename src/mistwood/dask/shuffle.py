"""Bringing each shard's rows together, by Dask's shuffle or by broadcast."""

import pickle
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa

from mistwood.arrays import Array
from mistwood.dask.planning import LEFT_OUT, ShardPlan
from mistwood.dask.rows import ParsedRows
from mistwood.dask.tasks import task


def shuffle(routed: list[Any], plan: ShardPlan, common: Any) -> list[Any]:
    """A task for each shard, whose result `unpack` reads. `common` is the shared plan."""
    packed = [task(_pack, rows, at, common) for rows in routed for at in range(len(plan.trunks))]
    parcels = dd.from_delayed(packed, meta=_parcels(np.empty(0, np.int64), []), verify_meta=False)
    divisions = list(range(len(plan.shard_trunks) + 1))
    return list(parcels.set_index("shard", divisions=divisions).to_delayed())


def unpack(parcels: Any, shard: int, plan: ShardPlan) -> list[ParsedRows]:
    """A shard's pieces in the table's order, whatever their order of arrival."""
    contents, order = pa.array(parcels["content"]), np.argsort(parcels["start"].to_numpy())
    return [pickle.loads(contents[at].as_buffer()) for at in order.tolist()]


def pick(row_ranges: list[ParsedRows], shard: int, plan: ShardPlan) -> list[ParsedRows]:
    """The same pieces without a shuffle, for a table so small that any worker can hold it."""
    trunk = plan.shard_trunks[shard]
    return [rows.where(_shards_of(rows, trunk, plan) == shard) for rows in row_ranges]


def _shards_of(rows: ParsedRows, trunk: int, plan: ShardPlan) -> Array:
    buckets = rows.buckets[:, trunk]
    return np.where(buckets == LEFT_OUT, LEFT_OUT, plan.trunks[trunk].shard[buckets])


def _pack(rows: ParsedRows, trunk: int, plan: ShardPlan) -> Any:
    """One trunk at a time, since the shuffle makes several copies of what it is given.

    The rows are sorted once and then sliced, so that many shards cost little more than a few.
    """
    shards = _shards_of(rows, trunk, plan)
    order = np.argsort(shards, kind="stable")[np.count_nonzero(shards == LEFT_OUT) :]
    distinct, starts = np.unique(shards[order], return_index=True)
    rows = rows.take(order)
    return _parcels(distinct, (rows.take(slice(*ends)) for ends in pairwise([*starts, len(order)])))


def _parcels(shards: Array, pieces: Iterable[ParsedRows]) -> Any:
    """A row for each piece. Dask's shuffle moves frames, and cells are more than one can hold."""
    sink, firsts, ends = pa.BufferOutputStream(), [], [0]
    for rows in pieces:
        pickle.dump(rows, sink, protocol=5)
        firsts.append(rows.numbers[0])
        ends.append(sink.tell())
    buffers = [None, pa.py_buffer(np.array(ends, np.int64)), sink.getvalue()]
    blobs = pa.Array.from_buffers(pa.large_binary(), len(shards), buffers)
    content = pd.arrays.ArrowExtensionArray(blobs)
    return pd.DataFrame({"shard": shards, "start": np.array(firsts, np.int64), "content": content})
