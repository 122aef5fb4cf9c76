"""Growing subtrees in every bucket on the workers, and making one forest of them on the client."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from mistwood.arrays import Bools, Indices
from mistwood.dask.planning import ShardPlan, TrunkPlan
from mistwood.dask.rows import ParsedRows, join_rows, widened
from mistwood.dask.sampling import Drawn, Sampler
from mistwood.learners.ensemble.fit import ForestLearner, fit_forest, needs_error_trees
from mistwood.learners.ensemble.grower import draw_seeds, grow_forest
from mistwood.learners.ensemble.out_of_bag import OutOfBag
from mistwood.model.training import FitOptions
from mistwood.threads import run_all
from mistwood.trees.layout import Forest, Tree
from mistwood.trees.sharding.grafting import graft


class BucketForest(NamedTuple):
    """What grew in one bucket: a subtree for each tree that shares its trunk."""

    trunk: int
    bucket: int
    forest: Forest
    error_trees: Forest | None
    in_validation: Indices  # (n_own,): the places of its rows in the validation sample
    in_bag: Bools  # (n_subtrees, n_own)


def grow_whole(drawn: list[Drawn], sampler: Sampler, learner: ForestLearner) -> OutOfBag:
    """The local fit, for a table that is no larger than a shard."""
    schema, rows, _ = sampler.gather(drawn, learner)
    return fit_forest(learner, sampler.totals.training(rows, schema), FitOptions(sampler.seed))


def grow_shard(
    gather: Callable[[Any, int, ShardPlan], list[ParsedRows]],
    source: Any,
    shard: int,
    plan: ShardPlan,
) -> list[BucketForest]:
    """`gather` finds the shard's rows in `source`."""
    if not (pieces := gather(source, shard, plan)):
        return []
    rows, trunk = join_rows(pieces), plan.shard_trunks[shard]
    del pieces
    buckets = rows.buckets[:, trunk]
    return [
        _grow_bucket(widened(rows.where(buckets == bucket)), trunk, bucket, plan)
        for bucket in np.unique(buckets).tolist()
    ]


def _grow_bucket(rows: ParsedRows, at: int, bucket: int, plan: ShardPlan) -> BucketForest:
    trunk, options = plan.trunks[at], FitOptions(plan.seed)
    rows = rows._replace(weights=rows.weights / plan.unit / trunk.kept[bucket, rows.labels.codes])
    shard_of = plan.context._replace(split_on=trunk.split_on[bucket])
    training = plan.totals.training(rows, plan.schema, shard_of)
    grower = plan.learner.make_grower(plan.encoder, training, options)
    # A tree has one seed in all buckets, so that they agree on the groups in its bag.
    seeds = draw_seeds(trunk.tree_indices, np.random.default_rng([plan.seed, at, 3]))
    forest, bags = grow_forest(grower, seeds, options)
    voting = replace(plan.voting, weights=plan.voting.weights[trunk.tree_indices])
    oob = OutOfBag.of(plan.encoder, forest, voting, training, bags, options)
    wanted = needs_error_trees(plan.learner.params)
    error_trees = oob.grow_error_trees(grower, seeds) if wanted else None
    _, in_validation, own = np.intersect1d(plan.validation_numbers, rows.numbers, True, True)
    return BucketForest(at, bucket, forest, error_trees, in_validation, oob.in_bag(own))


def join_buckets(
    forests: Iterable[BucketForest], plan: ShardPlan, validation: ParsedRows, options: FitOptions
) -> OutOfBag:
    """Graft the subtrees, and settle the vote on the rows of the validation sample."""
    by_trunk: list[list[BucketForest]] = [[] for _ in plan.trunks]
    in_bag = np.zeros((plan.learner.params.n_estimators, len(validation.numbers)), bool)
    for grown in forests:
        by_trunk[grown.trunk].append(grown)
        tree_indices = np.array(plan.trunks[grown.trunk].tree_indices)
        in_bag[np.ix_(tree_indices, grown.in_validation)] = grown.in_bag
    trees, error_trees = dict[int, Tree](), dict[int, Tree]()
    for trunk in plan.trunks:
        own = by_trunk.pop(0)  # so that subtrees are let go as their trees are made
        trees |= _graft_all(
            trunk, {s.bucket: s.forest for s in own}, len(plan.totals.classes), options
        )
        if own_errors := {s.bucket: s.error_trees for s in own if s.error_trees}:
            error_trees |= _graft_all(trunk, own_errors, 2, options)
    training = plan.totals.training(validation, plan.schema)
    bags = np.packbits(in_bag[:, training.sample.row], axis=1, bitorder="little")
    oob = OutOfBag.of(plan.encoder, _in_order(trees), plan.voting, training, bags, options)
    oob = plan.learner.tune_voting(oob, np.random.default_rng([plan.seed, 4]))
    params, grafted = plan.learner.params, _in_order(error_trees) if error_trees else None
    return oob.with_combiner(params.combiner, params.all_combiners, grafted)


def _graft_all(
    trunk: TrunkPlan, forests: dict[int, Forest], n_classes: int, options: FitOptions
) -> dict[int, Tree]:
    def make(at: int) -> Tree:
        return graft(trunk.tree, {b: own.trees[at] for b, own in forests.items()}, n_classes)

    trees = run_all(make, range(len(trunk.tree_indices)), options.threads)
    return dict(zip(trunk.tree_indices, trees, strict=True))


def _in_order(trees: dict[int, Tree]) -> Forest:
    return Forest(tuple(trees[tree_index] for tree_index in sorted(trees)))
