"""Which rows a tree learns from. A hash of its seed and the row's group decides."""

import math
from typing import NamedTuple

import numpy as np

from mistwood.arrays import Array, Bools
from mistwood.kernels.jit import Number, inline, kernel, u64
from mistwood.kernels.random import hash_uniform
from mistwood.trees.builder import WeightedRows

_POISSON = np.cumsum([math.exp(-1) / math.factorial(count) for count in range(12)])


class Bag(NamedTuple):
    """A row that stands for several independent ones counts as `taken` if the first of them is."""

    sample: WeightedRows  # all the items, with weight 0 outside the bag
    taken: Bools  # (n_items,)


@inline
def _group_uniform(seed: int, key: int) -> Number:
    return hash_uniform(u64(seed) + u64(key + 1) * u64(0xD1B54A32D192ED03))


@kernel
def take_groups(
    seed: int, share: float, required_seed: int, required_share: float, keys: Array, taken: Array
) -> None:
    """Mark `share` of the `keys` in `taken`, with the `required_share` of `required_seed`."""
    chance = (share - required_share) / (1 - required_share)
    for item in range(len(keys)):
        taken[item] = _group_uniform(seed, keys[item]) < chance
    if required_share:
        for item in range(len(keys)):
            taken[item] |= _group_uniform(required_seed, keys[item]) < required_share


@kernel
def keep_class_totals(sample: WeightedRows, share: float, drawn: Array) -> None:
    """Scale the weights `drawn` from `sample`, so that each class has `share` of its total.

    Otherwise a row that is left out would lower its own class's prior, and out-of-bag votes would
    lean against the truth.
    """
    start = 0
    while start < len(drawn):
        stop, whole, inside = start, 0.0, 0.0
        while stop < len(drawn) and sample.label[stop] == sample.label[start]:
            whole, inside, stop = whole + sample.weight[stop], inside + drawn[stop], stop + 1
        if inside:
            for item in range(start, stop):
                drawn[u64(item)] *= share * whole / inside
        start = stop


@kernel
def resample_groups(seed: int, keys: Array, times: Array) -> None:
    """The Poisson bootstrap: write to `times` how often each key is drawn."""
    for item in range(len(keys)):
        draw, count = _group_uniform(seed, keys[item]), 0
        for bound in _POISSON:
            count += draw >= bound
        times[item] = count
