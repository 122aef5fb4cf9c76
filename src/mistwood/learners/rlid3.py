"""RLID3 trees and their ensemble: the first fit, and the exact update."""

from dataclasses import dataclass, replace

import numpy as np

from mistwood.encoding.memberships import SetEncoder
from mistwood.learners.groups import Groups
from mistwood.learners.ledger import Ledger
from mistwood.learners.memory import Batch, Memory
from mistwood.learners.model import Model
from mistwood.learners.partitioning import learn_sets
from mistwood.learners.rlid3_members import Exam, Members
from mistwood.learners.row_store import RowStore
from mistwood.learners.training import Run, Training
from mistwood.trees.jit import Array
from mistwood.trees.layout import Forest
from mistwood.voting.voting import Voting

HELD_OUT = 10  # one row in this many
LEAST_WEIGHT = 1e-6  # so that an ensemble of useless members still answers


@dataclass(frozen=True)
class RLID3Wishes:
    """The parameters of the two estimators. The single tree has no `weighting`."""

    lookahead: bool
    incremental: bool
    n_estimators: int = 1
    weighting: str | None = None


def _draw_tenth(groups: Groups, rng: np.random.Generator) -> Array:
    """Mark a tenth of the groups, or one of a few. A row that tallies others is not one to lose."""
    rows = groups.scored_rows
    keys = np.unique(groups.key[rows if groups.counts is None else rows[groups.counts[rows] == 1]])
    count = len(keys) // HELD_OUT or int(len(keys) > 2 and len(rows) >= HELD_OUT > len(keys))
    return np.isin(groups.key, keys[rng.choice(len(keys), count, replace=False)])


def learn_rlid3(training: Training, wishes: RLID3Wishes, run: Run) -> Model:
    held_out = np.zeros((wishes.n_estimators, len(training) * bool(wishes.weighting)), bool)
    for member, rows in enumerate(held_out if wishes.weighting else ()):
        rows[:] = _draw_tenth(training.groups, np.random.default_rng([run.seed, member]))
    memory = None
    if wishes.incremental:
        memory = Memory(
            RowStore.of(training), Ledger().after(training), run.seed, len(training), held_out
        )
    return _grow_anew(training, learn_sets(training, "crisp", run), held_out, memory, wishes, run)


def update_rlid3(
    model: Model, memory: Memory, batch: Batch, wishes: RLID3Wishes, run: Run
) -> Model:
    """Learnt cuts are learnt again whenever the rows have doubled, or levels or classes change."""
    members, schema = memory.shortcuts.pop("members", None), batch.new.schema
    encoder, held_out, memory = model.encoder, memory.held_out, batch.added_to(memory)
    assert isinstance(encoder, SetEncoder)
    has_doubled = len(memory.rows) >= 2 * memory.encoded_rows and not schema.n_levels.all()
    if batch.recoded or batch.retyped is not None or has_doubled:
        return regrow_rlid3(memory, wishes, run)
    if members is None:
        kept = batch.kept.training()
        members = Members(kept, encoder, held_out, wishes.lookahead, remember=True)
    members.add(batch.new)
    forest = members.grow(model.forest, len(batch.kept.labels.row), run)
    return _weigh(replace(model, schema=schema, forest=forest, memory=memory), members, wishes)


def regrow_rlid3(memory: Memory, wishes: RLID3Wishes, run: Run) -> Model:
    """From the kept rows, with new cuts and the same rows held out."""
    training, memory = memory.rows.training(), replace(memory, encoded_rows=len(memory.rows))
    return _grow_anew(
        training, learn_sets(training, "crisp", run), memory.held_out, memory, wishes, run
    )


def _grow_anew(
    training: Training,
    encoder: SetEncoder,
    held_out: Array,
    memory: Memory | None,
    wishes: RLID3Wishes,
    run: Run,
) -> Model:
    members = Members(training, encoder, held_out, wishes.lookahead, remember=memory is not None)
    forest: Forest = members.grow(None, 0, run)
    ones = np.ones(len(held_out), np.float32)
    voting = Voting(ones, 0.0, ones[:0], "SM1" if wishes.weighting else "soft")
    model = Model(training.schema, training.labels.classes, encoder, forest, voting, memory)
    return _weigh(model.fitted_to(training) if wishes.weighting else model, members, wishes)


def _vouched_for(model: Model, exam: Exam) -> Array:
    """Mark the held-out rows whose group came again in an update, which every member learns."""
    memory = model.memory
    if memory is None or memory.held_out is None or memory.held_out.shape[1] == len(memory.rows):
        return np.zeros(len(exam.rows), bool)
    key = memory.rows.training().groups.key
    return np.isin(key[exam.rows], key[memory.held_out.shape[1] :])


def _weigh(model: Model, members: Members, wishes: RLID3Wishes) -> Model:
    """Weigh each member by its accuracy on its own held-out rows."""
    if model.memory is not None:
        model.memory.shortcuts["members"] = members
    if members.exam is None:
        return model
    accuracy, n_asked = members.exam.accuracies(model, _vouched_for(model, members.exam))
    if wishes.weighting == "log-odds":  # smoothed, and 0 at the accuracy of a blind guess
        right = (accuracy * n_asked + 0.5) / (n_asked + 1)
        weights = np.log(right / (1 - right) * max(1, len(model.classes) - 1))
    else:
        weights = accuracy if wishes.weighting == "accuracy" else np.ones_like(accuracy)
    weights = np.maximum(weights, LEAST_WEIGHT).astype(np.float32)
    return replace(model, voting=replace(model.voting, weights=weights, errors=1 - accuracy))
