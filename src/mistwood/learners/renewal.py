"""Updating a fuzzy forest: keep the rows, and regrow a few whole trees with each batch.

Each tree has a clock, which new rows advance, and is regrown when it passes 1. No tree is edited,
so one policy serves both forests.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mistwood.learners.growing import Nursery, grow_forest
from mistwood.learners.ledger import Ledger
from mistwood.learners.memory import UNSEEN, Batch, Memory, Schedule
from mistwood.learners.model import Model
from mistwood.learners.out_of_bag import OutOfBag
from mistwood.learners.rare_levels import keeping_pooled, without_unused_levels
from mistwood.learners.recipe import Recipe, draw_seeds, learn_forest
from mistwood.learners.renumbering import renumber
from mistwood.learners.row_store import RowStore
from mistwood.learners.training import Run, Training
from mistwood.trees.jit import Array

ROW_SHARE = 0.2  # a tree is regrown once new rows are this share of its own
CLASS_SHARE = 0.5  # or once a class has grown by this share
CLASS_CUSHION = 30  # rows; so that one row of a rare class does not regrow everything
SHORT_TREES = np.isin(np.arange(10), (0, 4, 8))  # with a window: three in ten, one of each kind
SHORT_SHARE, SHORT_LEAST = 20, 100  # they see this fraction of the window, and at least these rows
RECENT_ROWS = 100  # over which a tree's error is averaged
SEVERITY = 10  # with a window, a tree's vote weighs exp(−SEVERITY × that error)
THREAD_ROWS = 5000  # in all the trees due; fewer are not worth a thread
MOST_HISTORY = 10_000  # batches


class Past(NamedTuple):
    """What a forest found out about itself on new rows, as in its Schedule."""

    history: Array = np.empty((0, 2))
    errors: Array = np.zeros(1)


NO_PAST = Past()


@dataclass(frozen=True)
class Renewal:
    recipe: Recipe
    window: int | None
    class_weight: object

    def start(
        self, grown: Model, training: Training, ledger: Ledger, run: Run, past: Past = NO_PAST
    ) -> Model:
        """Give a forest that was just grown on `training` its memory."""
        count = len(grown.forest.trees)
        clocks = np.random.default_rng(run.seed).permutation(count) / count
        errors = np.resize(past.errors, count)
        schedule = Schedule(clocks, grown.voting.weights, errors, 0, past.history)
        memory = Memory(RowStore.of(training), ledger, run.seed, len(training), schedule=schedule)
        model = self._regrow(grown, memory, self._short(count, len(training)), run)
        return self._weigh(model, schedule)

    def afresh(self, model: Model, memory: Memory, run: Run) -> Model:
        """Learn everything again from the kept rows. Only the old forest's history stays."""
        return self._relearn(model, memory, run, Past(_schedule(memory).history))

    def update(self, model: Model, memory: Memory, batch: Batch, run: Run) -> Model:
        new, shortcuts = batch.new, dict(memory.shortcuts)
        memory.shortcuts.clear()
        retyped = batch.retyped is not None or any(
            a.blank != b.blank for a, b in zip(model.schema.inputs, new.schema.inputs, strict=True)
        )
        schema = keeping_pooled(new.schema, model.schema)
        model = renumber(model, schema, new.labels.classes) if batch.recoded else model
        model, old = replace(model, schema=schema), _schedule(memory)
        past = self._examine(model, old, batch._replace(new=new.under(schema)), run)
        memory, by_class = batch.added_to(memory), _class_growth(batch)
        rows = memory.rows.newest(self.window)
        memory = replace(memory, rows=rows)
        if retyped or by_class >= 1 or old.rows_since + len(new) >= memory.encoded_rows:
            return self._relearn(model, memory, run, past)
        seen = np.where(self._short(len(old.clocks), len(rows)), self._short_rows(), len(rows))
        clocks = old.clocks + np.maximum(len(new) / (ROW_SHARE * seen), by_class)
        since = old.rows_since + len(new)
        schedule = Schedule(clocks % 1, old.weights, past.errors, since, past.history)
        memory = replace(memory, schedule=schedule)
        if not batch.recoded:
            memory.shortcuts.update(shortcuts | {UNSEEN: shortcuts.get(UNSEEN, 0) + len(new)})
        return self._weigh(self._regrow(model, memory, clocks >= 1, run), schedule)

    def _relearn(self, model: Model, memory: Memory, run: Run, past: Past) -> Model:
        training = without_unused_levels(self._training(memory.rows))
        run = replace(run, seed=memory.seed)
        grown = learn_forest(self.recipe, training, run).model
        return self.start(grown, training, memory.ledger, run, past)

    def _training(self, rows: RowStore) -> Training:
        return replace(rows.training(), class_weight=self.class_weight)

    def _short_rows(self) -> int:
        return max(SHORT_LEAST, (self.window or 0) // SHORT_SHARE)

    def _short(self, count: int, n_rows: int) -> Array:
        """Which trees see only the newest rows. A forest of one has no other to fall back on."""
        has_short = self.window is not None and n_rows > self._short_rows() and count > 1
        return np.resize(SHORT_TREES, count) & has_short

    def _examine(self, model: Model, schedule: Schedule, batch: Batch, run: Run) -> Past:
        """Score the forest if asked, and with a window each tree, on rows not yet learnt."""
        new, errors, history = batch.new, schedule.errors, schedule.history
        if batch.scored:
            chosen = model.probabilities(new.cells, run.threads).argmax(axis=1)
            score = [len(new), new.labels.accuracy(chosen)]
            history = np.vstack([history[1 - MOST_HISTORY :], score])
        if self.window is not None:
            last = new.newest(RECENT_ROWS)
            choices = model.voting.choices(model.poll(last.cells))[:, last.labels.row]
            wrong = ((choices != last.labels.code) * last.labels.share).sum(axis=1)
            errors = errors * (1 - len(last) / RECENT_ROWS) + wrong / RECENT_ROWS
        return Past(history, errors)

    def _regrow(self, model: Model, memory: Memory, due: Array, run: Run) -> Model:
        """The model with `memory`, and with the trees `due` grown on its rows."""
        model = replace(model, memory=memory)
        if not due.any():
            return model
        training = self._training(memory.rows).under(model.schema)
        short, last_batch = self._short(len(due), len(training)), memory.ledger.entries[-1].tolist()
        rng = np.random.default_rng([memory.seed, *last_batch[:2], len(training)])
        for members, n_rows in ((due & ~short, len(training)), (due & short, self._short_rows())):
            if members.any():
                own = training.newest(n_rows)
                nursery = self.recipe.nursery(model, own, run, memory.shortcuts)
                own_run = run if n_rows * members.sum() > THREAD_ROWS else replace(run, threads=1)
                model = _replace_trees(model, own, nursery, np.flatnonzero(members), rng, own_run)
        return model

    def _weigh(self, model: Model, schedule: Schedule) -> Model:
        if self.window is None:
            return model
        weights = schedule.weights * np.exp(SEVERITY * (schedule.errors.min() - schedule.errors))
        return replace(model, voting=replace(model.voting, weights=weights.astype(np.float32)))


def _schedule(memory: Memory) -> Schedule:
    assert memory.schedule, "only RLID3 has none"
    return memory.schedule


def _class_growth(batch: Batch) -> float:
    kept, new = (
        np.bincount(labels.code, labels.share, batch.new.n_classes)
        for labels in (batch.kept.labels, batch.new.labels)
    )
    return float((new / (CLASS_SHARE * (kept + CLASS_CUSHION))).max())


def _replace_trees(
    model: Model,
    training: Training,
    nursery: Nursery,
    members: Array,
    rng: np.random.Generator,
    run: Run,
) -> Model:
    """Regrow some trees, with whatever their combiner weighs them by."""
    seeds = draw_seeds(members.tolist(), rng)
    forest, bags = grow_forest(nursery, seeds, run)
    voting = model.voting
    judge = OutOfBag.of(replace(model, forest=forest), training, bags, run)
    if voting.errors is not None:
        errors = voting.errors.copy()
        errors[members] = judge.errors()[-1]
        voting = replace(voting, errors=errors)
    if voting.error_trees is not None:
        error_trees = voting.error_trees.replacing(members, judge.error_trees(nursery, seeds))
        voting = replace(voting, error_trees=error_trees)
    return replace(model, forest=model.forest.replacing(members, forest), voting=voting)
