"""Growing subtrees in every bucket on the workers, and making one forest of them on the client."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from mistwood.dask.planning import Route, Scheme
from mistwood.dask.rows import Rows, join_rows, widened
from mistwood.dask.sampling import Drawn, Sampler
from mistwood.learners.growing import grow_forest
from mistwood.learners.out_of_bag import OutOfBag, needs_error_trees
from mistwood.learners.recipe import Recipe, draw_seeds, learn_forest, settle_vote
from mistwood.learners.training import Run
from mistwood.threads import run_all
from mistwood.trees.grafting import graft
from mistwood.trees.jit import Array
from mistwood.trees.layout import Forest, Tree


class Stand(NamedTuple):
    """What grew in one bucket: a subtree for each tree of its route."""

    route: int
    bucket: int
    forest: Forest
    error_trees: Forest | None
    on_trial: Array  # the bucket's rows of the trial sample, as places in that
    in_bag: Array  # subtrees × those rows


def grow_whole(drawn: list[Drawn], sampler: Sampler, recipe: Recipe) -> OutOfBag:
    """The local fit, for a table that is no larger than a shard."""
    schema, rows, _ = sampler.gather(drawn, recipe)
    return learn_forest(recipe, sampler.census.training(rows, schema), Run(sampler.seed))


def grow_shard(
    gather: Callable[[Any, int, Scheme], list[Rows]], source: Any, shard: int, scheme: Scheme
) -> list[Stand]:
    """`gather` finds the shard's rows in `source`."""
    if not (pieces := gather(source, shard, scheme)):
        return []
    rows, route = join_rows(pieces), scheme.shard_routes[shard]
    del pieces
    buckets = rows.buckets[:, route]
    return [
        _grow_bucket(widened(rows.where(buckets == bucket)), route, bucket, scheme)
        for bucket in np.unique(buckets).tolist()
    ]


def _grow_bucket(rows: Rows, at: int, bucket: int, scheme: Scheme) -> Stand:
    route, run = scheme.routes[at], Run(scheme.seed)
    rows = rows._replace(weights=rows.weights / scheme.unit / route.kept[bucket, rows.labels.codes])
    stem = scheme.whole._replace(tested=route.tested[bucket])
    training = scheme.census.training(rows, scheme.bare.schema, stem)
    nursery = scheme.recipe.nursery(scheme.bare, training, run, {})
    # A tree has one seed in all buckets, so that they agree on the groups in its bag.
    seeds = draw_seeds(route.members, np.random.default_rng([scheme.seed, at, 3]))
    forest, bags = grow_forest(nursery, seeds, run)
    voting = replace(scheme.bare.voting, weights=scheme.bare.voting.weights[route.members])
    judge = OutOfBag.of(replace(scheme.bare, forest=forest, voting=voting), training, bags, run)
    wanted = needs_error_trees(scheme.recipe.wishes)
    error_trees = judge.error_trees(nursery, seeds) if wanted else None
    _, on_trial, own = np.intersect1d(scheme.trial_numbers, rows.numbers, True, True)
    return Stand(at, bucket, forest, error_trees, on_trial, judge.in_bag(own))


def join_stands(stands: Iterable[Stand], scheme: Scheme, trial: Rows, run: Run) -> OutOfBag:
    """Graft the subtrees, and settle the vote on the rows of the trial sample."""
    by_route: list[list[Stand]] = [[] for _ in scheme.routes]
    in_bag = np.zeros((scheme.recipe.wishes.n_estimators, len(trial.numbers)), bool)
    for stand in stands:
        by_route[stand.route].append(stand)
        in_bag[np.ix_(scheme.routes[stand.route].members, stand.on_trial)] = stand.in_bag
    trees, error_trees = dict[int, Tree](), dict[int, Tree]()
    for route in scheme.routes:
        own = by_route.pop(0)  # so that subtrees are let go as their trees are made
        trees |= _graft_all(route, {s.bucket: s.forest for s in own}, len(scheme.bare.classes), run)
        if judges := {s.bucket: s.error_trees for s in own if s.error_trees}:
            error_trees |= _graft_all(route, judges, 2, run)
    training = scheme.census.training(trial, scheme.bare.schema)
    bags = np.packbits(in_bag[:, training.sample.row], axis=1, bitorder="little")
    grown = OutOfBag.of(replace(scheme.bare, forest=_in_order(trees)), training, bags, run)
    rng = np.random.default_rng([scheme.seed, 4])
    return settle_vote(scheme.recipe, grown, rng, lambda _: _in_order(error_trees))


def _graft_all(
    route: Route, forests: dict[int, Forest], n_classes: int, run: Run
) -> dict[int, Tree]:
    def make(at: int) -> Tree:
        return graft(route.trunk, {b: own.trees[at] for b, own in forests.items()}, n_classes)

    trees = run_all(make, range(len(route.members)), run.threads)
    return dict(zip(route.members, trees, strict=True))


def _in_order(trees: dict[int, Tree]) -> Forest:
    return Forest(tuple(trees[member] for member in sorted(trees)))
