"""What an incremental model keeps between batches, and a batch that it is about to learn."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from mistwood.arrays import Bools, Floats, Floats32
from mistwood.model.kept_rows import KeptRows
from mistwood.model.ledger import Ledger
from mistwood.model.training import TrainingSet

Cached = TypeVar("Cached")


class UpdateCache:
    """What speeds up the next update without changing its result. It is never saved.

    An update takes out what it uses, so one that fails leaves nothing half changed behind.
    """

    def __init__(self) -> None:
        self._value: object = None
        self.n_unseen = 0  # rows that have come since it was put

    def put(self, value: object, n_unseen: int = 0) -> None:
        self._value, self.n_unseen = value, n_unseen

    def take(self, kind: type[Cached]) -> Cached | None:
        value, self._value = self._value, None
        return value if isinstance(value, kind) else None


@dataclass(frozen=True)
class Schedule:
    """Where a fuzzy forest stands in regrowing its trees."""

    clocks: Floats  # (n_trees,): a tree is regrown when its clock passes 1
    weights: Floats32  # (n_trees,), before recent errors are counted
    errors: Floats  # (n_trees,), on recent rows before they were learnt; only with a window
    rows_since: int  # that have come since the encoder was fitted
    history: Floats  # (n_batches, 2): rows, and their accuracy before they were learnt


@dataclass(frozen=True)
class IncrementalState:
    rows: KeptRows
    ledger: Ledger
    seed: int
    encoded_rows: int  # how many rows the encoding was learnt from
    held_out: Bools | None = None  # (n_members, n_first_rows), for RLID3
    schedule: Schedule | None = None

    @cached_property
    def cache(self) -> UpdateCache:
        return UpdateCache()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "cache"}


class Batch(NamedTuple):
    """New rows and the kept ones, under one schema and one list of classes."""

    new: TrainingSet
    kept: KeptRows
    recoded: bool  # whether levels, classes or kept cells changed
    scored: bool = False  # whether a forest is to record how it did on the new rows
    retyped: TrainingSet | None = None  # all the rows, if together they show a column to be misread

    def added_to(self, state: IncrementalState) -> IncrementalState:
        ledger = state.ledger.after(self.new)
        if self.retyped is None:
            return replace(state, rows=self.kept.extended(self.new), ledger=ledger)
        return replace(state, rows=KeptRows.of(self.retyped), ledger=ledger.rehashed(self.retyped))
