"""A digest for each batch that a model has learnt, by which the batch can be known again."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from mistwood.arrays import Array, Hashes
from mistwood.model.training import TrainingSet

RECENT_BATCHES = 1000
BASE = 0x9E3779B97F4A7C15  # odd, so its powers never vanish
MODULUS = 2**64
NO_IDS = 0


class BatchDigest(NamedTuple):
    """`digest` is the sum of each row's hash times `BASE` to the power of its place."""

    rows: int
    digest: int
    ids: int = NO_IDS  # one digest of the batch's unread columns, if they were given

    def followed_by(self, later: "BatchDigest") -> "BatchDigest":
        """The digest that both batches would have had as one."""
        digest = self.digest + later.digest * pow(BASE, self.rows, MODULUS)
        return BatchDigest(self.rows + later.rows, digest % MODULUS)


@dataclass(frozen=True)
class Ledger:
    """The digests of the recent batches, after one that stands for all before them."""

    entries: Hashes = field(default_factory=lambda: np.empty((0, 3), np.uint64))  # (n_batches, 3)

    @property
    def digests(self) -> list[BatchDigest]:
        return [BatchDigest(*entry) for entry in self.entries.tolist()]

    def after(self, batch: TrainingSet) -> "Ledger":
        """The ledger once `batch` has been learnt too."""
        if not len(batch):
            return self
        digest = BatchDigest(len(batch), int(batch.row_hashes() @ powers(len(batch))))
        entries = np.concatenate([self.entries, np.array([digest], np.uint64)])
        if len(entries) > RECENT_BATCHES + 1:
            first, second = entries[:2].tolist()
            entries = entries[1:]
            entries[0] = BatchDigest(*first).followed_by(BatchDigest(*second))
        return Ledger(entries)

    def rehashed(self, kept: TrainingSet) -> "Ledger":
        """The ledger once the rows are read differently. `kept` are the last that it lists."""
        entries, hashes, stop = self.entries.copy(), kept.row_hashes(), len(kept)
        for at, (rows, _, _) in reversed(list(enumerate(self.digests))):
            if rows > stop:
                break
            entries[at] = BatchDigest(rows, int(hashes[stop - rows : stop] @ powers(rows)))
            stop -= rows
        return Ledger(entries)

    def with_ids(self, ids: int) -> "Ledger":
        """The ledger with a digest of ids on its last digest."""
        entries = self.entries.copy()
        entries[-1] = self.digests[-1]._replace(ids=ids)
        return Ledger(entries)


def powers(count: int) -> Array:
    """The first powers of `BASE`, from 1."""
    factors = np.empty(count, np.uint64)
    factors[:1], factors[1:] = 1, BASE
    return np.multiply.accumulate(factors)
