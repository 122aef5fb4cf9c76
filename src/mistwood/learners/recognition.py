"""Which rows of a file a model has learnt already.

Equal rows prove nothing, since honest rows repeat. What counts is a whole batch, in its order.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import numpy as np

from mistwood.learners.ledger import MODULUS, NO_IDS, Ledger, Receipt, powers
from mistwood.trees.jit import Array

BEYOND_CHANCE = 32  # bits: a run of rows this unlikely does not recur by luck
NEARLY_ALL = 0.9
FEW_ROWS = 10  # any file may happen to hold fewer than this

IdsDigest = Callable[[int, int], int]  # of the file's rows from a start to a stop


class _File:
    """Prefix sums over a file's row hashes, which test a receipt at any place in one step."""

    def __init__(self, hashes: Array, ids: IdsDigest) -> None:
        self.hashes, self.ids, self.size = hashes, ids, len(hashes)
        self.powers = powers(self.size + 1)
        self.sums = np.zeros(self.size + 1, np.uint64)
        np.cumsum(hashes * self.powers[:-1], out=self.sums[1:])

    def holds(self, receipt: Receipt, start: int) -> bool:
        stop = start + receipt.rows
        if stop > self.size:
            return False
        found = int(self.sums[stop]) - int(self.sums[start])
        return (found - receipt.digest * int(self.powers[start])) % MODULUS == 0

    def has_other_ids(self, receipt: Receipt, start: int) -> bool:
        if receipt.ids == NO_IDS:
            return False
        return self.ids(start, start + receipt.rows) not in (NO_IDS, receipt.ids)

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

    def sure_starts(self, receipt: Receipt) -> list[int]:
        """Where the batch stands, if it is long enough to be sure of by itself."""
        rows = receipt.rows
        if rows > self.size or rows * np.log2(self.size) < BEYOND_CHANCE:
            return []
        wanted = self.powers[:-rows] * np.uint64(receipt.digest)
        starts = np.flatnonzero(self.sums[rows:] - self.sums[:-rows] == wanted)
        return list(starts[self.is_beyond_chance(starts, starts + rows)].tolist())

    def end_of_run(self, receipts: Sequence[Receipt], start: int) -> int:
        """Where these batches, one straight after another, stop matching."""
        for receipt in receipts:
            if not self.holds(receipt, start):
                break
            start += receipt.rows
        return start


def recognise(ledger: Ledger, hashes: Array, ids: IdsDigest) -> Array:
    """Mark the rows that belong to batches in the ledger."""
    known = np.zeros(len(hashes), bool)
    file, receipts = _File(hashes, ids), ledger.receipts
    for at, receipt in enumerate(receipts):
        if known.all():
            break
        for start in _anchors(file, receipts, at):
            stop = start + receipt.rows
            if not known[start:stop].all():
                known[start : _end_of_chain(file, receipts[at + 1 :], stop)] = True
    return known


def _anchors(file: _File, receipts: list[Receipt], at: int) -> Iterator[int]:
    """The places where one batch is recognised without leaning on an earlier one."""
    receipt = receipts[at]
    if file.holds(receipt, 0):
        is_expected = at == 0 or receipt.rows == file.size
        is_sure = file.is_beyond_chance(0, file.end_of_run(receipts[at:], 0))
        if is_sure or (is_expected and not file.has_other_ids(receipt, 0)):
            yield 0
    yield from file.sure_starts(receipt)


def _end_of_chain(file: _File, later: Sequence[Receipt], stop: int) -> int:
    """Follow a recognised batch with later ones. Any from other files are passed over."""
    for at, receipt in enumerate(later):
        if file.holds(receipt, stop) and (
            not file.has_other_ids(receipt, stop)
            or file.is_beyond_chance(stop, file.end_of_run(later[at:], stop))
        ):
            stop += receipt.rows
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
