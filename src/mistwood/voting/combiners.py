"""The combiners of Bonissone and others, as a table, and the one routine that it drives."""

from typing import NamedTuple

import numpy as np

from mistwood.arrays import Array, Floats, Floats32
from mistwood.kernels.jit import f32, inline, kernel, u64
from mistwood.trees.descent import DescentBuffers, Traversal, descend
from mistwood.trees.layout import Tree, tree_at
from mistwood.trees.multiway_routing import OUT_OF_CAPACITY
from mistwood.voting.batch import EncodedBatch, PathVotes
from mistwood.voting.soft_vote import negligible_weight, step_down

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


class VoteBuffers(NamedTuple):
    votes: Floats  # (n_rows, n_classes)
    soft: Floats  # (n_rows, n_classes): the soft vote, for ties
    tree_votes: Floats  # (n_rows, n_classes), of the tree that is voting
    tree_soft: Floats  # (n_rows, n_classes)
    choice: Array  # (n_trees, n_rows) int16: each tree's highest class; -1 where it did not vote
    second: Floats32  # (n_trees, n_rows): each tree's vote for class 1


@inline
def _highest(votes: Array, soft: Array) -> int:
    best = 0
    for label in range(1, len(votes)):
        lead = votes[label] - votes[best]
        if lead > _CLOSE or (lead >= -_CLOSE and soft[label] > soft[best] + _CLOSE):
            best = label
    return best


@inline
def _reduce_leaves(
    tree: Tree,
    descent: DescentBuffers,
    n_visits: int,
    combiner: Combiner,
    shrinkage: float,
    path: PathVotes,
    buffers: VoteBuffers,
    choice: Array,
) -> None:
    """Reduce a tree's leaves into `tree_votes` and `tree_soft`, and mark its rows in `choice`."""
    n_classes = buffers.votes.shape[1]
    path.left[0] = 1
    for at in range(n_visits):
        visit = descent.visits[u64(at)]
        shares = path.given[step_down(tree, visit, shrinkage, f32(1), path)]
        heaviest = _highest(shares[:n_classes], shares) if visit.stop > visit.start else 0
        for entry in range(visit.start, visit.stop):
            row, degree = descent.reached.row[u64(entry)], descent.reached.weight[u64(entry)]
            first, choice[row] = choice[row] < 0, 0
            for label in range(n_classes):
                said = f32(label == heaviest) if combiner.majority else shares[label]
                said *= degree if combiner.by_degree else f32(1)
                so_far = buffers.tree_votes[row, label]
                reduced = min(so_far, said) if combiner.minimum else so_far + said
                buffers.tree_votes[row, label] = said if first else reduced
                so_far = 0.0 if first else buffers.tree_soft[row, label]
                buffers.tree_soft[row, label] = so_far + degree * shares[label]


@kernel
def add_combined_votes(
    traversal: Traversal,
    first: int,
    path: PathVotes,
    combiner: Combiner,
    weights: Array,
    shrinkage: float,
    buffers: VoteBuffers,
) -> int:
    """Add the votes of the trees from `first` on, with `weights` (trees × rows).

    Returns the tree that `descent` was too small for, or the number of trees.
    """
    directory, _, tree_mask, _, descent = traversal
    for tree_index in range(first, len(directory)):
        tree, choice = tree_at(directory, tree_index), buffers.choice[tree_index]
        n_visits = descend(tree, traversal, tree_mask[tree_index], negligible_weight(shrinkage), 0)
        if n_visits == OUT_OF_CAPACITY:
            return tree_index
        _reduce_leaves(tree, descent, n_visits, combiner, shrinkage, path, buffers, choice)
        for row in range(len(choice)):
            if choice[row] < 0:
                continue
            votes, soft = buffers.tree_votes[row], buffers.tree_soft[row]
            choice[row] = _highest(votes, soft)
            buffers.second[tree_index, row] = votes[min(1, len(votes) - 1)]
            for label in range(len(votes)):
                vote = 1.0 * (label == choice[row]) if combiner.one_vote else votes[label]
                buffers.votes[row, label] += weights[tree_index, row] * vote
                buffers.soft[row, label] += soft[label]
    return len(directory)


def combine(
    batch: EncodedBatch, combiner: Combiner, weights: Array, shrinkage: float
) -> VoteBuffers:
    """`weights` is trees × rows, or broadcasts to that."""
    size = (len(batch.forest.trees), batch.n_rows)
    votes, soft, tree_votes, tree_soft = np.zeros((4, batch.n_rows, batch.n_classes))
    buffers = VoteBuffers(
        votes, soft, tree_votes, tree_soft, np.full(size, -1, np.int16), np.zeros(size, np.float32)
    )
    weights = np.array(np.broadcast_to(weights, size), np.float64, order="C")
    batch.run(add_combined_votes, combiner, weights, f32(shrinkage), buffers)
    return buffers


def normalise(buffers: VoteBuffers) -> Array:
    """Shares of the vote, with the soft vote folded in as a tie-break. NaN where no tree voted."""
    with np.errstate(invalid="ignore"):
        votes = np.nan_to_num(buffers.votes / buffers.votes.sum(axis=1, keepdims=True))
        soft = buffers.soft / buffers.soft.sum(axis=1, keepdims=True)
        proba = votes.round(6) + _CLOSE / 2 * soft.round(6)
        return proba / proba.sum(axis=1, keepdims=True)
