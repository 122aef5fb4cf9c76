"""What an incremental model keeps between batches."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from mistwood.learners.ledger import Ledger
from mistwood.learners.row_store import RowStore
from mistwood.learners.training import Training
from mistwood.trees.jit import Array

UNSEEN = "unseen"  # among the shortcuts, how many rows have come since the others were used


@dataclass(frozen=True)
class Schedule:
    """Where a fuzzy forest stands in renewing its trees. The first three are per tree."""

    clocks: Array
    weights: Array  # before recent errors are counted
    errors: Array  # on recent rows, before they were learnt; only with a window
    rows_since: int  # the encoding was learnt
    history: Array  # batches × (rows, accuracy before they were learnt)


@dataclass(frozen=True)
class Memory:
    rows: RowStore
    ledger: Ledger
    seed: int
    encoded_rows: int  # how many rows the encoding was learnt from
    held_out: Array | None = None  # RLID3's members × its first rows, as booleans
    schedule: Schedule | None = None

    @cached_property
    def shortcuts(self) -> dict[str, Any]:
        """What speeds up the next update without changing its result. It is never saved.

        An update pops what it uses, so one that fails leaves nothing half changed behind.
        """
        return {}

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "shortcuts"}


class Batch(NamedTuple):
    """New rows and the kept ones, under one schema and one list of classes."""

    new: Training
    kept: RowStore
    recoded: bool  # whether levels, classes or kept cells changed
    scored: bool = False  # whether a forest is to record how it did on the new rows
    retyped: Training | None = None  # all the rows, if together they show a column to be misread

    def added_to(self, memory: Memory) -> Memory:
        ledger = memory.ledger.after(self.new)
        if self.retyped is None:
            return replace(memory, rows=self.kept.extended(self.new), ledger=ledger)
        return replace(memory, rows=RowStore.of(self.retyped), ledger=ledger.rehashed(self.retyped))
