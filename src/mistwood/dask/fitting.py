"""Fitting a fuzzy forest to a table that is in partitions."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, TypeVar

import numpy as np

from mistwood.dask.growing import Job, grow_on_shards
from mistwood.dask.parts import check_columns, part_of
from mistwood.dask.shards import deal_shards, plan_deal
from mistwood.dask.survey import Survey, survey_table
from mistwood.dask.tasks import compute, task
from mistwood.errors import InputError, notify
from mistwood.estimators.forest import FuzzyForest
from mistwood.estimators.parameters import check_parameters
from mistwood.estimators.weights import check_class_weight
from mistwood.learners.training import Run

Forest = TypeVar("Forest", bound=FuzzyForest)

SHARD_CELLS = 2**25


def fit(
    estimator: Forest,
    frame: Any,
    target: str,
    *,
    weight: str | None = None,
    origin: str | None = None,
    shard_cells: int = SHARD_CELLS,
) -> Forest:
    """Fit one of the two fuzzy forests to a Dask frame on the current client, and return it.

    Parameters
    ----------
    target, weight
        The columns of labels and of sample weights.
    origin
        A column that names each row's file, for messages about bad cells.
    shard_cells
        Each tree learns from one random shard of about this many cells at most. The model depends
        on this, the seed and the partitions, and never on the cluster.
    """
    check_estimator(estimator)
    check_columns(frame, [target, weight, origin])
    partitions = enumerate(frame.to_delayed())
    parts = [task(part_of, each, at, target, weight, origin) for at, each in partitions]
    survey = survey_table(parts, estimator.columns)
    return fit_parts(estimator, parts, survey, target, shard_cells)


def check_estimator(estimator: Any) -> None:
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


def fit_parts(
    estimator: Forest, parts: Sequence[Any], survey: Survey, target: str, shard_cells: int
) -> Forest:
    """`parts` are the tasks that `survey` is of."""
    if not isinstance(shard_cells, Integral) or shard_cells < 1:
        raise InputError(f"shard_cells must be a whole number from 1, not {shard_cells!r}.")
    check_class_weight(estimator.class_weight, survey.classes.tolist())
    recipe, seed = estimator._recipe(), estimator._run().seed
    deal = plan_deal(survey, estimator.class_weight, shard_cells, recipe.wishes.n_estimators, seed)
    if deal.n_used < deal.n_shards:
        notify(
            f"The table makes {deal.n_shards:,} shards for {deal.n_used:,} trees, so no tree sees "
            f"{1 - deal.n_used / deal.n_shards:.0%} of the rows. More trees or larger shards would."
        )
    filled = [part for part, n_rows in zip(parts, survey.part_rows, strict=True) if n_rows]
    job = Job(recipe, Run(seed), deal.copied, estimator.oob_score)
    [grown] = compute([grow_on_shards(deal_shards(filled, deal), job)])
    estimator._adopt(grown.model, survey.named, target if isinstance(target, str) else None)
    if grown.out_of_bag is not None:
        chances, labels = grown.out_of_bag
        estimator._score_out_of_bag(chances, labels, np.arange(len(labels)), len(labels))
        del estimator.oob_decision_function_  # it would have only one shard's rows
    return estimator
