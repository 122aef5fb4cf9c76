"""One batch of rows, put to the trees of a forest."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from mistwood.arrays import Bools, Floats32, Indices
from mistwood.errors import InputError
from mistwood.kernels.jit import f32
from mistwood.kernels.simd import ROW_LANES
from mistwood.trees.descent import TOO_SOFT, DescentBuffers, Traversal, make_descent_buffers
from mistwood.trees.layout import Features, Forest

MAX_PARTS = 200_000_000  # of all the rows of a batch together
KEPT_PARTS = 1024

_own = threading.local()


class PathVotes(NamedTuple):
    """Per depth, what a node's ancestors have given to each class, and the part left to give."""

    given: Floats32  # (depth + 2, n_padded_classes)
    left: Floats32  # (depth + 2,)


def _descent_buffers(*size: int) -> DescentBuffers:
    """For a few rows, making buffers costs as much as using them, so each thread keeps its last."""
    if size[0] * size[-1] > KEPT_PARTS:
        return make_descent_buffers(*size)
    if getattr(_own, "size", None) != size:
        _own.descent, _own.size = make_descent_buffers(*size), size
    descent: DescentBuffers = _own.descent
    return descent


@dataclass
class EncodedBatch:
    forest: Forest
    features: Features
    n_classes: int
    min_row_weight: float  # the lightest part that a row is cut into
    tree_mask: Bools | None = None  # (n_trees, n_rows); by default every tree votes on every row

    @property
    def n_rows(self) -> int:
        return int(self.features.centre.shape[1])

    @property
    def width(self) -> int:
        """The number of classes, rounded up to whole packs."""
        return -(-self.n_classes // ROW_LANES) * ROW_LANES

    def of_trees(self, tree_indices: Indices) -> Self:
        tree_mask = None if self.tree_mask is None else self.tree_mask[tree_indices]
        return replace(self, forest=self.forest.part(tree_indices), tree_mask=tree_mask)

    def run(self, count: Callable[..., int], *arguments: Any) -> None:
        """Run a kernel that descends each tree in turn, with larger buffers if it stops short."""
        forest, features, done, capacity = self.forest, self.features, 0, 16
        depth, n_levels = forest.depth + 2, int(features.n_levels.max())
        path = PathVotes(np.zeros((depth, self.width), np.float32), np.empty(depth, np.float32))
        mask = np.empty((len(forest.trees), 0), bool) if self.tree_mask is None else self.tree_mask
        lightest = f32(self.min_row_weight)
        while done < len(forest.trees):
            if capacity * self.n_rows > MAX_PARTS:
                raise InputError(TOO_SOFT)
            descent = _descent_buffers(self.n_rows, forest.max_nodes, n_levels, capacity)
            traversal = Traversal(forest.directory, features, mask, lightest, descent)
            done = count(traversal, done, path, *arguments)
            capacity *= 4
