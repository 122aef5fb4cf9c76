"""The soft vote: each leaf's class shares, under hierarchical shrinkage, times the row's degree."""

import numpy as np

from mistwood.arrays import Array
from mistwood.constants import FOREST
from mistwood.kernels.jit import Number, Record, f32, inline, kernel, u64
from mistwood.kernels.simd import (
    ROW_LANES,
    STEPS,
    add_to,
    fill,
    highest,
    load,
    maximum,
    store,
    total,
    where,
)
from mistwood.trees.descent import DescentBuffers, Traversal, descend
from mistwood.trees.layout import Tree, tree_at
from mistwood.trees.multiway_routing import OUT_OF_CAPACITY
from mistwood.voting.batch import EncodedBatch, PathVotes

RECOUNT = 2  # trees between looks at which rows are decided
CLOSE = -1
NO_PRIOR_FACTORS = np.empty((0, ROW_LANES), np.float32)


@inline
def negligible_weight(shrinkage: float) -> Number:
    return f32(FOREST.negligible_node) * shrinkage


@inline
def add_shares(tree: Tree, node: int, amount: float, sums: Array, start: int) -> None:
    """Add a node's class shares, times `amount`, to the classes from `start` in `sums`."""
    amount /= tree.nodes[u64(node)].weight
    for at in range(tree.nodes[u64(node)].first_count, tree.nodes[u64(node + 1)].first_count):
        count = tree.class_counts[u64(at)]
        pack, lane = start + (count.label & -ROW_LANES), count.label & (ROW_LANES - 1)
        add_to(sums, pack, where(load(STEPS, 0) == lane, amount * count.weight, 0))


@inline
def step_down(
    tree: Tree, visit: Record, shrinkage: float, weight: float, path: PathVotes
) -> Number:
    """Carry `path` on to a visit, and return the row of `path.given` that it wrote.

    A split of a node of weight N moves the class shares only N / (N + shrinkage) of the way from
    the node's to the child's, so a leaf's answer is a weighted mean along its path. Where rows end,
    the row written is that answer, times `weight`.
    """
    width, node = path.given.shape[1], tree.nodes[u64(visit.node)]
    depth, size = node.depth, node.weight
    kept = f32(0) if visit.stop > visit.start else weight * (size / (size + shrinkage))
    below = (depth + 1) * width
    for pack in range(0, width, ROW_LANES):
        store(path.given, below + pack, load(path.given, below - width + pack))
    path.left[u64(depth + 1)] = kept
    if path.left[u64(depth)] > kept:
        add_shares(tree, visit.node, path.left[u64(depth)] - kept, path.given, below)
    return depth + 1


@inline
def _add_votes(
    tree: Tree,
    descent: DescentBuffers,
    n_visits: int,
    shrinkage: float,
    weight: float,
    path: PathVotes,
    votes: Array,
) -> None:
    width = votes.shape[1]
    path.left[0] = weight
    for at in range(n_visits):
        visit = descent.visits[u64(at)]
        answer = step_down(tree, visit, shrinkage, weight, path) * width
        if visit.stop > visit.start:
            for pack in range(0, width, ROW_LANES):
                shares = load(path.given, answer + pack)
                for entry in range(visit.start, visit.stop):
                    place = descent.reached.row[u64(entry)] * width + pack
                    add_to(votes, place, descent.reached.weight[u64(entry)] * shares)


@inline
def _count_contenders(votes: Array, prior_factors: Array, row: int, left: float) -> Number:
    """The classes that would reach the leader if they got all the votes `left`."""
    leads, count, start = fill(0), fill(0), row * votes.shape[1]
    for at in range(start, start + votes.shape[1], ROW_LANES):
        leads = maximum(leads, load(votes, at) * load(prior_factors, at))
    lead = highest(leads)
    for at in range(start, start + votes.shape[1], ROW_LANES):
        count = count + (lead <= (load(votes, at) + left) * load(prior_factors, at))
    return total(count)


@inline
def _close_decided(
    votes: Array, prior_factors: Array, weights: Array, tree_index: int, open_rows: Array
) -> bool:
    """Unmark rows whose lead the trees from `tree_index` on cannot undo. Says if any is left."""
    cast = left = f32(0)
    for other in range(len(weights)):
        cast = cast + weights[other] * f32(other < tree_index)
        left = left + weights[other] * f32(other >= tree_index)
    any_open = cast < left
    if not any_open:
        for row in range(len(open_rows)):
            if open_rows[row]:
                open_rows[row] = (
                    _count_contenders(votes, prior_factors, row, left + f32(1e-4) * cast) > 1
                )
                any_open |= open_rows[row]
    return bool(any_open)


@kernel
def add_soft_votes(
    traversal: Traversal,
    first: int,
    path: PathVotes,
    weights: Array,
    shrinkages: Array,
    votes: Array,
    prior_factors: Array,
    open_rows: Array,
) -> int:
    """Add the votes of the trees from `first` on to `votes` (shrinkages × rows × classes).

    `open_rows`, unless empty, marks the rows that still need votes to settle their winner.
    Returns the tree that `descent` was too small for, or the number of trees.
    """
    min_weight = negligible_weight(shrinkages[0])
    directory, _, tree_mask, _, descent = traversal
    for tree_index in range(first, len(directory)):
        tree, asked = tree_at(directory, tree_index), tree_mask[tree_index]
        if len(open_rows):
            asked = open_rows
            if tree_index % RECOUNT == 0 and not _close_decided(
                votes[0], prior_factors, weights, tree_index, open_rows
            ):
                break
        n_visits = descend(tree, traversal, asked, min_weight, 0)
        if n_visits == OUT_OF_CAPACITY:
            return tree_index
        for at in range(len(shrinkages)):
            _add_votes(
                tree, descent, n_visits, shrinkages[at], weights[tree_index], path, votes[at]
            )
    return len(directory)


@kernel
def find_winners(votes: Array, prior_factors: Array, winners: Array) -> None:
    """Write each row's class of the highest vote × prior factor, or CLOSE for a near tie."""
    for row in range(len(votes)):
        best, lead, next_best = 0, f32(0), f32(0)
        for label in range(votes.shape[1]):
            vote = votes[row, label] * prior_factors[row, label]
            best += (label - best) * (vote > lead)
            lead, next_best = max(lead, vote), max(next_best, min(lead, vote))
        winners[row] = best if next_best < lead * f32(1 - 1e-5) else CLOSE


def soft_vote(
    batch: EncodedBatch, weights: Array, shrinkages: Array, prior_factors: Array = NO_PRIOR_FACTORS
) -> Array:
    """The sum of the trees' votes for each of the rising `shrinkages`.

    The result is shrinkages × rows × classes, with the classes padded by zeros to whole packs.
    With `prior_factors`, a row's count stops as soon as its winner is certain.
    """
    votes = np.zeros((len(shrinkages), batch.n_rows, batch.width), np.float32)
    batch.run(
        add_soft_votes,
        weights,
        shrinkages,
        votes,
        prior_factors,
        np.ones(len(prior_factors), np.bool_),
    )
    return votes
