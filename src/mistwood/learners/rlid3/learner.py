"""RLID3 trees and their ensemble: the first fit, and the exact update."""

from dataclasses import dataclass, replace

import numpy as np

from mistwood.arrays import Array
from mistwood.learners.partitioning import fit_partitions
from mistwood.learners.rlid3.members import HoldoutSet, Members
from mistwood.model.groups import Groups
from mistwood.model.incremental import Batch, IncrementalState
from mistwood.model.kept_rows import KeptRows
from mistwood.model.ledger import Ledger
from mistwood.model.model import ForestModel, new_forest_model
from mistwood.model.training import FitOptions, TrainingSet
from mistwood.voting.voting import Voting

HELD_OUT = 10  # one row in this many
MIN_WEIGHT = 1e-6  # so that an ensemble of useless members still answers


@dataclass(frozen=True)
class RLID3Params:
    """The parameters of the two estimators. The single tree has no `weighting`."""

    lookahead: bool
    incremental: bool
    n_estimators: int = 1
    weighting: str | None = None


def _draw_tenth(groups: Groups, rng: np.random.Generator) -> Array:
    """Mark a tenth of the groups, or one of a few. A row with a count is not one to lose."""
    rows = groups.scored_rows
    keys = np.unique(groups.key[rows if groups.counts is None else rows[groups.counts[rows] == 1]])
    count = len(keys) // HELD_OUT or int(len(keys) > 2 and len(rows) >= HELD_OUT > len(keys))
    return np.isin(groups.key, keys[rng.choice(len(keys), count, replace=False)])


def fit_rlid3(training: TrainingSet, params: RLID3Params, options: FitOptions) -> ForestModel:
    held_out = np.zeros((1, 0), bool)
    if params.weighting:
        streams = (np.random.default_rng([options.seed, at]) for at in range(params.n_estimators))
        held_out = np.array([_draw_tenth(training.groups, rng) for rng in streams])
    state = None
    if params.incremental:
        state = IncrementalState(
            KeptRows.of(training), Ledger().after(training), options.seed, len(training), held_out
        )
    return _grow_anew(training, held_out, state, params, options)


def update_rlid3(
    model: ForestModel,
    state: IncrementalState,
    batch: Batch,
    params: RLID3Params,
    options: FitOptions,
) -> ForestModel:
    """Learnt cuts are learnt again whenever the rows have doubled, or levels or classes change."""
    members, schema = state.cache.take(Members), batch.new.schema
    encoder, held_out, state = model.encoder, state.held_out, batch.added_to(state)
    assert held_out is not None, "only a fuzzy forest has none"
    has_doubled = len(state.rows) >= 2 * state.encoded_rows and not schema.n_levels.all()
    if batch.recoded or batch.retyped is not None or has_doubled:
        return regrow_rlid3(state, params, options)
    if members is None:
        kept = batch.kept.training()
        members = Members(kept, encoder, held_out, params.lookahead, remember=True)
    members.add(batch.new)
    forest = members.grow(model.ensemble, len(batch.kept.labels.row), options)
    return _weigh_members(
        replace(model, schema=schema, ensemble=forest, state=state), members, params
    )


def regrow_rlid3(state: IncrementalState, params: RLID3Params, options: FitOptions) -> ForestModel:
    """From the kept rows, with new cuts and the same rows held out."""
    training, state = state.rows.training(), replace(state, encoded_rows=len(state.rows))
    assert state.held_out is not None, "only a fuzzy forest has none"
    return _grow_anew(training, state.held_out, state, params, options)


def _grow_anew(
    training: TrainingSet,
    held_out: Array,
    state: IncrementalState | None,
    params: RLID3Params,
    options: FitOptions,
) -> ForestModel:
    encoder = fit_partitions(training, "crisp", options)
    members = Members(training, encoder, held_out, params.lookahead, remember=state is not None)
    forest = members.grow(None, 0, options)
    voting = Voting(training.labels.classes, np.ones(len(held_out), np.float32), 0.0)
    model = ForestModel(training.schema, encoder, forest, voting)
    if params.weighting:
        model = new_forest_model(training, encoder, forest, voting.with_combiner("SM1"))
    return _weigh_members(replace(model, state=state), members, params)


def _seen_again(model: ForestModel, holdout: HoldoutSet) -> Array:
    """Mark the held-out rows whose group came again in an update, which every member learns."""
    state = model.state
    if state is None or state.held_out is None or state.held_out.shape[1] == len(state.rows):
        return np.zeros(len(holdout.rows), bool)
    key = state.rows.training().groups.key
    return np.isin(key[holdout.rows], key[state.held_out.shape[1] :])


def _weigh_members(model: ForestModel, members: Members, params: RLID3Params) -> ForestModel:
    """Weigh each member by its accuracy on its own held-out rows."""
    if model.state is not None:
        model.state.cache.put(members)
    if members.holdout is None:
        return model
    accuracy, n_asked = members.holdout.accuracies(model, _seen_again(model, members.holdout))
    if params.weighting == "log-odds":  # smoothed, and 0 at the accuracy of a blind guess
        right = (accuracy * n_asked + 0.5) / (n_asked + 1)
        weights = np.log(right / (1 - right) * max(1, len(model.classes) - 1))
    else:
        weights = accuracy if params.weighting == "accuracy" else np.ones_like(accuracy)
    weights = np.maximum(weights, MIN_WEIGHT).astype(np.float32)
    return replace(model, output=replace(model.output, weights=weights, errors=1 - accuracy))
