"""The Gini gain of sixteen two-way splits at once, summed up class by class."""

from typing import NamedTuple

from mistwood.kernels.jit import f32, inline
from mistwood.kernels.simd import Lanes, fill_block, minimum, where

NO_SPLIT = -1e30


class Gini(NamedTuple):
    """Sums over classes, per lane: of the weight on each side, and of its square."""

    second: Lanes
    both: Lanes
    first_squares: Lanes
    second_squares: Lanes
    both_squares: Lanes


@inline
def no_classes() -> Gini:
    return Gini(fill_block(0), fill_block(0), fill_block(0), fill_block(0), fill_block(0))


@inline
def add_class(sums: Gini, second: Lanes, both: Lanes) -> Gini:
    first = both - second
    return Gini(
        sums.second + second,
        sums.both + both,
        sums.first_squares + first * first,
        sums.second_squares + second * second,
        sums.both_squares + both * both,
    )


@inline
def gains_of(sums: Gini, min_leaf_weight: float) -> Lanes:
    """The fall in weighted Gini impurity, or NO_SPLIT where a side is too light."""
    first, tiny = sums.both - sums.second, f32(1e-20)
    gain = (
        sums.first_squares / (first + tiny)
        + sums.second_squares / (sums.second + tiny)
        - sums.both_squares / (sums.both + tiny)
    )
    return only(minimum(first, sums.second) > min_leaf_weight, gain)


@inline
def only(allowed: Lanes, gain: Lanes) -> Lanes:
    return where(allowed, gain, NO_SPLIT)
