"""A receipt for each batch that a model has learnt, by which the batch can be known again."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from mistwood.learners.training import Training
from mistwood.trees.jit import Array

RECENT_BATCHES = 1000
BASE = 0x9E3779B97F4A7C15  # odd, so its powers never vanish
MODULUS = 2**64
NO_IDS = 0


class Receipt(NamedTuple):
    """`digest` is the sum of each row's hash times `BASE` to the power of its place."""

    rows: int
    digest: int
    ids: int = NO_IDS  # one digest of the batch's unread columns, if they were given

    def followed_by(self, later: "Receipt") -> "Receipt":
        """The receipt that both batches would have had as one."""
        digest = self.digest + later.digest * pow(BASE, self.rows, MODULUS)
        return Receipt(self.rows + later.rows, digest % MODULUS)


@dataclass(frozen=True)
class Ledger:
    """The receipts of the recent batches, after one that stands for all before them."""

    entries: Array = field(default_factory=lambda: np.empty((0, 3), np.uint64))  # receipts × fields

    @property
    def receipts(self) -> list[Receipt]:
        return [Receipt(*entry) for entry in self.entries.tolist()]

    def after(self, batch: Training) -> "Ledger":
        """The ledger once `batch` has been learnt too."""
        if not len(batch):
            return self
        receipt = Receipt(len(batch), int(batch.row_hashes() @ powers(len(batch))))
        entries = np.concatenate([self.entries, np.array([receipt], np.uint64)])
        if len(entries) > RECENT_BATCHES + 1:
            first, second = entries[:2].tolist()
            entries = entries[1:]
            entries[0] = Receipt(*first).followed_by(Receipt(*second))
        return Ledger(entries)

    def rehashed(self, kept: Training) -> "Ledger":
        """The ledger once the rows are read differently. `kept` are the last that it lists."""
        entries, hashes, stop = self.entries.copy(), kept.row_hashes(), len(kept)
        for at, (rows, _, _) in reversed(list(enumerate(self.receipts))):
            if rows > stop:
                break
            entries[at] = Receipt(rows, int(hashes[stop - rows : stop] @ powers(rows)))
            stop -= rows
        return Ledger(entries)

    def with_ids(self, ids: int) -> "Ledger":
        """The ledger with a digest of ids on its last receipt."""
        entries = self.entries.copy()
        entries[-1] = self.receipts[-1]._replace(ids=ids)
        return Ledger(entries)


def powers(count: int) -> Array:
    """The first powers of `BASE`, from 1."""
    factors = np.empty(count, np.uint64)
    factors[:1], factors[1:] = 1, BASE
    return np.multiply.accumulate(factors)
