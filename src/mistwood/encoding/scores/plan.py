"""Which features each tree of the default forest sees."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from mistwood.arrays import Indices

COLUMNS, PRINCIPAL, DISCRIMINANT = range(3)  # the kinds of tree
N_KINDS = 3


@dataclass(frozen=True)
class FeaturePlan:
    """Trees take the kinds in turn, and discriminant trees the discriminant blocks in turn.

    The rows that such a block was fitted to are required in the bag of each of its trees, so that
    no out-of-bag vote has seen its own label.
    """

    feature: Indices  # (n_lanes,): blocks of inputs, flags, principal axes and discriminants
    n_column_blocks: int
    n_plain_blocks: int  # with the flags, which only one kind sees: later blanks may mean nothing
    block_seeds: Indices  # (n_discriminant_blocks,): each picks its block's required rows
    required_share: float  # of the groups
    bag_share: float

    @property
    def oblique(self) -> bool:
        return bool(len(self.block_seeds))

    def required_rows(self, tree_index: int) -> tuple[int, float]:
        """The seed and the share of the rows that a tree must have in its bag."""
        turn, kind = divmod(tree_index, N_KINDS)
        if kind != DISCRIMINANT or not self.oblique:
            return 0, 0.0
        return int(self.block_seeds[turn % len(self.block_seeds)]), self.required_share

    def blocks(self, tree_index: int) -> Indices:
        """The blocks that a tree draws from. A node takes a few that follow each other here."""
        (turn, kind), count = divmod(tree_index, N_KINDS), len(self.block_seeds)
        if kind == COLUMNS or not self.oblique:
            return np.arange(self.n_plain_blocks if kind == COLUMNS else self.n_column_blocks)
        principal = range(self.n_plain_blocks, self.n_plain_blocks + count)
        own = principal if kind == PRINCIPAL else [principal.stop + turn % count]
        return np.ravel(list(product(range(self.n_column_blocks), own)))


NO_PLAN = FeaturePlan(np.empty(0, np.int64), 0, 0, np.empty(0, np.int64), 0.0, 0.0)
