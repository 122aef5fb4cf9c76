"""The working state of RLID3's members: their coded rows, and what they remember of past trials."""

import numpy as np

from mistwood.encoding.memberships import SetEncoder
from mistwood.errors import InputError
from mistwood.learners.model import Model
from mistwood.learners.training import WEIGHT_RANGE, Run, Training
from mistwood.progress import meter
from mistwood.threads import run_watched
from mistwood.trees.building import Builder, Site
from mistwood.trees.jit import Array
from mistwood.trees.layout import NO_TREE, Forest, Tree
from mistwood.trees.level_gains import Codes, make_counter
from mistwood.trees.lookahead import DONE, STOP, TASK, Trials
from mistwood.trees.rlid3_grower import JOB, Workshop, grow
from mistwood.voting.poll import Poll

# For all members together. Whatever does not fit is worked out again when it is needed.
MEMO_BYTES = 200_000_000
TABLE_BYTES = 200_000_000
MOST_COUNTS = 100_000_000  # one column's levels × classes
# In cells read: work worth sharing among threads, and work long enough to watch for Ctrl-C.
SHARED_WORK = 100_000
LONG_WORK = 10_000_000


class Exam:
    """Each member's held-out rows, ready to be put to it again after every update."""

    def __init__(self, training: Training, encoder: SetEncoder, held_out: Array) -> None:
        self.rows = np.flatnonzero(held_out.any(axis=0))
        self._rows = training.take(self.rows)
        self._features = encoder.encode(self._rows.cells)
        self._voters = np.ascontiguousarray(held_out[:, self.rows])

    def accuracies(self, model: Model, skipped: Array) -> tuple[Array, Array]:
        """Of each member, and on how many rows. Rows are `skipped` only if all have others left."""
        labels, voters = self._rows.labels, self._voters & ~skipped
        voters = voters if voters.any(axis=1).all() else self._voters
        poll = Poll(model.forest, self._features, len(model.classes), 0, voters)
        choices = model.voting.choices(poll)[:, labels.row]
        weights = (choices >= 0) * (self._rows.weights[labels.row] * labels.share)
        right = (weights * (choices == labels.code)).sum(axis=1)
        return right / weights.sum(axis=1), voters.sum(axis=1)


class Members:
    def __init__(
        self,
        training: Training,
        encoder: SetEncoder,
        held_out: Array,
        lookahead: bool,
        remember: bool,
    ) -> None:
        if encoder.n_levels.max() * training.n_classes > MOST_COUNTS:
            raise InputError(f"RLID3 takes at most {MOST_COUNTS:,} levels × classes in a column.")
        self._encoder, self._n_classes = encoder, training.n_classes
        self._lookahead, self._remember = bool(lookahead), remember
        self._first = np.append(0, np.cumsum(encoder.n_levels))
        self._buffers: list[Array] = [
            np.empty((0, len(encoder.n_levels)), np.uint32),
            np.empty(0, np.int64),
            np.empty(0),
        ]
        self._count = self._planned = 0
        self._items = [np.empty(0, np.uint32)] * len(held_out)
        self._signals = np.zeros((len(held_out), 8), np.int64)  # a cache line each
        self._shops: dict[int, tuple[Site, Workshop]] = {}
        self.add(training)
        self.exam = Exam(training, encoder, held_out) if held_out.any() else None
        if self.exam:
            is_out = np.pad(held_out, ((0, 0), (0, len(training) - held_out.shape[1])))
            self._items = [self._items[0][~own[training.labels.row]] for own in is_out]

    def add(self, batch: Training) -> None:
        """Give every member more rows."""
        labels, start = batch.labels, self._count
        self._count = stop = start + len(labels.row)
        if stop > len(self._buffers[0]):
            size = stop + stop // 4 * self._remember
            grown = [np.empty((size, *part.shape[1:]), part.dtype) for part in self._buffers]
            for new, old in zip(grown, self._buffers, strict=True):
                new[:start] = old[:start]
            self._buffers = grown
        levels, label, weight = (part[start:stop] for part in self._buffers)
        codes = self._encoder.encode(batch.cells).centre.T
        codes = codes if len(labels.row) == len(batch) else codes[labels.row]
        np.add(codes, self._first[:-1], out=levels, casting="unsafe")
        label[:] = labels.code
        weight[:] = (
            np.clip(batch.weights, WEIGHT_RANGE**-3, WEIGHT_RANGE**3)[labels.row] * labels.share
        )
        new_items = np.arange(start, stop, dtype=np.uint32)
        self._items = [np.concatenate([own, new_items]) for own in self._items]

    def grow(self, old: Forest | None, first_new: int, run: Run) -> Forest:
        """The members' trees on all rows. `old` was grown on the items before `first_new`."""
        levels, labels, weights = (part[: self._count] for part in self._buffers)
        codes, members = Codes(levels, labels, weights, self._first), range(len(self._items))
        if self._count > self._planned:
            self._planned = self._count * (1 + self._remember)
            self._builders = [Builder(self._planned, 0) for _ in members]
        self._signals[:] = 0

        def grow_member(member: int) -> Tree:
            items, last = self._items[member], old.trees[member] if old else NO_TREE
            tree = self._builders[member].build(
                lambda site: grow(
                    site,
                    codes,
                    items,
                    self._shop(member, site, codes),
                    self._lookahead,
                    last,
                    first_new,
                )
            )
            if not self._remember:
                del self._shops[member]
            return tree

        work = levels.size * (levels.shape[1] if self._lookahead else 1)
        if work < (LONG_WORK if len(members) == 1 else SHARED_WORK):
            return Forest(tuple(map(grow_member, members)))
        with meter(sum(map(len, self._items)), "Growing trees", run.progress) as report:
            trees = run_watched(
                grow_member,
                members,
                run.threads,
                tick=lambda: report(int(self._signals[:, DONE].sum())),
                stop=lambda: self._signals[:, STOP].fill(1),
            )
        return Forest(tuple(trees))

    def _shop(self, member: int, site: Site, codes: Codes) -> Workshop:
        """A member's workshop, made anew whenever its builder has taken more room."""
        if member not in self._shops or self._shops[member][0] is not site:
            room, n_members = len(site.tree.nodes), len(self._items)
            cells = codes.level.size * (8 if self._lookahead else 1)
            table_bytes = min(TABLE_BYTES // n_members, 32 * cells) if self._remember else 0
            counter = make_counter(codes, self._n_classes, 8 * room, table_bytes)
            slots = min(MEMO_BYTES // 24 // n_members, cells // 2 + 1) if self._lookahead else 1
            memo = np.zeros((1 << slots.bit_length() - 1, 3), np.int64)
            trials = Trials(np.empty(room, TASK), memo, self._signals[member])
            levels = np.empty((len(counter.stop), 2), np.int64)
            shop = Workshop(counter, trials, np.empty(room, JOB), counter.gains.copy(), levels)
            self._shops[member] = site, shop
        return self._shops[member][1]
