"""Growing a forest's trees on threads, each from its own bag of rows."""

import math
from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np

from mistwood.arrays import Array
from mistwood.model.training import FitOptions
from mistwood.progress import track
from mistwood.threads import Result, Task, run_all
from mistwood.trees.bagging import Bag
from mistwood.trees.builder import WeightedRows
from mistwood.trees.layout import Forest, Tree

Seed = tuple[int, int]  # a tree's index in the forest, and its seed


class TreeGrower(Protocol):
    """Grows trees on one training set. Any number of threads may call it."""

    def draw_bag(self, tree_index: int, seed: int) -> Bag: ...

    def grow(self, rows: WeightedRows, tree_index: int, seed: int) -> Tree: ...


def draw_seeds(tree_indices: Sequence[int], rng: np.random.Generator) -> list[Seed]:
    return list(
        zip(tree_indices, rng.integers(2**62, size=len(tree_indices)).tolist(), strict=True)
    )


def map_trees(
    work: Callable[[Task], Result], tasks: Sequence[Task], options: FitOptions
) -> list[Result]:
    results = run_all(work, tasks, options.threads)
    return list(track(results, len(tasks), "Growing trees", options.progress))


def grow_forest(
    grower: TreeGrower, seeds: Sequence[Seed], options: FitOptions
) -> tuple[Forest, Array]:
    """The trees, and their bags: (n_trees, n_items / 8) uint8, a bit for each item."""

    def grow(seed: Seed) -> tuple[Tree, Array]:
        bag = grower.draw_bag(*seed)
        return grower.grow(bag.sample, *seed), np.packbits(bag.taken, bitorder="little")

    trees, bags = zip(*map_trees(grow, seeds, options), strict=True)
    return Forest(trees), np.array(bags)


def count_features(max_features: float | str | None, n_features: int) -> float:
    """How many features `max_features` means, as scikit-learn reads it."""
    if max_features is None:
        return n_features
    if isinstance(max_features, str):
        return max(1, int({"sqrt": math.sqrt, "log2": math.log2}[max_features](n_features)))
    is_count = isinstance(max_features, int | np.integer)
    return min(max_features, n_features) if is_count else max(1, int(max_features * n_features))
