"""A fitted model of any learner: all that is needed to go from a table to an answer."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mistwood.cells.schema import Schema
from mistwood.cells.table import Cells
from mistwood.encoding.features import ScoreEncoder
from mistwood.threads import run_all, spans
from mistwood.trees.jit import Array
from mistwood.trees.layout import Forest
from mistwood.voting.doubt import measure_doubts
from mistwood.voting.soft_vote import soft_vote
from mistwood.voting.tuning import probabilities

BATCH_ROWS = 8192  # more rows share the cost of reading a node, until they overflow the cache
BATCH_CELLS = 4_000_000
THREAD_ROWS = 64  # fewer are not worth a thread


@dataclass(frozen=True)
class Voting:
    """How the leaves that a row reaches become its answer."""

    weights: Array  # of the trees
    floor: float  # the lightest part that a row is cut into
    reliance: Array  # on each feature
    shrinkage: float = 0.0
    sharpening: float = 1.0


@dataclass(frozen=True)
class Model:
    schema: Schema
    classes: Array
    encoder: ScoreEncoder
    forest: Forest
    voting: Voting

    def probabilities(self, cells: Cells, threads: int = 1) -> Array:
        """Rows × classes."""
        return self.in_batches(lambda rows: self._answer(cells.take(rows)), len(cells), threads)

    def _answer(self, cells: Cells) -> Array:
        votes, doubts = self.soft_votes(cells, np.array([self.voting.shrinkage], np.float32))
        return probabilities(votes[0], self.voting.sharpening, doubts, len(self.classes))

    def soft_votes(
        self, cells: Cells, shrinkages: Array, voters: Array | None = None
    ) -> tuple[Array, Array]:
        """Votes (shrinkages × rows × classes) and doubts of a batch. `voters` is trees × rows."""
        features, voting = self.encoder.encode(cells), self.voting
        votes = soft_vote(
            self.forest,
            features,
            len(self.classes),
            voting.weights,
            voting.floor,
            shrinkages,
            voters,
        )
        return votes, measure_doubts(features, voting.reliance)

    def in_batches(self, work: Callable[[slice], Array], n_rows: int, threads: int) -> Array:
        """Join what `work` gives, rows first, for batches of a size that suits the descent."""
        width = len(self.schema.inputs) + len(self.classes)
        most = min(BATCH_ROWS, BATCH_CELLS // width + 1, max(THREAD_ROWS, -(-n_rows // threads)))
        return np.concatenate(list(run_all(work, spans(n_rows, most, threads), threads)))
