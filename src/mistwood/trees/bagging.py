"""Which rows a tree learns from. A hash of its seed and the row decides."""

from mistwood.trees.building import Sample
from mistwood.trees.jit import Array, index, inline, kernel, scramble


@inline
def _in_bag(seed: int, row: int, share: float) -> bool:
    return bool(scramble(index(seed) + index(row + 1) * index(0xD1B54A32D192ED03)) < share)


@kernel
def draw_bag(seed: int, share: float, sample: Sample, drawn: Array) -> bool:
    """Write to `drawn` each item's weight in the bag, and say whether the bag holds any.

    Each class keeps its total weight. Otherwise a row that is left out would lower its own class's
    prior, and out-of-bag votes would lean against the truth.
    """
    start, filled = 0, False
    while start < len(drawn):
        stop, whole, inside = start, 0.0, 0.0
        while stop < len(drawn) and sample.label[stop] == sample.label[start]:
            drawn[stop] = sample.weight[stop] * _in_bag(seed, sample.row[stop], share)
            whole, inside, stop = whole + sample.weight[stop], inside + drawn[stop], stop + 1
        for item in range(start, stop if inside else start):
            drawn[index(item)] *= share * whole / inside
        start, filled = stop, filled or inside > 0
    return filled
