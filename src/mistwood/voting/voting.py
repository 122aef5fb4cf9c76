"""How a fitted forest votes."""

from dataclasses import dataclass, field, replace

import numpy as np

from mistwood.arrays import Array, Bools, Floats, Floats32, Indices
from mistwood.errors import InputError
from mistwood.trees.layout import Features, Forest
from mistwood.voting.batch import EncodedBatch
from mistwood.voting.calibration import calibrated_proba, fill_prior_factors, measure_uncertainty
from mistwood.voting.combiners import (
    ACCURACY,
    COMBINERS,
    EQUAL,
    LOCAL,
    VoteBuffers,
    combine,
    error_memberships,
    normalise,
)
from mistwood.voting.soft_vote import CLOSE, find_winners, soft_vote


@dataclass(frozen=True)
class Voting:
    """Everything that turns the leaves that a row reaches into its answer."""

    classes: Array  # (n_classes,), sorted, in the labels' own dtype
    weights: Floats32  # (n_trees,), besides what the combiner gives them
    min_row_weight: float  # the lightest part that a row is cut into
    feature_usage: Floats32 = field(default_factory=lambda: np.empty(0, "f4"))  # (n_features,)
    combiner: str = "soft"
    shrinkage: float = 0.0  # hierarchical shrinkage (Agarwal and others, 2022), in rows
    sharpening: float = 1.0  # the inverse temperature, of the soft vote only
    class_priors: Floats32 | None = None  # (n_classes,), about which votes are sharpened
    errors: Floats | None = None  # (n_trees,), out of bag
    error_trees: Forest | None = None  # for each tree, one that says where it is right (class 1)

    def supports(self, combiner: str) -> bool:
        weighting = COMBINERS[combiner].weighting
        needed = self.error_trees if weighting == LOCAL else self.errors
        return weighting == EQUAL or needed is not None

    def with_combiner(self, combiner: str) -> "Voting":
        if not self.supports(combiner):
            raise InputError(
                f"This forest was fitted without the weights that {combiner} needs. Fit it with "
                "that combiner, or with all_combiners=True."
            )
        return replace(self, combiner=combiner)

    def batch_for(
        self, forest: Forest, features: Features, tree_mask: Bools | None = None
    ) -> EncodedBatch:
        return EncodedBatch(forest, features, len(self.classes), self.min_row_weight, tree_mask)

    def values_per_row(self, forest: Forest) -> int:
        return len(self.classes) + len(forest.trees)

    def predict(self, forest: Forest, features: Features) -> Floats:
        return self.predict_proba(self.batch_for(forest, features))

    def predict_proba(self, batch: EncodedBatch) -> Floats:
        """(n_rows, n_classes). NaN for a row on which no tree voted."""
        if self.combiner != "soft":
            return normalise(self.combined_votes(batch))
        votes = soft_vote(batch, self.weights, np.array([self.shrinkage], np.float32))[0]
        return calibrated_proba(votes, self.sharpening, *self._calibration(batch), batch.n_classes)

    def predict_codes(self, forest: Forest, features: Features) -> Indices:
        """The position of the class that `predict` puts highest."""
        batch, shrinkage = self.batch_for(forest, features), np.array([self.shrinkage], np.float32)
        if self.combiner != "soft":
            return self.predict_proba(batch).argmax(axis=1)
        uncertainty, factors = self._calibration(batch)
        votes = soft_vote(batch, self.weights, shrinkage, factors)[0]
        find_winners(votes, factors, winners := np.empty(len(votes), np.int64))
        close = winners == CLOSE
        if close.any():  # those have all their votes, and rounding in sharpening may decide them
            own = votes[close], self.sharpening, uncertainty[close], factors[close], batch.n_classes
            winners[close] = calibrated_proba(*own).argmax(axis=1)
        return winners

    def _calibration(self, batch: EncodedBatch) -> tuple[Floats32, Floats32]:
        """The rows' uncertainty, and their prior factors, padded with zeros as the votes are."""
        uncertainty = measure_uncertainty(batch.features, self.feature_usage)
        factors, priors = np.zeros((batch.n_rows, batch.width), np.float32), self.class_priors
        priors = np.ones(batch.n_classes, np.float32) if priors is None else priors
        fill_prior_factors(priors, float(self.sharpening), uncertainty, factors)
        return uncertainty, factors

    def combined_votes(self, batch: EncodedBatch) -> VoteBuffers:
        return combine(batch, COMBINERS[self.combiner], self.tree_weights(batch), self.shrinkage)

    def choices(self, batch: EncodedBatch) -> Array:
        """Trees × rows: the class that each tree's own soft vote favours, or -1 for no vote."""
        return combine(batch, COMBINERS["soft"], np.ones(1), self.shrinkage).choice

    def tree_weights(self, batch: EncodedBatch) -> Array:
        """Trees × rows, or trees × 1 if all rows have the same."""
        weighting, weights = COMBINERS[self.combiner].weighting, self.weights[:, None]
        if weighting == LOCAL and self.error_trees is not None:
            about_errors = replace(batch, forest=self.error_trees, n_classes=2)
            return weights * combine(about_errors, COMBINERS["soft"], np.ones(1), 0).second
        if weighting == EQUAL or self.errors is None:
            return weights
        factors = 1 - self.errors if weighting == ACCURACY else error_memberships(self.errors)
        return weights * factors[:, None]
