"""The soft vote: each leaf's class shares, shrunk toward its ancestors', times the row's degree."""

from typing import NamedTuple

import numpy as np

from mistwood.trees.descent import FULL, Trail, descend, make_trail
from mistwood.trees.jit import Array, f32, index, inline, kernel
from mistwood.trees.lanes import PACK, STEPS, load, store, where
from mistwood.trees.layout import Features, Forest, Tree, tree_at

# A node this much lighter than the shrinkage cannot move a vote, and is not descended into.
NEGLIGIBLE = 0.1


class Path(NamedTuple):
    """Per depth, what a node's ancestors have given to each class, and the part left to give."""

    given: Array
    left: Array


@inline
def _add_shares(tree: Tree, node: int, amount: float, total: Array, start: int) -> None:
    """Add a node's class shares, times `amount`, to the classes from `start` in `total`."""
    amount /= tree.nodes[index(node)].weight
    for at in range(tree.nodes[index(node)].first_tally, tree.nodes[index(node + 1)].first_tally):
        tally = tree.tallies[index(at)]
        pack, lane = start + (tally.label & -PACK), tally.label & (PACK - 1)
        store(
            total, pack, load(total, pack) + where(load(STEPS, 0) == lane, amount * tally.weight, 0)
        )


@inline
def add_votes(
    tree: Tree,
    trail: Trail,
    n_visits: int,
    shrinkage: float,
    weight: float,
    path: Path,
    votes: Array,
) -> None:
    """Add one tree's vote, times `weight`, to `votes` (rows × classes). Overwrites `path`.

    A split of a node of weight N moves the class shares only N / (N + shrinkage) of the way from
    the node's to the child's. A leaf's answer is therefore a weighted mean along its path.
    """
    width = votes.shape[1]
    path.left[0] = weight
    for at in range(n_visits):
        visit = trail.visits[index(at)]
        depth, size = tree.nodes[index(visit.node)].depth, tree.nodes[index(visit.node)].weight
        kept = f32(0) if visit.stop > visit.start else weight * (size / (size + shrinkage))
        below = (depth + 1) * width
        for pack in range(0, width, PACK):
            store(path.given, below + pack, load(path.given, below - width + pack))
        path.left[index(depth + 1)] = kept
        if path.left[index(depth)] > kept:
            _add_shares(tree, visit.node, path.left[index(depth)] - kept, path.given, below)
        for pack in range(0, width if visit.stop > visit.start else 0, PACK):
            shares = load(path.given, below + pack)
            for entry in range(visit.start, visit.stop):
                place = trail.reached.row[index(entry)] * width + pack
                store(
                    votes, place, load(votes, place) + trail.reached.weight[index(entry)] * shares
                )


@kernel
def soft_votes(
    directory: Array,
    weights: Array,
    features: Features,
    voters: Array,
    floor: float,
    shrinkages: Array,
    trail: Trail,
    path: Path,
    votes: Array,
) -> int:
    """Add the votes of the trees to `votes` (shrinkages × rows × classes).

    `voters` is trees × rows, or trees × 0 for all. Returns how many trees have voted: fewer than
    all if `trail` is too small for the next.
    """
    least_weight = f32(NEGLIGIBLE) * shrinkages[0]
    for member in range(len(directory)):
        tree = tree_at(directory, member)
        n_visits = descend(tree, features, voters[member], floor, least_weight, trail)
        if n_visits == FULL:
            return member
        for at in range(len(shrinkages)):
            add_votes(tree, trail, n_visits, shrinkages[at], weights[member], path, votes[at])
    return len(directory)


def soft_vote(
    forest: Forest,
    features: Features,
    n_classes: int,
    weights: Array,
    floor: float,
    shrinkages: Array,
    voters: Array | None = None,
) -> Array:
    """The sum of the trees' votes for each of the rising `shrinkages`.

    The result is shrinkages × rows × classes, with the classes padded by zeros to whole packs.
    """
    n_rows, done, room = features.centre.shape[1], 0, 16
    width = -(-n_classes // PACK) * PACK
    votes = np.zeros((len(shrinkages), n_rows, width), np.float32)
    path = Path(
        np.zeros((forest.depth + 2, width), np.float32), np.empty(forest.depth + 2, np.float32)
    )
    if voters is None:
        voters = np.empty((len(forest.trees), 0), np.bool_)
    while done < len(forest.trees):
        trail = make_trail(n_rows, forest.most_nodes, features.n_levels.max(), room)
        done += soft_votes(
            forest.directory[done:],
            weights[done:],
            features,
            voters[done:],
            f32(floor),
            shrinkages,
            trail,
            path,
            votes,
        )
        room *= 4
    return votes
