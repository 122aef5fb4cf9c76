"""Which rows of a file a model has learnt already.

Equal rows prove nothing, since honest rows repeat. What counts is a whole batch, in its order.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from mistwood.arrays import Array, Bools, Indices
from mistwood.cells.schema import Schema
from mistwood.errors import InputError
from mistwood.model.incremental import Batch
from mistwood.model.ledger import MODULUS, NO_IDS, BatchDigest, Ledger, powers
from mistwood.parsing.frames.frame import Frame
from mistwood.parsing.group_keys import hash_text

BEYOND_CHANCE = 32  # bits: a run of rows this unlikely does not recur by luck
NEARLY_ALL = 0.9
FEW_ROWS = 10  # any file may happen to hold fewer than this

IdsDigest = Callable[[int, int], int]  # of the file's rows from a start to a stop


class _File:
    """Prefix sums over a file's row hashes, which test a digest at any place in one step."""

    def __init__(self, hashes: Array, ids: IdsDigest) -> None:
        self.hashes, self.ids, self.size = hashes, ids, len(hashes)
        self.powers = powers(self.size + 1)
        self.sums = np.zeros(self.size + 1, np.uint64)
        np.cumsum(hashes * self.powers[:-1], out=self.sums[1:])

    def holds(self, seen: BatchDigest, start: int) -> bool:
        stop = start + seen.rows
        if stop > self.size:
            return False
        found = int(self.sums[stop]) - int(self.sums[start])
        return (found - seen.digest * int(self.powers[start])) % MODULUS == 0

    def has_other_ids(self, seen: BatchDigest, start: int) -> bool:
        if seen.ids == NO_IDS:
            return False
        return self.ids(start, start + seen.rows) not in (NO_IDS, seen.ids)

    @cached_property
    def _bits(self) -> Array:
        """Prefix sums of each row's rarity. A repeat of the row above, as if sorted, adds 0."""
        _, kind, counts = np.unique(self.hashes, return_inverse=True, return_counts=True)
        bits = np.log2(self.size / counts)[kind]
        bits[1:][kind[1:] == kind[:-1]] = 0
        return np.append(0, np.cumsum(bits))

    def is_beyond_chance(self, start: int | Array, stop: int | Array) -> Array:
        verdict: Array = self._bits[stop] - self._bits[start] >= BEYOND_CHANCE
        return verdict

    def sure_starts(self, seen: BatchDigest) -> list[int]:
        """Where the batch stands, if it is long enough to be sure of by itself."""
        rows = seen.rows
        if rows > self.size or rows * np.log2(self.size) < BEYOND_CHANCE:
            return []
        wanted = self.powers[:-rows] * np.uint64(seen.digest)
        starts = np.flatnonzero(self.sums[rows:] - self.sums[:-rows] == wanted)
        return list(starts[self.is_beyond_chance(starts, starts + rows)].tolist())

    def end_of_run(self, batches: Sequence[BatchDigest], start: int) -> int:
        """Where these batches, one straight after another, stop matching."""
        for seen in batches:
            if not self.holds(seen, start):
                break
            start += seen.rows
        return start


def find_seen_batches(ledger: Ledger, hashes: Array, ids: IdsDigest) -> Array:
    """Mark the rows that belong to batches in the ledger."""
    known = np.zeros(len(hashes), bool)
    file, batches = _File(hashes, ids), ledger.digests
    for at, seen in enumerate(batches):
        if known.all():
            break
        for start in _anchors(file, batches, at):
            stop = start + seen.rows
            if not known[start:stop].all():
                known[start : _end_of_chain(file, batches[at + 1 :], stop)] = True
    return known


def _anchors(file: _File, batches: list[BatchDigest], at: int) -> Iterator[int]:
    """The places where one batch is recognised without leaning on an earlier one."""
    seen = batches[at]
    if file.holds(seen, 0):
        is_expected = at == 0 or seen.rows == file.size
        is_sure = file.is_beyond_chance(0, file.end_of_run(batches[at:], 0))
        if is_sure or (is_expected and not file.has_other_ids(seen, 0)):
            yield 0
    yield from file.sure_starts(seen)


def _end_of_chain(file: _File, later: Sequence[BatchDigest], stop: int) -> int:
    """Follow a recognised batch with later ones. Any from other files are passed over."""
    for at, seen in enumerate(later):
        if file.holds(seen, stop) and (
            not file.has_other_ids(seen, stop)
            or file.is_beyond_chance(stop, file.end_of_run(later[at:], stop))
        ):
            stop += seen.rows
    return stop


def match_kept(hashes: Array, known: Array, kept: Array) -> tuple[Array, bool]:
    """Mark the rows that equal a kept one, which neither a `known` row nor another has claimed.

    Also say whether they are too many for honest repeats, as in a re-sorted or edited file.
    """
    unclaimed = kept[~_paired(kept, hashes[known])]
    matching = np.zeros(len(hashes), bool)
    matching[~known] = _paired(hashes[~known], unclaimed)
    are_distinct = len(kept) >= FEW_ROWS and 2 * len(np.unique(kept)) > len(kept)
    return matching, are_distinct and bool(matching.sum() >= NEARLY_ALL * len(unclaimed) > 0)


def _paired(hashes: Array, others: Array) -> Array:
    """Mark as many of the first copies of each hash as `others` has."""
    order, others = np.argsort(hashes, kind="stable"), np.sort(others)
    ordered = hashes[order]
    copy = np.arange(len(ordered)) - np.searchsorted(ordered, ordered)
    on_offer = np.searchsorted(others, ordered, "right") - np.searchsorted(others, ordered)
    paired = np.empty(len(hashes), bool)
    paired[order] = copy < on_offer
    return paired


def find_learnt_rows(ledger: Ledger, batch: Batch, ids: IdsDigest, skip_matching: bool) -> Bools:
    """Mark the new rows that were learnt before. Refuse a table that leaves it in doubt."""
    known = find_seen_batches(ledger, hashes := batch.new.row_hashes(), ids)
    if known.all():
        return known
    matching, too_many = match_kept(hashes, known, batch.kept.training().row_hashes())
    if too_many and not skip_matching:
        raise InputError(
            f"it holds {(known | matching).sum():,} rows that the model has learnt, but not in "
            "the batches that they came in; was it sorted or edited? --skip-matching learns "
            "only the other rows, and --learn-all learns every row again"
        )
    return known | matching if skip_matching else known


def digest_ids(X: Any, schema: Schema, rows: Indices) -> IdsDigest:
    """The ids of some `rows` are the columns that the model does not read, unless one is empty."""
    frame, needed = Frame(X), set(schema.needed)
    ids = [frame.column(at, name) for at, name in enumerate(schema.names) if name not in needed]
    if not ids or not all(column.count() for column in ids):
        return lambda start, stop: NO_IDS
    texts = pl.DataFrame([column.cast(pl.String) for column in ids])[rows]
    return lambda start, stop: 1 + hash_text(texts[start:stop].write_csv()) % (2**32 - 1)
