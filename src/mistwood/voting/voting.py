"""How a fitted forest votes."""

from dataclasses import dataclass, replace

import numpy as np

from mistwood.errors import InputError
from mistwood.trees.jit import Array
from mistwood.trees.layout import Forest
from mistwood.voting.combiners import (
    ACCURACY,
    COMBINERS,
    EQUAL,
    LOCAL,
    Ballots,
    combine,
    error_memberships,
    normalise,
)
from mistwood.voting.doubt import measure_doubts
from mistwood.voting.poll import Poll
from mistwood.voting.soft_vote import CLOSE, find_winners, soft_vote
from mistwood.voting.tuning import fill_boosts, probabilities


@dataclass(frozen=True)
class Voting:
    """Everything that turns the leaves that a row reaches into its answer."""

    weights: Array  # of the trees, besides what the combiner gives them
    floor: float  # the lightest part that a row is cut into
    reliance: Array  # on each feature; empty if nothing is sharpened
    combiner: str = "soft"
    shrinkage: float = 0.0
    sharpening: float = 1.0  # of the soft vote only
    pivots: Array | None = None  # of the classes, about which votes are sharpened
    errors: Array | None = None  # of each tree, out of bag
    error_trees: Forest | None = None  # for each tree, one that says where it is right (class 1)

    def supports(self, combiner: str) -> bool:
        weighting = COMBINERS[combiner].weighting
        return (
            weighting == EQUAL
            or (self.error_trees if weighting == LOCAL else self.errors) is not None
        )

    def using(self, combiner: str) -> "Voting":
        if not self.supports(combiner):
            raise InputError(
                f"This forest was fitted without the weights that {combiner} needs. Fit it with "
                "that combiner, or with all_combiners=True."
            )
        return replace(self, combiner=combiner)

    def probabilities(self, poll: Poll) -> Array:
        """Rows × classes. NaN for a row on which no tree voted."""
        if self.combiner != "soft":
            return normalise(self.ballots(poll))
        votes = soft_vote(poll, self.weights, np.array([self.shrinkage], np.float32))[0]
        return probabilities(votes, self.sharpening, *self._doubts_and_boosts(poll), poll.n_classes)

    def winners(self, poll: Poll) -> Array:
        """The class that `probabilities` puts highest."""
        if self.combiner != "soft":
            return self.probabilities(poll).argmax(axis=1)
        doubts, boosts = self._doubts_and_boosts(poll)
        votes = soft_vote(poll, self.weights, np.array([self.shrinkage], np.float32), boosts)[0]
        find_winners(votes, boosts, winners := np.empty(len(votes), np.int64))
        close = winners == CLOSE
        if close.any():  # those have all their votes, and rounding in sharpening may decide them
            own = votes[close], self.sharpening, doubts[close], boosts[close], poll.n_classes
            winners[close] = probabilities(*own).argmax(axis=1)
        return winners

    def _doubts_and_boosts(self, poll: Poll) -> tuple[Array, Array]:
        """The boosts are padded with zeros, as the votes are."""
        doubts = measure_doubts(poll.features, self.reliance)
        boosts = np.zeros((poll.n_rows, poll.width), np.float32)
        pivots = np.ones(poll.n_classes, np.float32) if self.pivots is None else self.pivots
        fill_boosts(pivots, float(self.sharpening), doubts, boosts)
        return doubts, boosts

    def ballots(self, poll: Poll) -> Ballots:
        return combine(poll, COMBINERS[self.combiner], self.tree_weights(poll), self.shrinkage)

    def choices(self, poll: Poll) -> Array:
        """Trees × rows: the class that each tree's own soft vote favours, or -1 for no vote."""
        return combine(poll, COMBINERS["soft"], np.ones(1), self.shrinkage).choice

    def tree_weights(self, poll: Poll) -> Array:
        """Trees × rows, or trees × 1 if all rows have the same."""
        weighting, weights = COMBINERS[self.combiner].weighting, self.weights[:, None]
        if weighting == LOCAL and self.error_trees is not None:
            about_errors = replace(poll, forest=self.error_trees, n_classes=2)
            return weights * combine(about_errors, COMBINERS["soft"], np.ones(1), 0).second
        if weighting == EQUAL or self.errors is None:
            return weights
        factors = 1 - self.errors if weighting == ACCURACY else error_memberships(self.errors)
        return weights * factors[:, None]
