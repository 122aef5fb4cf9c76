"""Answering one of two classes from a chosen probability up."""

from typing import Any, NamedTuple

import numpy as np

from mistwood.arrays import Floats


class Threshold(NamedTuple):
    """Answer `label` whenever its probability is at least `threshold`."""

    label: Any
    threshold: float

    def decide(self, classes: Any, probabilities: Floats) -> Any:
        """The answers that go with `probabilities`."""
        chosen = int(np.argmax(classes == self.label))
        other = len(classes) - 1 - chosen
        return classes[np.where(probabilities[:, chosen] >= self.threshold, chosen, other)]
