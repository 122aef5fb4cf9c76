"""Information, in nats times rows. N·H of class weights n is xlogx(N) − Σ xlogx(n)."""

import math

import numpy as np

from mistwood.kernels.jit import Number, inline, u64

NO_GAIN = 1e-10 * math.log(2)  # per row: a gain under 1e-10 bits counts as none
TIE = 1e-9  # scores this close, relative to each other, are equal

_WHOLE = np.arange(2048) * np.log(np.maximum(np.arange(2048), 1))


@inline
def xlogx(weight: float) -> Number:
    whole = int(min(weight, len(_WHOLE) - 1.0))
    if weight <= 0:
        return 0.0
    return _WHOLE[u64(whole)] if whole == weight else weight * math.log(weight)


@inline
def beats(score: float, column: int, best: float, best_column: int) -> bool:
    """Whether a column's score is the better one. The earlier column wins a tie."""
    if abs(score - best) <= TIE * max(score, best):
        return column < best_column
    return score > best
