"""The target: a class for each row, or a weighted set of classes."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mistwood.arrays import Array, Floats, Indices
from mistwood.cells.table import row_indices


class LevelShares(NamedTuple):
    """Entries ordered by owner and level. The shares of one owner sum to 1."""

    owner: Indices  # (n_entries,)
    level: Indices  # (n_entries,)
    share: Floats  # (n_entries,)


def repeat_shares(shares: LevelShares, owners: Indices) -> LevelShares:
    """The entries of each of `owners` in turn, now owned by its position in that list."""
    starts = np.searchsorted(shares.owner, owners)
    sizes = np.searchsorted(shares.owner, owners, side="right") - starts
    position = np.repeat(np.arange(len(owners)), sizes)
    entry = np.arange(len(position)) + (starts - (np.cumsum(sizes) - sizes))[position]
    return LevelShares(position, shares.level[entry], shares.share[entry])


@dataclass(frozen=True)
class Labels:
    """The labels of a table.

    `codes` has each row's class as an index into the sorted `classes`: for a set, the heaviest.
    `row`, `code` and `share` have an entry for each class of each row, ordered by row.
    """

    classes: Array  # (n_classes,), in the labels' own dtype
    codes: Indices  # (n_rows,)
    row: Indices  # (n_entries,)
    code: Indices  # (n_entries,)
    share: Floats  # (n_entries,)

    def __len__(self) -> int:
        return len(self.codes)

    def __reduce__(self) -> tuple[Any, ...]:
        if len(self.row) == len(self):  # a third of the bytes, for a cluster to move
            return single_labels, (self.classes, self.codes)
        return Labels, (self.classes, self.codes, self.row, self.code, self.share)

    def take(self, rows: ArrayLike | slice) -> "Labels":
        """The labels of some rows, in the order given, with all the classes kept."""
        chosen = row_indices(rows, len(self))
        codes = self.codes[chosen]
        if len(self.row) == len(self):
            return single_labels(self.classes, codes)
        entries = LevelShares(self.row, self.code, self.share)
        return Labels(self.classes, codes, *repeat_shares(entries, chosen % len(self)))

    def accuracy(self, chosen: Indices, weights: Any = None) -> float:
        """The mean share that each label gives the class number chosen for its row."""
        shares = self.share if weights is None else weights[self.row] * self.share
        return float(np.average(chosen[self.row] == self.code, weights=shares))

    def shares(self) -> Floats:
        """Rows × classes: the share that each label gives each class."""
        shares = np.zeros((len(self), len(self.classes)))
        np.add.at(shares, (self.row, self.code), self.share)
        return shares

    def among(self, classes: Array) -> "Labels":
        """The same labels, numbered by a longer sorted list of classes."""
        place = np.searchsorted(classes, self.classes)
        return Labels(classes, place[self.codes], self.row, place[self.code], self.share)


def join_labels(parts: Sequence[Labels]) -> Labels:
    """Lists of labels that have the same classes, end to end."""
    starts = accumulate(map(len, parts), initial=0)
    own = [
        (p.codes, p.row + start, p.code, p.share) for p, start in zip(parts, starts, strict=False)
    ]
    return Labels(parts[0].classes, *map(np.concatenate, zip(*own, strict=True)))


def single_labels(classes: Array, codes: Indices) -> Labels:
    return Labels(classes, codes, np.arange(len(codes)), codes, np.ones(len(codes)))
