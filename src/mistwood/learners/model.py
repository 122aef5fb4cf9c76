"""A fitted model of any learner: all that is needed to go from a table to an answer."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from mistwood.cells.schema import Schema
from mistwood.cells.table import Cells
from mistwood.encoding.features import ScoreEncoder
from mistwood.encoding.memberships import SetEncoder
from mistwood.learners.memory import Memory
from mistwood.learners.planting import Plan
from mistwood.learners.training import Training
from mistwood.threads import run_all, spans
from mistwood.trees.jit import Array
from mistwood.trees.layout import Forest
from mistwood.voting.poll import Poll
from mistwood.voting.voting import Voting

Result = TypeVar("Result")

BATCH_ROWS = 16_384  # more rows share the cost of reading a node, until they overflow the cache
BATCH_CELLS = 4_000_000
THREAD_ROWS = 64  # fewer are not worth a thread


@dataclass(frozen=True)
class Model:
    schema: Schema
    classes: Array
    encoder: ScoreEncoder | SetEncoder
    forest: Forest
    voting: Voting
    memory: Memory | None = None
    plan: Plan | None = None  # of the default forest
    design_effect: float = 1.0  # the training weight of one independent observation
    holds_out_groups: bool = True  # whether held-out scores kept a declared group whole

    def fitted_to(self, training: Training) -> "Model":
        """With what it must remember of how its rows depended on each other."""
        effect, groups = training.design_effect, training.groups
        return replace(self, design_effect=effect, holds_out_groups=groups.keeps_declared)

    @property
    def blank_evidence(self) -> list[int]:
        """The inputs whose being blank is a feature."""
        return self.encoder.blank_evidence if isinstance(self.encoder, ScoreEncoder) else []

    @property
    def explained(self) -> list[str]:
        """What importance and contributions are given for: the inputs, then `blank_evidence`."""
        names = [column.name for column in self.schema.inputs]
        return [*names, *(f"{names[at]} is blank" for at in self.blank_evidence)]

    def probabilities(self, cells: Cells, threads: int = 1) -> Array:
        """Rows × classes."""
        return self._ask(self.voting.probabilities, cells, threads)

    def predictions(self, cells: Cells, threads: int = 1) -> Array:
        """The most probable class of each row."""
        return self.classes[self._ask(self.voting.winners, cells, threads)]

    def _ask(self, question: Callable[[Poll], Array], cells: Cells, threads: int) -> Array:
        if len(cells) <= THREAD_ROWS:
            return question(self.poll(cells))
        batches = self.in_batches(
            lambda rows: question(self.poll(cells.take(rows))), len(cells), threads
        )
        return np.concatenate(list(batches))

    def poll(self, cells: Cells, voters: Array | None = None) -> Poll:
        """One batch of rows, ready to vote on. `voters` says which trees vote: trees × rows."""
        features = self.encoder.encode(cells)
        return Poll(self.forest, features, len(self.classes), self.voting.floor, voters)

    def in_batches(
        self, work: Callable[[slice], Result], n_rows: int, threads: int
    ) -> Iterator[Result]:
        """What `work` gives for each batch of a size that suits the descent."""
        width = len(self.schema.inputs) + len(self.classes) + len(self.forest.trees)
        most = min(BATCH_ROWS, BATCH_CELLS // width + 1, max(THREAD_ROWS, -(-n_rows // threads)))
        return run_all(work, spans(n_rows, most, threads), threads)
