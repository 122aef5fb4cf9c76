"""Dealing a table's rows to random shards, each small enough for one worker."""

import pickle
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa

from mistwood.cells.labels import Labels, read_labels
from mistwood.cells.reading import read_cells
from mistwood.cells.schema import Schema
from mistwood.cells.table import Cells, Entries, in_order, join_entries
from mistwood.dask.parts import Part, errors_of
from mistwood.dask.survey import Survey, spelt_like
from mistwood.dask.tasks import shared, task
from mistwood.errors import InputError
from mistwood.estimators.weights import read_weights
from mistwood.learners.training import Training, balancing_factors
from mistwood.trees.jit import Array

RARE_ROWS = 10  # a class with fewer rows than this for each shard is copied to them all
LEAST_SHARD_ROWS = 100

Piece = tuple[Cells, Labels, Array]  # what one partition gives one shard, with its weights


@dataclass(frozen=True)
class Deal:
    """Rows go to `n_shards` shards, and those of the first `n_used` are kept."""

    schema: Schema
    classes: Array
    class_weight: Mapping[Any, float] | None
    copied: Array  # for each class
    factors: Array  # on the weights of each class
    n_shards: int
    n_used: int
    seed: int


def plan_deal(survey: Survey, class_weight: Any, shard_cells: int, n_trees: int, seed: int) -> Deal:
    """A copied class weighs up to `RARE_ROWS` rows: its share could be too light to split off."""
    rows, classes = survey.class_rows, survey.classes
    shard_rows = max(LEAST_SHARD_ROWS, shard_cells // len(survey.schema.inputs))
    n_shards = max(1, -(-round(rows.sum()) // shard_rows))
    copied = (rows < RARE_ROWS * n_shards) & (n_shards > 1)
    factors = np.where(copied, RARE_ROWS / np.maximum(rows, RARE_ROWS), 1)
    in_shard = survey.class_weights * np.where(copied, factors, 1 / n_shards)
    class_weight = _fixed_weights(class_weight, classes.tolist(), in_shard)
    n_used = min(n_shards, n_trees)
    return Deal(survey.schema, classes, class_weight, copied, factors, n_shards, n_used, seed)


def _fixed_weights(class_weight: Any, classes: list[Any], totals: Array) -> Any:
    """The same class weights for every shard."""
    if class_weight == "balanced":
        class_weight = dict(zip(classes, balancing_factors(totals).tolist(), strict=True))
    if not any(t * (class_weight or {}).get(c, 1) for c, t in zip(classes, totals, strict=True)):
        raise InputError("Every sample weight is zero, so there is nothing to learn from.")
    return class_weight


def deal_shards(parts: Sequence[Any], deal: Deal) -> list[Any]:
    """A task for each shard's `Training`. No part may be empty."""
    common = shared(deal)
    if deal.n_used == 1:
        pieces = [task(_cut, part, at, common) for at, part in enumerate(parts)]
        return [task(_join, [own[0] for own in pieces], common)]
    packed = [task(_pack, part, at, common) for at, part in enumerate(parts)]
    parcels = dd.from_delayed(packed, meta=_parcels([], 0), verify_meta=False)
    by_shard = parcels.set_index("shard", divisions=list(range(deal.n_used + 1)))
    return [task(_unpack, own, common) for own in by_shard.to_delayed()]


def _cut(part: Part, number: int, deal: Deal) -> list[Piece]:
    """The seed, the partition's number and a row's place in it decide the row's shard."""
    with errors_of(part):
        cells, labels = read_cells(part.X, deal.schema, "missing"), read_labels(part.y)
    labels = replace(labels, classes=spelt_like(labels.classes, deal.classes)).among(deal.classes)
    copied = deal.copied[labels.codes]
    weights = read_weights(part.weights, len(part)) * deal.factors[labels.codes]
    counted = Training(deal.schema, cells, labels, weights, deal.class_weight).row_weights > 0
    shard = np.random.default_rng([deal.seed, number, 1]).integers(deal.n_shards, size=len(part))
    labels = replace(labels, classes=deal.classes[:0])  # not worth sending with every piece
    chosen = (np.flatnonzero(counted & (copied | (shard == at))) for at in range(deal.n_used))
    return [(cells.take(rows), labels.take(rows), weights[rows]) for rows in chosen]


def _parcels(contents: list[bytes], number: int) -> Any:
    return pd.DataFrame(
        {
            "shard": np.arange(len(contents)),
            "part": np.full(len(contents), number),
            "content": pd.array(contents, pd.ArrowDtype(pa.large_binary())),
        }
    )


def _pack(part: Part, number: int, deal: Deal) -> Any:
    return _parcels([pickle.dumps(piece, 5) for piece in _cut(part, number, deal)], number)


def _unpack(parcels: Any, deal: Deal) -> Training:
    """In the table's order, whatever the order of arrival."""
    contents, order = parcels["content"], np.argsort(parcels["part"].to_numpy())
    return _join([pickle.loads(contents.iloc[at]) for at in order.tolist()], deal)


def _join(pieces: list[Piece], deal: Deal) -> Training:
    cells, labels, weights = zip(*pieces, strict=True)
    starts = np.cumsum([0, *map(len, weights)])[:-1].tolist()
    all_cells = Cells(
        np.concatenate([own.values for own in cells]),
        _join_entries([own.shapes for own in cells], starts),
        _join_entries([own.mixtures for own in cells], starts),
    )
    all_labels = Labels(
        deal.classes,
        np.concatenate([own.codes for own in labels]),
        np.concatenate([own.row + start for own, start in zip(labels, starts, strict=True)]),
        np.concatenate([own.code for own in labels]),
        np.concatenate([own.share for own in labels]),
    )
    if not len(all_labels):
        raise InputError("A shard got no row with a weight above 0. Raise shard_cells.")
    return Training(deal.schema, all_cells, all_labels, np.concatenate(weights), deal.class_weight)


def _join_entries(parts: list[Entries], starts: list[int]) -> Entries:
    moved = [own._replace(row=own.row + start) for own, start in zip(parts, starts, strict=True)]
    return in_order(join_entries(moved))
