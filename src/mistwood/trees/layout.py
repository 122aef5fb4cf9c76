"""The one layout of a tree, and of the rows that it reads."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numba import from_dtype, types
from numba.extending import intrinsic

from mistwood.arrays import Array, Bools, Floats32, Indices, Records
from mistwood.kernels.jit import Record

LEAF = -1

# Kinds of split.
RAMP = 0  # two children; rows move from the first to the second along a ramp around `cut`
SUBSET = 1  # two children; a level that is not listed is shared like a missing cell
MULTIWAY = 2  # a child per listed level; the node itself answers for the other levels

# `split` indexes the splits, or is LEAF. A node's class counts end where the next node's begin, so
# one more node than the tree has closes the array.
NODE = np.dtype(
    [("split", "i4"), ("first_count", "i4"), ("weight", "f4"), ("depth", "i4")], align=True
)
SPLIT = np.dtype(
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
# The training weight of one class in a node. Absent classes are not listed.
CLASS_WEIGHT = np.dtype([("label", "i4"), ("weight", "f4")], align=True)
# Which child, counted from the first, a level leads to.
BRANCH = np.dtype([("level", "i4"), ("child", "i4")], align=True)

MASK_LEVELS = 24  # the bits that a float32 holds
MISSING = -1  # as a level; -2 - i is the i-th mixture


class Tree(NamedTuple):
    nodes: Records  # (n_nodes + 1,) of NODE
    splits: Records  # (n_splits,) of SPLIT
    class_counts: Records  # (n_class_counts,) of CLASS_WEIGHT
    branches: Records  # (n_branches,) of BRANCH

    @property
    def n_leaves(self) -> int:
        return len(self.nodes) - 1 - len(self.splits)

    def split_of(self, node: int) -> Record:
        return self.splits[self.nodes[node]["split"]]

    def branches_of(self, node: int) -> Records:
        split = self.split_of(node)
        return self.branches[split["first_branch"] : split["stop_branch"]]

    def children(self, node: int) -> range:
        if self.nodes[node]["split"] == LEAF:
            return range(0)
        split = self.split_of(node)
        count = split["stop_branch"] - split["first_branch"] if split["kind"] == MULTIWAY else 2
        return range(split["child"], split["child"] + count)

    def class_weights(self, node: int, n_classes: int) -> Array:
        class_counts = self.class_counts[slice(*self.nodes["first_count"][node : node + 2])]
        return np.bincount(class_counts["label"], class_counts["weight"], n_classes)


NO_TREE = Tree(*(np.empty(0, kind) for kind in (NODE, SPLIT, CLASS_WEIGHT, BRANCH)))


def join_records(parts: Sequence[Array]) -> Array:
    """A copy made as bytes: NumPy copies records field by field, several times slower."""
    return np.concatenate([part.view(np.uint8) for part in parts]).view(parts[0].dtype)


class MixtureIndex(NamedTuple):
    """Cells that belong to several levels. Mixture i has the items `start[i]:start[i + 1]`."""

    start: Indices = np.zeros(1, np.int64)  # (n_mixtures + 1,)
    level: Indices = np.empty(0, np.int64)  # (n_items,)
    share: Floats32 = np.empty(0, np.float32)  # (n_items,)


class Features(NamedTuple):
    """Rows as trees read them.

    A numeric feature is a score, with the prior N(0, 1), and `centre` and `spread` are the mean and
    the standard deviation of a cell. A spread of 1 is a missing cell. A categorical feature holds
    its level in `centre`. `spread` is read only for features marked `is_imprecise`.

    Multiway trees take all features as categorical and have no spreads. A cell on a ramp between
    two fuzzy sets is the first set plus its membership in the next, and counts as imprecise.
    """

    centre: Floats32  # (n_features, n_rows); to grow, (n_blocks, n_rows, FEATURE_LANES)
    spread: Floats32  # the same shape
    is_imprecise: Bools  # (n_features,)
    n_levels: Indices  # (n_features,), and 0 for a numeric one
    mixture_index: MixtureIndex


@dataclass(frozen=True)
class Forest:
    """Trees, and a directory through which one kernel call finds them all without a copy."""

    trees: tuple[Tree, ...]

    @cached_property
    def directory(self) -> Array:
        """Trees × arrays × (address, length). It is good only while this forest is alive."""
        return np.array([[(a.ctypes.data, len(a)) for a in tree] for tree in self.trees], np.int64)

    @cached_property
    def max_nodes(self) -> int:
        return int(self.directory[:, 0, 1].max())

    @cached_property
    def depth(self) -> int:
        """No path has more splits than this."""
        return max(int(tree.nodes["depth"].max()) for tree in self.trees)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.trees,)  # addresses must not travel to another process

    def replacing(self, tree_indices: Array, others: "Forest") -> "Forest":
        """With some trees swapped, and without looking at the rest again."""
        new = dict(zip(tree_indices.tolist(), others.trees, strict=True))
        forest = Forest(tuple(new.get(at, tree) for at, tree in enumerate(self.trees)))
        directory = self.directory.copy()
        directory[tree_indices] = others.directory
        vars(forest).update(directory=directory, depth=max(self.depth, others.depth))
        return forest

    def part(self, tree_indices: Array) -> "Forest":
        forest = Forest(tuple(self.trees[tree_index] for tree_index in tree_indices))
        vars(forest).update(directory=self.directory[tree_indices], depth=self.depth)
        return forest


def _tree_at(_: Any, directory: Any, tree_index: Any) -> Any:
    """The tree that `directory[tree_index]` points to."""
    kinds = [from_dtype(dtype)[::1] for dtype in (NODE, SPLIT, CLASS_WEIGHT, BRANCH)]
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
