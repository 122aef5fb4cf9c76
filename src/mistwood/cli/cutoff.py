"""The rule that `--threshold` spells, which needs no estimator."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mistwood.cli.models import class_named, to_number
from mistwood.errors import InputError, notify


class Cutoff(NamedTuple):
    """Answer `label` whenever its probability is at least `threshold`."""

    label: Any
    threshold: float

    def decide(self, classes: Any, probabilities: NDArray[np.float64]) -> Any:
        """The answers that go with `probabilities`."""
        chosen = int(np.argmax(classes == self.label))
        other = len(classes) - 1 - chosen
        return classes[np.where(probabilities[:, chosen] >= self.threshold, chosen, other)]


def read_cutoff(text: str, classes: Sequence[Any]) -> Cutoff:
    """The rule that `--threshold` was given as `text`."""
    name, equals, number = text.rpartition("=")
    if not 0 <= to_number(number) <= 1:
        raise InputError(f"--threshold takes a probability between 0 and 1, not {number!r}")
    if len(classes) != 2:
        raise InputError(f"--threshold is for two classes, and there are {len(classes)}")
    label = class_named(name, classes, "--threshold") if equals else classes[1]
    if not equals:
        notify(f"answering {str(label)!r} from probability {number} up; CLASS=P picks the other")
    return Cutoff(label, to_number(number))
