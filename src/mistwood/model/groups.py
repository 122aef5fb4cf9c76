"""Which rows belong together. Whatever holds rows out, holds out such a group whole.

Rows belong together if they share a declared key, or if they are copies. Equal rows are copies only
where chance cannot explain them: a table of three small categories repeats its rows honestly.
"""

from dataclasses import dataclass

import numpy as np

from mistwood.arrays import Array, Bools, Indices
from mistwood.cells.labels import Labels
from mistwood.cells.table import Cells
from mistwood.kernels.jit import kernel, u64
from mistwood.kernels.random import mix
from mistwood.model.row_hashes import hash_cells
from mistwood.parsing.group_keys import NO_KEY

SCREENED_COLUMNS = 16  # rows that differ in these need no further look
SAMPLED_ROOTS = 25  # × √(distinct rows) show how common a cell is
FEW_DISTINCT_ROWS = 20  # fewer say nothing of how many there might have been
CHANCE_MATCHES = 0.3  # distinct rows × the probability of a row, from which it recurs by chance
MIN_ALIKE = 3  # rows, from which to tell how a column depends on the earlier ones
MIXED_ROWS = 4  # so many equal rows are no copies if their labels differ
COUNTED_SHARE = 0.9  # of the rows differ in cells or label, if their weights are counts
MAX_COUNT = 1e9
LARGE_SHARE = 2 / 3  # of the rows: without such a group, too little is left to learn from
MIN_HELD_OUT = 150  # rows beside a large group: fewer cannot tune a vote


@dataclass(frozen=True)
class Groups:
    """How a table's rows are drawn into bags and held out."""

    key: Indices  # (n_rows,), equal within a group. In a whole table, they count from 0
    counts: Indices | None = None  # (n_rows,): the independent rows that its weight stands for
    is_split: Bools | None = None  # (n_rows,): its declared group could not be held out whole

    @property
    def scored_rows(self) -> Array:
        """The rows that can be held out with their whole group, or all if there are none."""
        if self.is_split is None or self.is_split.all():
            return np.arange(len(self.key))
        return np.flatnonzero(~self.is_split)

    @property
    def keeps_declared(self) -> bool:
        """Whether held-out scores are those of new groups."""
        return self.is_split is None or not self.is_split.all()


def find_groups(cells: Cells, labels: Labels, weights: Array, keys: Array | None) -> Groups:
    """For a model's own use: a declared group that it cannot do without is drawn row by row."""
    first, counts = find_copies(cells, labels, weights)
    if keys is None:
        return Groups(_numbered(first), counts)
    is_split = _cannot_hold_out(_join(keys, first), labels.codes)
    first = _join(np.where(is_split, np.uint64(NO_KEY), keys), first)
    return Groups(_numbered(first), counts if is_split.all() else None, is_split)


def number_groups(cells: Cells | None, labels: Labels, keys: Array | None) -> Array:
    """For folds: each row's group, counted from 0. Without `cells`, no row is a copy."""
    first = np.arange(len(labels))
    if cells is not None:
        first = find_copies(cells, labels, np.ones(len(labels)))[0]
    return _numbered(first if keys is None else _join(keys, first))


def find_shard_groups(cells: Cells, labels: Labels, keys: Array | None) -> Groups:
    """For a part of a table, with keys that a group's rows have in the other parts too."""
    hashes, first = hash_cells(cells), find_copies(cells, labels, np.ones(len(cells)))[0]
    hashes += (first - first_equal(hashes)).astype(np.uint64)  # which parts the chance matches
    if keys is not None:
        hashes[keys != NO_KEY] = keys[keys != NO_KEY]
    return Groups(hashes.view(np.int64))


def find_copies(cells: Cells, labels: Labels, weights: Array) -> tuple[Array, Array | None]:
    """For each row the first of its copies, and its count if the weights count honest repeats."""
    rows = np.arange(len(cells))
    is_whole = weights.min() < weights.max() <= MAX_COUNT and not (weights % 1).any()
    first = _first_equal_rows(cells)
    if not is_whole and np.array_equal(first, rows):
        return rows, None
    is_counts = is_whole and (
        np.mean(first_equal(first * len(labels.classes) + labels.codes) == rows) >= COUNTED_SHARE
    )
    sizes = np.bincount(first, weights if is_counts else None, len(rows))
    is_mixed = np.bincount(first, labels.codes != labels.codes[first], len(rows)) > 0
    by_chance = is_mixed & (sizes >= MIXED_ROWS)
    distinct = np.flatnonzero(first == rows)
    is_sampled = sizes[distinct] > 1
    is_sampled[:: max(1, int(len(distinct) ** 0.5 / SAMPLED_ROOTS))] = True
    sample = distinct[is_sampled]
    by_chance[sample] |= _recur_by_chance(cells.values, sample, sizes[sample] > 1, len(distinct))
    by_chance = by_chance[first]
    is_counts = is_counts and 2 * weights[by_chance].sum() > weights.sum()
    counts = np.where(by_chance, weights, 1).astype(np.int64) if is_counts else None
    return np.where(by_chance, rows, first), counts


def _first_equal_rows(cells: Cells) -> Array:
    """Only the rows that agree with another in a few columns are compared in full."""
    step = -(-cells.values.shape[1] // SCREENED_COLUMNS)
    first = first_equal(hash_cells(Cells(cells.values[:, ::step])))
    if step > 1 or len(cells.trapezoids.row) or len(cells.mixtures.row):
        alike = np.flatnonzero(np.bincount(first)[first] > 1)
        first[alike] = alike[first_equal(hash_cells(cells.take(alike)))]
    return first


def _recur_by_chance(values: Array, distinct: Array, asked: Array, n_distinct: int) -> Array:
    """Of a sample of the distinct rows, those that another draw might well equal.

    A cell's probability is its share of the other rows, or of those that agree so far if that is
    more. Only distinct rows are looked at, so copying rows changes no verdict.
    """
    count = len(distinct)
    if count < FEW_DISTINCT_ROWS:
        return np.ones(count, bool)
    matches, alike, n_kinds = np.full(count, float(n_distinct)), np.zeros(count, np.int64), 1
    for column in values.T:
        if n_kinds == count or matches.max(where=asked, initial=0) < CHANCE_MATCHES:
            break
        own = column[distinct]
        same = first_equal(np.where(np.isnan(own), np.nan, own + 0.0))
        n_alike, alike = np.bincount(alike)[alike] - 1, first_equal(alike * count + same)
        before, n_kinds = n_kinds, int(np.count_nonzero(alike == np.arange(count)))
        if n_kinds > before:  # or else the earlier columns determine this one
            sharing = np.bincount(same)
            overall = (sharing[same] - 1 + _grid_fill(own[np.flatnonzero(sharing)])) / count
            matches *= np.maximum(
                overall, (np.bincount(alike)[alike] - 1) / np.maximum(n_alike, MIN_ALIKE)
            )
    return matches >= CHANCE_MATCHES


def _grid_fill(values: Array) -> float:
    """The share of the points on their grid that distinct values take: 1 for 1, 2, 3."""
    gaps = np.diff(np.sort(values[~np.isnan(values)]) / 2)
    return float(gaps.min() / np.median(gaps)) if np.count_nonzero(gaps) > len(gaps) / 2 else 1


def _join(keys: Array, first_copy: Array) -> Array:
    """For each row, the first of its group. A row with no key goes with its copies.

    A group joins an earlier one only if it is mostly a copy. Otherwise a few stray copies could
    chain all the groups together.
    """
    first: Array = np.where(keys == NO_KEY, first_copy, first_equal(keys))
    origin = first[first_copy]
    copied = np.flatnonzero(origin < first)
    if len(copied):
        target = np.arange(len(first))
        target[first[copied]] = origin[copied]
        sizes, n_copied = (np.bincount(own, None, len(first)) for own in (first, first[copied]))
        first = np.where(2 * n_copied > sizes, target, np.arange(len(first)))[first]
    while not np.array_equal(first[first], first):
        first = first[first]
    return first


def _cannot_hold_out(first: Array, codes: Array) -> Array:
    """Mark the rows of a large group. Mark all if few others are left, or groups are classes."""
    is_large = np.bincount(first)[first] > LARGE_SHARE * len(first)
    is_first_of_class = first_equal(first * (codes.max() + 1) + codes) == np.arange(len(first))
    is_alone = np.bincount(codes, is_first_of_class)[codes] == 1
    is_hopeless = 2 * np.count_nonzero(is_alone) > len(first) or (
        is_large.any() and np.count_nonzero(~is_large) < MIN_HELD_OUT
    )
    return is_large | is_hopeless


def _numbered(first: Array) -> Array:
    is_first = first == np.arange(len(first))
    return first if is_first.all() else (np.cumsum(is_first) - 1)[first]


def design_effect(key: Array, codes: Array, weights: Array) -> float:
    """The weight of one independent observation (Kish): 1 for rows of weight 1, 2 if all are twice.

    A group's rows count as one to the extent that their labels agree beyond chance.
    """
    first, total = first_equal(key), weights.sum()
    alone, whole = (weights**2).sum(), (np.bincount(first, weights) ** 2).sum()
    by_chance = (np.bincount(codes, weights) ** 2).sum() / total**2
    if whole <= alone * (1 + 1e-9) or by_chance > 1 - 1e-9:
        return float(alone / total)
    by_class = (np.bincount(first_equal(first * (codes.max() + 1) + codes), weights) ** 2).sum()
    kappa = ((by_class - alone) / (whole - alone) - by_chance) / (1 - by_chance)
    return float((alone + max(kappa, 0) * (whole - alone)) / total)


def first_equal(keys: Array) -> Array:
    """For each of some items of eight bytes, the position of the first with the same bits."""
    slots = np.full(2 << (2 * len(keys) - 1).bit_length(), -1, np.int32)
    first = np.empty(len(keys), np.int64)
    _find_first(np.require(keys, requirements=["C", "W"]).view(np.uint64), slots, first)
    return first


@kernel
def _find_first(keys: Array, slots: Array, first: Array) -> None:
    """Open addressing. `slots` is all -1, and its length a power of two."""
    mask = u64(len(slots) - 1)
    for at in range(len(keys)):
        slot = mix(keys[at]) & mask
        while slots[slot] >= 0 and keys[u64(slots[slot])] != keys[at]:
            slot = (slot + u64(1)) & mask
        if slots[slot] < 0:
            slots[slot] = at
        first[at] = slots[slot]
