"""The soft vote taken apart: what the tests on each feature add to it."""

from typing import NamedTuple

import numpy as np

from mistwood.encoding.directions import Directions
from mistwood.trees.branching import FULL
from mistwood.trees.descent import Trail, descend
from mistwood.trees.jit import Array, f32, index, inline, kernel
from mistwood.trees.lanes import PACK, fill, load, store
from mistwood.trees.layout import LEAF, Features, Tree, tree_at
from mistwood.voting.poll import Path, Poll
from mistwood.voting.soft_vote import NEGLIGIBLE, add_shares

CANCELLING = 0.25  # a direction whose square is below this says little about its terms


class Steps(NamedTuple):
    """Per depth of the present path: the feature tested there, and what taking its branch added."""

    feature: Array
    change: Array


@inline
def _credit_tree(
    tree: Tree,
    trail: Trail,
    n_visits: int,
    shrinkage: float,
    weight: float,
    path: Path,
    steps: Steps,
    credits: Array,
) -> None:
    """Here `path.given` holds each depth's class shares, and `path.left` its pull on a child."""
    n_rows, width = credits.shape[1], credits.shape[2]
    for at in range(n_visits):
        visit = trail.visits[index(at)]
        node = tree.nodes[index(visit.node)]
        depth, here = node.depth, node.depth * width
        for pack in range(0, width, PACK):
            store(path.given, here + pack, fill(0))
        add_shares(tree, visit.node, f32(1), path.given, here)
        path.left[depth] = weight * node.weight / (node.weight + shrinkage)
        if node.test != LEAF:
            steps.feature[depth] = tree.tests[node.test].feature
        for pack in range(here - width, here if depth else -width, PACK):
            moved = load(path.given, pack + width) - load(path.given, pack)
            store(steps.change, pack, moved * path.left[depth - 1])
        for above in range(depth if visit.stop > visit.start else 0):
            for pack in range(0, width, PACK):
                change, first = (
                    load(steps.change, above * width + pack),
                    steps.feature[above] * n_rows,
                )
                for entry in range(visit.start, visit.stop):
                    place = (first + trail.reached.row[index(entry)]) * width + pack
                    store(
                        credits,
                        place,
                        load(credits, place) + trail.reached.weight[index(entry)] * change,
                    )


@kernel
def _add_credits(
    directory: Array,
    first: int,
    features: Features,
    voters: Array,
    floor: float,
    trail: Trail,
    path: Path,
    weights: Array,
    shrinkage: float,
    steps: Steps,
    credits: Array,
) -> int:
    for member in range(first, len(directory)):
        tree = tree_at(directory, member)
        n_visits = descend(
            tree, features, voters[member], floor, f32(NEGLIGIBLE) * shrinkage, trail, 0
        )
        if n_visits == FULL:
            return member
        _credit_tree(tree, trail, n_visits, shrinkage, weights[member], path, steps, credits)
    return len(directory)


def feature_credits(poll: Poll, weights: Array, shrinkage: float) -> Array:
    """Features × rows × padded classes. With the roots' shares they sum to the soft vote."""
    depth = poll.forest.depth + 1
    steps = Steps(np.empty(depth, np.int64), np.empty((depth, poll.width), np.float32))
    credits = np.zeros((len(poll.features.centre), poll.n_rows, poll.width), np.float32)
    poll.run(_add_credits, weights / weights.sum(), f32(shrinkage), steps, credits)
    return credits


@kernel
def pass_to_terms(directions: Directions, centre: Array, credits: Array) -> None:
    """Add the credit of each direction, the last features, to the features that it sums.

    A term gets the share that it has in the row's sum. Where the terms nearly cancel that is
    unstable, and the shares tend to those of the squared weights.
    """
    n_rows, width = credits.shape[1], credits.shape[2]
    for direction in range(len(directions.first) - 1):
        own, squares = len(centre) - len(directions.first) + 1 + direction, f32(0)
        for term in range(directions.first[direction], directions.first[direction + 1]):
            squares += directions.weight[term] ** 2
        for term in range(directions.first[direction], directions.first[direction + 1]):
            feature, weight = directions.feature[term], directions.weight[term]
            usual = f32(CANCELLING) * weight * weight / squares
            for row in range(n_rows):
                whole = centre[own, row]
                share = (weight * centre[feature, row] * whole + usual) / (
                    whole * whole + f32(CANCELLING)
                )
                source, target = (own * n_rows + row) * width, (feature * n_rows + row) * width
                for pack in range(0, width, PACK):
                    store(
                        credits,
                        target + pack,
                        load(credits, target + pack) + share * load(credits, source + pack),
                    )


@kernel
def settle(credits: Array, gaps: Array, used: Array, values: Array) -> None:
    """Write the columns' credits to `values` (rows × columns × classes), to sum to `gaps`.

    What sharpening or hard votes add is shared by the columns in proportion to the sizes of their
    credits, or to `used` if they have none. Overwrites `gaps`.
    """
    for row in range(len(values)):
        whole = 1e-300
        for column in range(values.shape[1]):
            size = 1e-12 * used[column]
            for label in range(values.shape[2]):
                size += abs(credits[column, row, label])
                gaps[row, label] -= credits[column, row, label]
            values[row, column, 0], whole = size, whole + size
        for column in range(values.shape[1]):
            share = values[row, column, 0] / whole
            for label in range(values.shape[2]):
                values[row, column, label] = credits[column, row, label] + share * gaps[row, label]
