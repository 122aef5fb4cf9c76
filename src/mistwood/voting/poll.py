"""One batch of rows, put to the trees of a forest."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mistwood.errors import InputError
from mistwood.trees.descent import TOO_SOFT, Trail, make_trail
from mistwood.trees.jit import Array, f32
from mistwood.trees.lanes import PACK
from mistwood.trees.layout import Features, Forest

MOST_PARTS = 200_000_000  # of all the rows of a batch together
KEPT_PARTS = 1024

_own = threading.local()


class Path(NamedTuple):
    """Per depth, what a node's ancestors have given to each class, and the part left to give."""

    given: Array
    left: Array


def _trail(*size: int) -> Trail:
    """For a few rows, making the room costs as much as using it, so each thread keeps its last."""
    if size[0] * size[-1] > KEPT_PARTS:
        return make_trail(*size)
    if getattr(_own, "size", None) != size:
        _own.trail, _own.size = make_trail(*size), size
    trail: Trail = _own.trail
    return trail


@dataclass
class Poll:
    forest: Forest
    features: Features
    n_classes: int
    floor: float  # the lightest part that a row is cut into
    voters: Array | None = None  # trees × rows; by default every tree votes on every row

    @property
    def n_rows(self) -> int:
        return int(self.features.centre.shape[1])

    @property
    def width(self) -> int:
        """The number of classes, rounded up to whole packs."""
        return -(-self.n_classes // PACK) * PACK

    def run(self, count: Callable[..., int], *arguments: Any) -> None:
        """Run a kernel that descends each tree in turn, with more room whenever it stops short."""
        forest, features, done, room = self.forest, self.features, 0, 16
        depth, n_levels = forest.depth + 2, int(features.n_levels.max())
        path = Path(np.zeros((depth, self.width), np.float32), np.empty(depth, np.float32))
        voters = np.empty((len(forest.trees), 0), np.bool_) if self.voters is None else self.voters
        while done < len(forest.trees):
            if room * self.n_rows > MOST_PARTS:
                raise InputError(TOO_SOFT)
            trail = _trail(self.n_rows, forest.most_nodes, n_levels, room)
            done = count(
                forest.directory, done, features, voters, f32(self.floor), trail, path, *arguments
            )
            room *= 4
