"""A table after reading: every cell as a number, a level, or something less exact."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Shapes(NamedTuple):
    """The imprecise numeric cells, ordered by column and then by row.

    A cell is the trapezoid `corners`, which covers intervals and triangles. `<0.05` has the corners
    (-inf, -inf, 0.05, 0.05) and `>9` has (9, 9, inf, inf). A value with a standard deviation has
    four equal corners and a `deviation` above 0.
    """

    row: NDArray[np.int64] = np.empty(0, np.int64)
    column: NDArray[np.int64] = np.empty(0, np.int64)
    corners: NDArray[np.float64] = np.empty((0, 4))
    deviation: NDArray[np.float64] = np.empty(0)


class Mixtures(NamedTuple):
    """Cells that name several levels: one entry per level, ordered by column, row and level.

    The shares of one cell are above 0 and sum to 1.
    """

    row: NDArray[np.int64] = np.empty(0, np.int64)
    column: NDArray[np.int64] = np.empty(0, np.int64)
    level: NDArray[np.int64] = np.empty(0, np.int64)
    share: NDArray[np.float64] = np.empty(0)


@dataclass(frozen=True)
class Cells:
    """The cells of a schema's `inputs`, in that order.

    `values` (rows × inputs, in C or Fortran order, perhaps the caller's own read-only array) holds
    a number, the index of a level, or NaN for a missing cell. Where a cell is listed in `shapes` or
    `mixtures`, `values` holds its best single stand-in: the centre of gravity, the limit itself, or
    the heaviest level. A table of plain numbers pays for nothing but `values`.
    """

    values: NDArray[np.float64]
    shapes: Shapes = field(default_factory=Shapes)
    mixtures: Mixtures = field(default_factory=Mixtures)

    def __len__(self) -> int:
        return len(self.values)
