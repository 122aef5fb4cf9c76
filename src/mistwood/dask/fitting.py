"""Fitting a fuzzy forest to a table that is in partitions."""

import math
from collections.abc import Iterator, Sequence
from numbers import Integral
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from mistwood.dask.dealing import Load, deal_load, plan_loads
from mistwood.dask.growing import Stand, grow_shard, grow_whole, join_stands
from mistwood.dask.parts import check_columns, part_of
from mistwood.dask.planning import Scheme, plan_forest
from mistwood.dask.rows import Census
from mistwood.dask.sampling import Sampler
from mistwood.dask.shuffle import pick, shuffle, unpack
from mistwood.dask.sizes import can_broadcast, size_of, warn_if_cramped
from mistwood.dask.survey import Survey, survey_table
from mistwood.dask.tasks import as_they_finish, compute, shared, task
from mistwood.errors import InputError
from mistwood.estimators.parameters import check_parameters
from mistwood.estimators.weights import check_class_weight
from mistwood.learners.training import Run
from mistwood.progress import track

if TYPE_CHECKING:  # workers are spared the 50 MB of scikit-learn
    from mistwood.estimators.forest import FuzzyForest

Forest = TypeVar("Forest", bound="FuzzyForest")

SHARD_CELLS = 2**21
SHARD_ROWS, SHARDS = 2**16, 16  # a table of more rows than that is cut in about so many at least
LEAST_SHARD_ROWS = 100
SAMPLE_ROWS_PER_SHARD = 128


def fit(
    estimator: Forest,
    frame: Any,
    target: str,
    *,
    weight: str | None = None,
    origin: str | None = None,
    shard_rows: int | None = None,
) -> Forest:
    """Fit one of the two fuzzy forests to a Dask frame on the current client, and return it.

    Parameters
    ----------
    target, weight
        The columns of labels and of sample weights.
    origin
        A column that names each row's file, for messages about bad cells.
    shard_rows
        About the most rows that a worker's thread holds at a time. The model depends on this, the
        seed and the partitions, and never on the cluster.
    """
    check_estimator(estimator)
    check_shard_rows(shard_rows)
    check_columns(frame, [target, weight, origin])
    partitions = enumerate(frame.to_delayed())
    parts = [task(part_of, each, at, target, weight, origin) for at, each in partitions]
    survey = survey_table(parts, estimator.columns)
    return fit_parts(estimator, parts, survey, target, shard_rows)


def check_estimator(estimator: Any) -> None:
    from mistwood.estimators.forest import FuzzyForest

    name = type(estimator).__name__
    if not isinstance(estimator, FuzzyForest):
        raise InputError(
            f"{name} cannot be trained on a cluster. "
            "FuzzyForestClassifier and FuzzyID3ForestClassifier can."
        )
    check_parameters(estimator.get_params(deep=False))
    if estimator.incremental or estimator.window is not None:
        raise InputError(
            f"{name} with incremental=True or a window cannot be trained on a cluster, because "
            "the model would hold the rows."
        )


def check_shard_rows(shard_rows: Any) -> None:
    if shard_rows is not None and (
        not isinstance(shard_rows, Integral) or shard_rows < LEAST_SHARD_ROWS
    ):
        raise InputError(
            f"shard_rows must be a whole number from {LEAST_SHARD_ROWS}, not {shard_rows!r}."
        )


def fit_parts(
    estimator: Forest, parts: Sequence[Any], survey: Survey, target: str, shard_rows: int | None
) -> Forest:
    """`parts` are the tasks that `survey` is of."""
    check_class_weight(estimator.class_weight, survey.classes.tolist())
    recipe, run = estimator._recipe(), estimator._run()
    census = Census.of(survey, estimator.class_weight)
    n_columns = len(survey.draft.schema.inputs)
    shard_rows = shard_rows or default_shard_rows(census.n_rows, n_columns)
    warn_if_cramped(min(shard_rows, census.n_rows), n_columns)
    sampler = Sampler(survey.draft, census, shard_rows, run.seed)
    common, filled = shared(sampler), np.flatnonzero(survey.part_rows).tolist()
    drawn = [task(Sampler.draw, common, parts[at], at) for at in filled]
    if sampler.takes_all:
        [grown] = compute([task(grow_whole, drawn, common, shared(recipe))])
    else:
        [(scheme, trial)] = compute([task(plan_forest, drawn, common, shared(recipe))])
        loads = plan_loads(survey.part_rows, shard_rows)
        is_small = can_broadcast(size_of(trial) / len(trial.numbers) * census.n_rows, len(loads))
        stands = _grow_in_shards(parts, loads, scheme, is_small, run)
        grown = join_stands(stands, scheme, trial, run)
    estimator._adopt(grown.model, survey.named, target if isinstance(target, str) else None)
    if estimator.oob_score:
        estimator._score_out_of_bag(grown)
    return estimator


def default_shard_rows(n_rows: int, n_columns: int) -> int:
    """Small, but for the sample of that size to hold enough rows of each bucket."""
    small = min(SHARD_CELLS // n_columns, max(SHARD_ROWS, n_rows // SHARDS))
    return max(small, math.isqrt(SAMPLE_ROWS_PER_SHARD * n_rows), LEAST_SHARD_ROWS)


def _grow_in_shards(
    parts: Sequence[Any], loads: list[Load], scheme: Scheme, is_small: bool, run: Run
) -> Iterator[Stand]:
    common = shared(scheme)
    dealt = [task(deal_load, [parts[at] for at in load.parts], load, common) for load in loads]
    gather = pick if is_small else unpack
    sources = [dealt] * len(scheme.shard_routes) if is_small else shuffle(dealt, scheme, common)
    growing = [task(grow_shard, gather, own, shard, common) for shard, own in enumerate(sources)]
    for stands in track(as_they_finish(growing), len(growing), "Growing trees", run.progress):
        yield from stands
