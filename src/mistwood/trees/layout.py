"""The one layout of a tree, and of the rows that it reads."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numba import from_dtype, types
from numba.extending import intrinsic

from mistwood.trees.jit import Array, Record

LEAF = -1

# Kinds of test.
RAMP = 0  # two children; rows move from the first to the second along a ramp around `cut`
SUBSET = 1  # two children; a level that is not listed is shared like a missing cell
MULTIWAY = 2  # a child per listed level; the node itself answers for the other levels

# `test` indexes the tests, or is LEAF. A node's tallies end where the next node's begin, so one
# more node than the tree has closes the array.
NODE = np.dtype(
    [("test", "i4"), ("first_tally", "i4"), ("weight", "f4"), ("depth", "i4")], align=True
)
TEST = np.dtype(
    [
        ("kind", "i4"),
        ("feature", "i4"),
        ("child", "i4"),  # the first; the others follow it, and all come after their parent
        ("cut", "f4"),  # for a subset, a bit per listed level, or 0 if one is past MASK_LEVELS
        ("half_width", "f4"),  # for a subset, those of the bits that lead to the second child
        ("scale", "f4"),  # the feature's standard deviation in the node
        ("share", "f4"),  # of a missing cell, for the second child
        ("first_branch", "i4"),
        ("stop_branch", "i4"),
    ],
    align=True,
)
# The training weight of one class in a node. Absent classes take no room.
TALLY = np.dtype([("label", "i4"), ("weight", "f4")], align=True)
# Which child, counted from the first, a level leads to.
BRANCH = np.dtype([("level", "i4"), ("child", "i4")], align=True)

MASK_LEVELS = 24  # the bits that a float32 holds
MISSING = -1  # as a level; -2 - i is the i-th mixture


class Tree(NamedTuple):
    nodes: Array
    tests: Array
    tallies: Array
    branches: Array

    @property
    def n_leaves(self) -> int:
        return len(self.nodes) - 1 - len(self.tests)

    def test_of(self, node: int) -> Record:
        return self.tests[self.nodes[node]["test"]]

    def children(self, node: int) -> range:
        if self.nodes[node]["test"] == LEAF:
            return range(0)
        test = self.test_of(node)
        count = test["stop_branch"] - test["first_branch"] if test["kind"] == MULTIWAY else 2
        return range(test["child"], test["child"] + count)

    def class_weights(self, node: int, n_classes: int) -> Array:
        tallies = self.tallies[slice(*self.nodes["first_tally"][node : node + 2])]
        return np.bincount(tallies["label"], tallies["weight"], n_classes)


NO_TREE = Tree(*(np.empty(0, kind) for kind in (NODE, TEST, TALLY, BRANCH)))


def join_records(parts: Sequence[Array]) -> Array:
    """A copy made as bytes: NumPy copies records field by field, several times slower."""
    return np.concatenate([part.view(np.uint8) for part in parts]).view(parts[0].dtype)


class Blends(NamedTuple):
    """Cells that belong to several levels. Mixture i has the items `start[i]:start[i + 1]`."""

    start: Array = np.zeros(1, np.int64)
    level: Array = np.empty(0, np.int64)
    share: Array = np.empty(0, np.float32)


class Features(NamedTuple):
    """Rows as trees read them: float32, features × rows to predict and in lanes to grow.

    A numeric feature is a score, with the prior N(0, 1), and `centre` and `spread` are the mean and
    the standard deviation of a cell. A spread of 1 is a missing cell. A categorical feature holds
    its level in `centre`. `spread` is read only for features marked `vague`.

    Multiway trees take all features as categorical and have no spreads. A cell on a ramp between
    two fuzzy sets is the first set plus its membership in the next, and marks its feature `vague`.
    """

    centre: Array
    spread: Array
    vague: Array
    n_levels: Array
    blends: Blends


@dataclass(frozen=True)
class Forest:
    """Trees, and a directory through which one kernel call finds them all without a copy."""

    trees: tuple[Tree, ...]

    @cached_property
    def directory(self) -> Array:
        """Trees × arrays × (address, length). It is good only while this forest is alive."""
        return np.array([[(a.ctypes.data, len(a)) for a in tree] for tree in self.trees], np.int64)

    @cached_property
    def most_nodes(self) -> int:
        return int(self.directory[:, 0, 1].max())

    @cached_property
    def depth(self) -> int:
        """No path has more tests than this."""
        return max(int(tree.nodes["depth"].max()) for tree in self.trees)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.trees,)  # addresses must not travel to another process

    def replacing(self, members: Array, others: "Forest") -> "Forest":
        """With some trees swapped, and without looking at the rest again."""
        new = dict(zip(members.tolist(), others.trees, strict=True))
        forest = Forest(tuple(new.get(member, tree) for member, tree in enumerate(self.trees)))
        directory = self.directory.copy()
        directory[members] = others.directory
        vars(forest).update(directory=directory, depth=max(self.depth, others.depth))
        return forest

    def part(self, members: Array) -> "Forest":
        forest = Forest(tuple(self.trees[member] for member in members))
        vars(forest).update(directory=self.directory[members], depth=self.depth)
        return forest


def _tree_at(_: Any, directory: Any, member: Any) -> Any:
    """The tree that `directory[member]` points to."""
    kinds = [from_dtype(dtype)[::1] for dtype in (NODE, TEST, TALLY, BRANCH)]
    tree = types.NamedTuple(kinds, Tree)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        words = context.make_array(directory)(context, builder, values[0]).data
        first = builder.mul(values[1], values[1].type(2 * len(kinds)))
        parts = []
        for place, kind in enumerate(kinds):
            address, length = (
                builder.load(builder.gep(words, [builder.add(first, first.type(2 * place + word))]))
                for word in (0, 1)
            )
            array = context.make_array(kind)(context, builder)
            size = first.type(kind.dtype.size)
            data = builder.inttoptr(address, array.data.type)
            context.populate_array(
                array, data=data, shape=[length], strides=[size], itemsize=size, meminfo=None
            )
            parts.append(array._getvalue())
        return context.make_tuple(builder, tree, parts)

    return tree(directory, types.int64), generate


tree_at = intrinsic(_tree_at)
