"""The combiners of Bonissone and others, as a table, and the one routine that it drives."""

from typing import NamedTuple

import numpy as np

from mistwood.trees.branching import FULL
from mistwood.trees.descent import Trail, descend
from mistwood.trees.jit import Array, f32, index, inline, kernel
from mistwood.trees.layout import Features, Tree, tree_at
from mistwood.voting.poll import Path, Poll
from mistwood.voting.soft_vote import NEGLIGIBLE, step_down

# What a tree's vote is weighted by.
EQUAL, ACCURACY, LOCAL, MEMBERSHIP = range(4)


class Combiner(NamedTuple):
    majority: bool  # a leaf speaks only for its heaviest class, not with its class shares
    by_degree: bool  # times the degree to which the row reached it
    minimum: bool  # over a tree's leaves, in place of the sum
    one_vote: bool  # strategy 1: a tree casts one vote, for the class that comes out highest
    weighting: int


def _both(name: str, by_degree: bool, weighting: int) -> dict[str, Combiner]:
    return {f"{name}{n}": Combiner(True, by_degree, False, n == 1, weighting) for n in (1, 2)}


COMBINERS = {
    "soft": Combiner(False, True, False, False, EQUAL),
    **_both("SM", False, EQUAL),
    **_both("MWL", True, EQUAL),
    **_both("MWLT", True, ACCURACY),
    **_both("MWLFUS", True, LOCAL),
    **_both("MWLF", True, MEMBERSHIP),
    **_both("MWF", False, MEMBERSHIP),
    "MIWLF1": Combiner(False, True, True, True, MEMBERSHIP),
    "MIWF1": Combiner(False, False, True, True, MEMBERSHIP),
}

_CLOSE = 1e-6  # votes come from float32 degrees; those this close are equal


def error_memberships(errors: Array) -> Array:
    """μ: 1 for the best quarter of the range of errors, falling to 0.25 for the worst tree."""
    low, high = errors.min(), errors.max()
    if low == high:
        return np.ones(len(errors))
    return np.minimum(1, (high + (high - low) / 4 - errors) / (high - low))


class Ballots(NamedTuple):
    """Rows × classes, but for the last two, which are trees × rows."""

    votes: Array
    soft: Array  # the soft vote, for ties
    tree_votes: Array  # of the tree that is voting
    tree_soft: Array
    choice: Array  # each tree's highest class; -1 where it did not vote
    second: Array  # each tree's vote for class 1


@inline
def _highest(votes: Array, soft: Array) -> int:
    best = 0
    for label in range(1, len(votes)):
        lead = votes[label] - votes[best]
        if lead > _CLOSE or (lead >= -_CLOSE and soft[label] > soft[best] + _CLOSE):
            best = label
    return best


@inline
def _hear_leaves(
    tree: Tree,
    trail: Trail,
    n_visits: int,
    combiner: Combiner,
    shrinkage: float,
    path: Path,
    ballots: Ballots,
    choice: Array,
) -> None:
    """Reduce a tree's leaves into `tree_votes` and `tree_soft`, and mark its rows in `choice`."""
    n_classes = ballots.votes.shape[1]
    path.left[0] = 1
    for at in range(n_visits):
        visit = trail.visits[index(at)]
        shares = path.given[step_down(tree, visit, shrinkage, f32(1), path)]
        heaviest = _highest(shares[:n_classes], shares) if visit.stop > visit.start else 0
        for entry in range(visit.start, visit.stop):
            row, degree = trail.reached.row[index(entry)], trail.reached.weight[index(entry)]
            first, choice[row] = choice[row] < 0, 0
            for label in range(n_classes):
                said = f32(label == heaviest) if combiner.majority else shares[label]
                said *= degree if combiner.by_degree else f32(1)
                so_far = ballots.tree_votes[row, label]
                reduced = min(so_far, said) if combiner.minimum else so_far + said
                ballots.tree_votes[row, label] = said if first else reduced
                so_far = 0.0 if first else ballots.tree_soft[row, label]
                ballots.tree_soft[row, label] = so_far + degree * shares[label]


@kernel
def cast_ballots(
    directory: Array,
    first: int,
    features: Features,
    voters: Array,
    floor: float,
    trail: Trail,
    path: Path,
    combiner: Combiner,
    weights: Array,
    shrinkage: float,
    ballots: Ballots,
) -> int:
    """Add the votes of the trees from `first` on, with `weights` (trees × rows).

    Returns the tree that `trail` was too small for, or the number of trees.
    """
    for member in range(first, len(directory)):
        tree, choice = tree_at(directory, member), ballots.choice[member]
        n_visits = descend(
            tree, features, voters[member], floor, f32(NEGLIGIBLE) * shrinkage, trail, 0
        )
        if n_visits == FULL:
            return member
        _hear_leaves(tree, trail, n_visits, combiner, shrinkage, path, ballots, choice)
        for row in range(len(choice)):
            if choice[row] < 0:
                continue
            votes, soft = ballots.tree_votes[row], ballots.tree_soft[row]
            choice[row], ballots.second[member, row] = (
                _highest(votes, soft),
                votes[min(1, len(votes) - 1)],
            )
            for label in range(len(votes)):
                vote = 1.0 * (label == choice[row]) if combiner.one_vote else votes[label]
                ballots.votes[row, label] += weights[member, row] * vote
                ballots.soft[row, label] += soft[label]
    return len(directory)


def combine(poll: Poll, combiner: Combiner, weights: Array, shrinkage: float) -> Ballots:
    """`weights` is trees × rows, or broadcasts to that."""
    size = (len(poll.forest.trees), poll.n_rows)
    votes, soft, tree_votes, tree_soft = np.zeros((4, poll.n_rows, poll.n_classes))
    ballots = Ballots(
        votes,
        soft,
        tree_votes,
        tree_soft,
        np.full(size, -1, np.int16),
        np.zeros(size, np.float32),
    )
    weights = np.array(np.broadcast_to(weights, size), np.float64, order="C")
    poll.run(cast_ballots, combiner, weights, f32(shrinkage), ballots)
    return ballots


def normalise(ballots: Ballots) -> Array:
    """Shares of the vote, with the soft vote folded in as a tie-break. NaN where no tree voted."""
    with np.errstate(invalid="ignore"):
        votes = np.nan_to_num(ballots.votes / ballots.votes.sum(axis=1, keepdims=True))
        soft = ballots.soft / ballots.soft.sum(axis=1, keepdims=True)
        chances = votes.round(6) + _CLOSE / 2 * soft.round(6)
        return chances / chances.sum(axis=1, keepdims=True)
