"""Which rows a tree learns from. A hash of the tree's seed and the row decides, so nothing is kept."""

from mistwood.trees.jit import Array, index, inline, kernel, scramble


@inline
def _in_bag(seed: int, row: int, share: float) -> bool:
    return bool(scramble(index(seed) + index(row + 1) * index(0xD1B54A32D192ED03)) < share)


@kernel
def draw_bag(seed: int, share: float, rows: Array, weights: Array, drawn: Array) -> int:
    """Write to `drawn` the `weights` of the rows in the bag, and 0 for others. Returns the count."""
    count = 0
    for item in range(len(rows)):
        inside = _in_bag(seed, rows[item], share)
        drawn[item] = weights[item] * inside
        count += inside
    return count


@kernel
def mark_out_of_bag(seeds: Array, share: float, rows: Array, outside: Array) -> None:
    """Fill `outside`, trees × rows."""
    for member in range(len(seeds)):
        for at in range(len(rows)):
            outside[member, at] = not _in_bag(seeds[member], rows[at], share)
