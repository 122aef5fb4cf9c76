"""Training rows laid out for the split search: row by row, in blocks of sixteen lanes."""

from collections.abc import Callable

import numpy as np

from mistwood.cells.table import Cells
from mistwood.threads import run_all, spans
from mistwood.trees.jit import Array
from mistwood.trees.lanes import LANES
from mistwood.trees.layout import MISSING, Blends, Features
from mistwood.trees.split_search import Layout

MANY_LEVELS = 16


def lay_out(
    cells: Cells,
    encode: Callable[[Cells], Features],
    n_levels: Array,
    rng: np.random.Generator,
    threads: int,
) -> tuple[Features, Layout]:
    """Features go to lanes in random order, and spare lanes repeat them for a second chance."""
    width = -(-len(n_levels) // LANES) * LANES
    feature = np.resize(rng.permutation(len(n_levels)), width)
    centre, spread = _aligned_zeros(len(cells), width), _aligned_zeros(len(cells), width)

    def fill(span: slice) -> tuple[Array, Blends]:
        features = encode(cells.take(span))
        centre[span] = features.centre[feature].T
        if features.vague.any():  # pages that stay zero take no memory
            spread[span] = features.spread[feature].T
        return features.vague[feature], features.blends

    pieces = spans(len(cells), max(256, 100_000 // width), threads)
    vagues, blends = zip(*run_all(fill, pieces, threads), strict=True)
    vague, levels = np.any(vagues, axis=0), n_levels[feature]
    layout = Layout(
        feature,
        (levels > 0).astype(np.float32),
        vague.reshape(-1, LANES).any(axis=1),
        np.flatnonzero(levels > MANY_LEVELS),
    )
    return Features(centre, spread, vague, levels, _join(blends, pieces, centre, levels)), layout


def _aligned_zeros(n_rows: int, width: int) -> Array:
    """A block that starts on a cache line is read in one access."""
    room = np.zeros(n_rows * width + LANES, np.float32)
    start = -room.ctypes.data % (4 * LANES) // 4
    return room[start : start + n_rows * width].reshape(n_rows, width)


def _join(parts: tuple[Blends, ...], pieces: list[slice], centre: Array, levels: Array) -> Blends:
    """One list of mixtures for the whole table. Renumbers the references in `centre`."""
    starts, n_mixtures, n_items = [np.zeros(1, np.int64)], 0, 0
    for part, span in zip(parts, pieces, strict=True):
        if len(part.level):
            centre[span][(centre[span] < MISSING) & (levels > 0)] -= n_mixtures
            starts.append(part.start[1:] + n_items)
            n_mixtures, n_items = n_mixtures + len(part.start) - 1, n_items + len(part.level)
    return Blends(
        np.concatenate(starts),
        np.concatenate([part.level for part in parts]),
        np.concatenate([part.share for part in parts]),
    )
