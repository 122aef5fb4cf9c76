"""Which rows a tree learns from. A hash of its seed and the row's group decides."""

import math
from typing import NamedTuple

import numpy as np

from mistwood.trees.building import Sample
from mistwood.trees.jit import Array, Number, index, inline, kernel, scramble

_POISSON = np.cumsum([math.exp(-1) / math.factorial(count) for count in range(12)])


class Bag(NamedTuple):
    """A row that stands for several independent ones counts as `taken` if the first of them is."""

    sample: Sample  # all the items, with weight 0 outside the bag
    taken: Array  # per item


@inline
def _luck(seed: int, key: int) -> Number:
    return scramble(index(seed) + index(key + 1) * index(0xD1B54A32D192ED03))


@kernel
def take_groups(
    seed: int, share: float, core_seed: int, core_share: float, keys: Array, taken: Array
) -> None:
    """Mark `share` of the `keys` in `taken`, among them the `core_share` that `core_seed` picks."""
    chance = (share - core_share) / (1 - core_share)
    for item in range(len(keys)):
        taken[item] = _luck(seed, keys[item]) < chance
    if core_share:
        for item in range(len(keys)):
            taken[item] |= _luck(core_seed, keys[item]) < core_share


@kernel
def keep_class_totals(sample: Sample, share: float, drawn: Array) -> None:
    """Scale the weights `drawn` from `sample`, so that each class has `share` of its total.

    Otherwise a row that is left out would lower its own class's prior, and out-of-bag votes would
    lean against the truth.
    """
    start = 0
    while start < len(drawn):
        stop, whole, inside = start, 0.0, 0.0
        while stop < len(drawn) and sample.label[stop] == sample.label[start]:
            whole, inside, stop = whole + sample.weight[stop], inside + drawn[stop], stop + 1
        for item in range(start, stop if inside else start):
            drawn[index(item)] *= share * whole / inside
        start = stop


@kernel
def resample_groups(seed: int, keys: Array, times: Array) -> None:
    """The Poisson bootstrap: write to `times` how often each key is drawn."""
    for item in range(len(keys)):
        luck, count = _luck(seed, keys[item]), 0
        for bound in _POISSON:
            count += luck >= bound
        times[item] = count
