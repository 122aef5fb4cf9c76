"""A classifier that answers one of two classes from a chosen probability up."""

from typing import Any, Self

from sklearn.base import BaseEstimator, ClassifierMixin

from mistwood.voting.threshold import Threshold


class ThresholdClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """`estimator`, answering `label` whenever its probability is at least `threshold`.

    Unlike scikit-learn's `FixedThresholdClassifier`, it takes row weights without metadata
    routing, labels that are sets, and a fold that lacks one of the classes.
    """

    def __init__(self, estimator: Any, label: Any, threshold: float) -> None:
        self.estimator = estimator
        self.label = label
        self.threshold = threshold

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self.estimator.fit(X, y, sample_weight=sample_weight)
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        self.estimator.partial_fit(X, y, classes=classes, sample_weight=sample_weight)
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self.estimator, "classes_")

    @property
    def classes_(self) -> Any:
        return self.estimator.classes_

    def predict_proba(self, X: Any) -> Any:
        return self.estimator.predict_proba(X)

    def predict(self, X: Any) -> Any:
        return Threshold(self.label, self.threshold).decide(self.classes_, self.predict_proba(X))
