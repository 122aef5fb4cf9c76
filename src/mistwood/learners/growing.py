"""Growing a forest's trees on threads, each from its own bag of rows."""

import threading
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from mistwood.learners.training import Run
from mistwood.progress import track
from mistwood.threads import run_all
from mistwood.trees.bagging import Bag
from mistwood.trees.building import Sample
from mistwood.trees.jit import Array
from mistwood.trees.layout import Forest, Tree

Task = TypeVar("Task")
Grown = TypeVar("Grown")
Grower = Callable[[Sample, int, int], Tree]  # from a sample, the tree's place in the forest, a seed
Seed = tuple[int, int]  # a place and a seed


class Nursery(NamedTuple):
    """What tells one forest from the other while it grows."""

    draw_bag: Callable[[int, int], Bag]
    make_grower: Callable[[], Grower]  # a grower owns its room, so each thread needs its own


def with_growers(
    nursery: Nursery, work: Callable[[Grower, Task], Grown], tasks: Sequence[Task], run: Run
) -> list[Grown]:
    own = threading.local()

    def do(task: Task) -> Grown:
        if not hasattr(own, "grower"):
            own.grower = nursery.make_grower()
        return work(own.grower, task)

    return list(track(run_all(do, tasks, run.threads), len(tasks), "Growing trees", run.progress))


def grow_forest(nursery: Nursery, seeds: Sequence[Seed], run: Run) -> tuple[Forest, Array]:
    """The trees, and their bags: trees × items of the sample, packed as bits."""

    def grow(grower: Grower, seed: Seed) -> tuple[Tree, Array]:
        bag = nursery.draw_bag(*seed)
        return grower(bag.sample, *seed), np.packbits(bag.taken, bitorder="little")

    trees, bags = zip(*with_growers(nursery, grow, seeds, run), strict=True)
    return Forest(trees), np.array(bags)
