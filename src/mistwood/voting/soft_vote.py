"""The soft vote: each leaf's class shares, shrunk toward its ancestors', times the row's degree."""

import numpy as np

from mistwood.trees.branching import FULL
from mistwood.trees.descent import Trail, descend
from mistwood.trees.jit import Array, Number, Record, f32, index, inline, kernel
from mistwood.trees.lanes import PACK, STEPS, fill, highest, load, maximum, store, total, where
from mistwood.trees.layout import Features, Tree, tree_at
from mistwood.voting.poll import Path, Poll

# A node this much lighter than the shrinkage cannot move a vote, and is not descended into.
NEGLIGIBLE = 0.1
RECOUNT = 2  # trees between looks at which rows are decided
CLOSE = -1
NO_BOOSTS = np.empty((0, PACK), np.float32)


@inline
def add_shares(tree: Tree, node: int, amount: float, sums: Array, start: int) -> None:
    """Add a node's class shares, times `amount`, to the classes from `start` in `sums`."""
    amount /= tree.nodes[index(node)].weight
    for at in range(tree.nodes[index(node)].first_tally, tree.nodes[index(node + 1)].first_tally):
        tally = tree.tallies[index(at)]
        pack, lane = start + (tally.label & -PACK), tally.label & (PACK - 1)
        store(
            sums, pack, load(sums, pack) + where(load(STEPS, 0) == lane, amount * tally.weight, 0)
        )


@inline
def step_down(tree: Tree, visit: Record, shrinkage: float, weight: float, path: Path) -> Number:
    """Carry `path` on to a visit, and return the row of `path.given` that it wrote.

    A split of a node of weight N moves the class shares only N / (N + shrinkage) of the way from
    the node's to the child's, so a leaf's answer is a weighted mean along its path. Where rows end,
    the row written is that answer, times `weight`.
    """
    width, node = path.given.shape[1], tree.nodes[index(visit.node)]
    depth, size = node.depth, node.weight
    kept = f32(0) if visit.stop > visit.start else weight * (size / (size + shrinkage))
    below = (depth + 1) * width
    for pack in range(0, width, PACK):
        store(path.given, below + pack, load(path.given, below - width + pack))
    path.left[index(depth + 1)] = kept
    if path.left[index(depth)] > kept:
        add_shares(tree, visit.node, path.left[index(depth)] - kept, path.given, below)
    return depth + 1


@inline
def _add_votes(
    tree: Tree,
    trail: Trail,
    n_visits: int,
    shrinkage: float,
    weight: float,
    path: Path,
    votes: Array,
) -> None:
    width = votes.shape[1]
    path.left[0] = weight
    for at in range(n_visits):
        visit = trail.visits[index(at)]
        answer = step_down(tree, visit, shrinkage, weight, path) * width
        for pack in range(0, width if visit.stop > visit.start else 0, PACK):
            shares = load(path.given, answer + pack)
            for entry in range(visit.start, visit.stop):
                place = trail.reached.row[index(entry)] * width + pack
                store(
                    votes, place, load(votes, place) + trail.reached.weight[index(entry)] * shares
                )


@inline
def _count_contenders(votes: Array, boosts: Array, row: int, left: float) -> Number:
    """The classes that would reach the leader if they got all the votes `left`."""
    leads, count, start = fill(0), fill(0), row * votes.shape[1]
    for at in range(start, start + votes.shape[1], PACK):
        leads = maximum(leads, load(votes, at) * load(boosts, at))
    lead = highest(leads)
    for at in range(start, start + votes.shape[1], PACK):
        count = count + (lead <= (load(votes, at) + left) * load(boosts, at))
    return total(count)


@inline
def _close_decided(
    votes: Array, boosts: Array, weights: Array, member: int, open_rows: Array
) -> bool:
    """Unmark the rows whose lead the trees from `member` on cannot undo. Says if any is left."""
    cast = left = f32(0)
    for other in range(len(weights)):
        cast, left = (
            cast + weights[other] * f32(other < member),
            left + weights[other] * f32(other >= member),
        )
    any_open = cast < left
    for row in range(0 if any_open else len(open_rows)):
        if open_rows[row]:
            open_rows[row] = _count_contenders(votes, boosts, row, left + f32(1e-4) * cast) > 1
            any_open |= open_rows[row]
    return bool(any_open)


@kernel
def add_soft_votes(
    directory: Array,
    first: int,
    features: Features,
    voters: Array,
    floor: float,
    trail: Trail,
    path: Path,
    weights: Array,
    shrinkages: Array,
    votes: Array,
    boosts: Array,
    open_rows: Array,
) -> int:
    """Add the votes of the trees from `first` on to `votes` (shrinkages × rows × classes).

    `open_rows`, unless empty, marks the rows that still need votes to settle their winner.
    Returns the tree that `trail` was too small for, or the number of trees.
    """
    least_weight = f32(NEGLIGIBLE) * shrinkages[0]
    for member in range(first, len(directory)):
        tree, asked = tree_at(directory, member), voters[member]
        if len(open_rows):
            asked = open_rows
            if member % RECOUNT == 0 and not _close_decided(
                votes[0], boosts, weights, member, open_rows
            ):
                break
        n_visits = descend(tree, features, asked, floor, least_weight, trail, 0)
        if n_visits == FULL:
            return member
        for at in range(len(shrinkages)):
            _add_votes(tree, trail, n_visits, shrinkages[at], weights[member], path, votes[at])
    return len(directory)


@kernel
def find_winners(votes: Array, boosts: Array, winners: Array) -> None:
    """Write each row's class of the highest boosted vote, or CLOSE if another all but equals it."""
    for row in range(len(votes)):
        best, lead, next_best = 0, f32(0), f32(0)
        for label in range(votes.shape[1]):
            vote = votes[row, label] * boosts[row, label]
            best += (label - best) * (vote > lead)
            lead, next_best = max(lead, vote), max(next_best, min(lead, vote))
        winners[row] = best if next_best < lead * f32(1 - 1e-5) else CLOSE


def soft_vote(poll: Poll, weights: Array, shrinkages: Array, boosts: Array = NO_BOOSTS) -> Array:
    """The sum of the trees' votes for each of the rising `shrinkages`.

    The result is shrinkages × rows × classes, with the classes padded by zeros to whole packs.
    With `boosts`, a row's count stops as soon as the class of its highest boosted vote is certain.
    """
    votes = np.zeros((len(shrinkages), poll.n_rows, poll.width), np.float32)
    poll.run(add_soft_votes, weights, shrinkages, votes, boosts, np.ones(len(boosts), np.bool_))
    return votes
