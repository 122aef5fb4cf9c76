"""`--threshold`: answering one of two classes from a chosen probability up."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin

from mistwood.cli.models import class_named, to_number
from mistwood.errors import InputError, notify


class Thresholded(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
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
        return self.decide(self.predict_proba(X))

    def decide(self, probabilities: NDArray[np.float64]) -> Any:
        """The answers that go with `probabilities`."""
        chosen = int(np.argmax(self.classes_ == self.label))
        other = len(self.classes_) - 1 - chosen
        return self.classes_[np.where(probabilities[:, chosen] >= self.threshold, chosen, other)]


def with_threshold(model: Any, text: str, classes: Sequence[Any]) -> Thresholded:
    """`model` under the rule that `--threshold` was given as `text`."""
    name, equals, number = text.rpartition("=")
    if not 0 <= to_number(number) <= 1:
        raise InputError(f"--threshold takes a probability between 0 and 1, not {number!r}")
    if len(classes) != 2:
        raise InputError(f"--threshold is for two classes, and there are {len(classes)}")
    label = class_named(name, classes, "--threshold") if equals else classes[1]
    if not equals:
        notify(f"answering {str(label)!r} from probability {number} up; CLASS=P picks the other")
    return Thresholded(model, label, to_number(number))
