"""Which rows a tree learns from. A hash of its seed and the row decides."""

from mistwood.trees.building import Sample
from mistwood.trees.jit import Array, Number, index, inline, kernel, scramble


@inline
def _luck(seed: int, row: int) -> Number:
    return scramble(index(seed) + index(row + 1) * index(0xD1B54A32D192ED03))


@kernel
def draw_bag(
    seed: int, share: float, core_seed: int, core_share: float, sample: Sample, drawn: Array
) -> bool:
    """Write to `drawn` each item's weight in the bag, and say whether the bag holds any.

    The bag takes `share` of the rows, among them the `core_share` that `core_seed` picks.
    Each class keeps its total weight. Otherwise a row that is left out would lower its own class's
    prior, and out-of-bag votes would lean against the truth.
    """
    start, filled, chance = 0, False, (share - core_share) / (1 - core_share)
    while start < len(drawn):
        stop, whole, inside = start, 0.0, 0.0
        while stop < len(drawn) and sample.label[stop] == sample.label[start]:
            taken = _luck(seed, sample.row[stop]) < chance
            if core_share:
                taken |= _luck(core_seed, sample.row[stop]) < core_share
            drawn[stop] = sample.weight[stop] * taken
            whole, inside, stop = whole + sample.weight[stop], inside + drawn[stop], stop + 1
        for item in range(start, stop if inside else start):
            drawn[index(item)] *= share * whole / inside
        start, filled = stop, filled or inside > 0
    return filled
