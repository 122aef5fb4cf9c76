"""What a forest learns about itself from the rows that each tree did not see."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from mistwood.learners.growing import Grower, Nursery, Seed, with_growers
from mistwood.learners.model import Model
from mistwood.learners.training import Run, Training
from mistwood.threads import run_all, spans
from mistwood.trees.building import Sample
from mistwood.trees.jit import Array
from mistwood.trees.layout import Forest, Tree
from mistwood.voting.combiners import COMBINERS, EQUAL, LOCAL
from mistwood.voting.doubt import measure_doubts
from mistwood.voting.poll import Poll
from mistwood.voting.soft_vote import soft_vote
from mistwood.voting.tuning import brier_losses, choose, find_pivots, kind_mixes, shrinkages_for
from mistwood.voting.voting import Voting

TUNING_ROWS = 1500
TUNING_CELLS = 20_000  # rows × classes
RARE_SHARE = 0.25  # of an equal part of those rows, is the least that a class gives
PART_CELLS = 100_000  # rows × classes whose losses are worked out at a time
FOLDS = 5


def needs_error_trees(wishes: Any) -> bool:
    return bool(wishes.all_combiners or COMBINERS[wishes.combiner].weighting == LOCAL)


def _draw_tuning_rows(codes: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Some rows, and how many each stands for. An even draw would hardly show a rare class."""
    counts = np.bincount(codes)
    most = min(TUNING_ROWS, max(300, TUNING_CELLS // len(counts)))
    least = RARE_SHARE * most / np.count_nonzero(counts)
    taken = np.minimum(counts, np.ceil(np.maximum(counts * most / len(codes), least))).astype(int)
    by_class = np.split(np.argsort(codes.astype(np.int16), kind="stable"), counts.cumsum())
    drawn = [
        rng.choice(own, count, replace=False) for own, count in zip(by_class, taken, strict=False)
    ]
    rows = np.sort(np.concatenate(drawn))
    if len(rows) > 2 * most:  # there are more classes than rows to spare
        rows = np.sort(rng.choice(rows, most, replace=False))
    return rows, (counts / np.maximum(taken, 1))[codes[rows]]


@dataclass(frozen=True)
class OutOfBag:
    """A grown model, and ways of voting with it: the last is its own.

    Each of the others is fitted without the rows of one fold, and answers for those rows, so that
    what is fitted out of bag does not flatter the out-of-bag score.
    """

    grown: Model
    training: Training
    bags: Array
    run: Run
    votings: tuple[Voting, ...]

    @classmethod
    def of(cls, grown: Model, training: Training, bags: Array, run: Run) -> "OutOfBag":
        return cls(grown, training, bags, run, (grown.voting,) * (FOLDS + 1))

    @property
    def model(self) -> Model:
        return replace(self.grown, voting=self.votings[-1])

    @cached_property
    def _item(self) -> Array:
        """For each row, one of its items in the sample."""
        item = np.empty(len(self.training), np.int64)
        item[self.training.sample.row] = np.arange(len(self.training.sample.row))
        return item

    @cached_property
    def _weights(self) -> Array:
        return self.training.row_weights / self.training.row_weights.mean()

    def in_bag(self, rows: Array) -> Array:
        """Trees × rows."""
        item = self._item[rows]
        return (self.bags.take(item >> 3, axis=1) >> (item & 7).astype(np.uint8) & 1) == 1

    def _poll(self, rows: Array, in_bag: bool = False) -> Poll:
        voters = self.in_bag(rows) == in_bag
        if in_bag and (counts := self.training.groups.counts) is not None:
            voters |= counts[rows] > 1
        return self.grown.poll(self.training.cells.take(rows), voters)

    @cached_property
    def _folds(self) -> Array:
        return self.training.groups.key % FOLDS

    def _fold_weights(self, rows: Array) -> Array:
        """Votings × rows."""
        return self._weights[rows] * (self._folds[rows] != np.arange(FOLDS + 1)[:, None])

    def _cast(self, kinds: Array, shrinkages: Array, rows: Array) -> tuple[Array, Array]:
        """Votes, as kinds × shrinkages × rows × classes, and the rows' doubts."""
        poll, voting, votes = self._poll(rows), self.grown.voting, []
        assert poll.voters is not None
        for own in (np.flatnonzero(kinds == kind) for kind in range(kinds.max() + 1)):
            part = replace(poll, forest=poll.forest.part(own), voters=poll.voters[own])
            votes.append(soft_vote(part, voting.weights[own], shrinkages))
        return np.array(votes), measure_doubts(poll.features, voting.reliance)

    def tuned(self, kinds: Array, rng: np.random.Generator) -> "OutOfBag":
        """With the weights of `kinds` of tree, shrinkage and sharpening of least Brier score."""
        training, scored = self.training, self.training.groups.scored_rows
        drawn, stands_for = _draw_tuning_rows(training.labels.codes[scored], rng)
        rows, shrinkages = scored[drawn], shrinkages_for(training.design_effect)
        weights = (self._fold_weights(rows) * stands_for).astype(np.float32)
        mixes, threads = kind_mixes(kinds.max() + 1), self.run.threads
        parts = spans(len(rows), min(len(rows) // 2 + 32, PART_CELLS // training.n_classes))
        cast = list(run_all(lambda span: self._cast(kinds, shrinkages, rows[span]), parts, threads))
        sample, truth = training.sample, training.labels.take(rows).shares()
        pivots = find_pivots(
            np.bincount(sample.label, sample.weight, training.n_classes),
            np.concatenate([votes[:, 0].sum(axis=0) for votes, _ in cast]),
            truth * weights[-1, :, None],
        )

        def measure(at: int) -> Array:
            (votes, doubts), span = cast[at], parts[at]
            losses = brier_losses(votes, mixes, pivots, doubts, truth[span])
            return np.einsum("vr,msre->vmse", weights[:, span], losses)

        losses: Array = sum(run_all(measure, range(len(parts)), threads))
        votings = (
            replace(
                voting,
                weights=mixes[mix][kinds],
                shrinkage=float(shrinkages[shrinkage]),
                sharpening=sharpening,
                pivots=pivots,
            )
            for voting, (mix, shrinkage, sharpening) in zip(
                self.votings, map(choose, losses), strict=True
            )
        )
        return replace(self, votings=tuple(votings))

    def combining(self, wishes: Any, error_trees: Forest | None) -> "OutOfBag":
        """With the weights that the wished combiner needs, or that any could need."""
        combiner = wishes.combiner
        needed = wishes.all_combiners or COMBINERS[combiner].weighting not in (EQUAL, LOCAL)
        errors = self.errors() if needed else [None] * (FOLDS + 1)
        votings = (
            replace(voting, combiner=combiner, errors=own, error_trees=error_trees)
            for voting, own in zip(self.votings, errors, strict=True)
        )
        return replace(self, votings=tuple(votings))

    def _choices(self, in_bag: bool) -> Array:
        """Trees × rows: each tree's class for the rows in its bag, or for those outside it."""
        every, voting = np.arange(len(self.training)), self.votings[-1]
        batches = self.grown.in_batches(
            lambda span: voting.choices(self._poll(every[span], in_bag)),
            len(every),
            self.run.threads,
        )
        return np.concatenate(list(batches), axis=1)

    def errors(self) -> Array:
        """Votings × trees. A tree that left no row out gets the mean error."""
        labels = self.training.labels
        weights = self._fold_weights(labels.row) * labels.share
        wrong, asked = np.empty((2, FOLDS + 1, len(self.bags)))
        for member, choices in enumerate(self._choices(in_bag=False)):
            choice = choices[labels.row]
            asked[:, member] = np.einsum("vi,i->v", weights, 1.0 * (choice >= 0))
            wrong[:, member] = np.einsum(
                "vi,i->v", weights, 1.0 * ((choice >= 0) & (choice != labels.code))
            )
        usual = wrong.sum(axis=1, keepdims=True) / np.maximum(
            asked.sum(axis=1, keepdims=True), 1e-300
        )
        return np.where(asked > 0, wrong / np.maximum(asked, 1e-300), usual)

    def error_trees(self, nursery: Nursery, seeds: Sequence[Seed]) -> Forest:
        choices = self._choices(in_bag=True)

        def grow(grower: Grower, at: int) -> Tree:
            (member, seed), bag = seeds[at], nursery.draw_bag(*seeds[at]).sample
            right = choices[at, bag.row] == bag.label
            order = np.argsort(right, kind="stable")
            relabelled = Sample(bag.row[order], right[order].astype(np.int64), bag.weight[order])
            return grower(relabelled, member, seed + 1)

        return Forest(tuple(with_growers(nursery, grow, range(len(seeds)), self.run)))

    def winners(self, chances: Array | None = None) -> Array:
        """Each row's likeliest class, or -1 if no tree left it out.

        Fills `chances` (rows × classes) if it is given, with NaN for such a row.
        """
        chosen = np.empty(len(self.training), np.int64)
        for fold, voting in enumerate(self.votings[:FOLDS]):
            rows = np.flatnonzero(self._folds == fold)

            def answer(span: slice, rows: Array = rows, voting: Voting = voting) -> None:
                own = voting.probabilities(self._poll(rows[span]))
                chosen[rows[span]] = np.where(np.isnan(own[:, 0]), -1, own.argmax(axis=1))
                if chances is not None:
                    chances[rows[span]] = own

            list(self.grown.in_batches(answer, len(rows), self.run.threads))
        return chosen

    def accuracy(self, winners: Array) -> float:
        """By the rows' own weights. NaN if no row was left out."""
        rows = self.training.groups.scored_rows
        if not len(rows := rows[winners[rows] >= 0]):
            return np.nan
        weights = self.training.weights[rows]
        return self.training.labels.take(rows).accuracy(winners[rows], weights / weights.max())
