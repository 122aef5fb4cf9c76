"""Cells that belong to several levels or sets, as trees read them."""

import numpy as np

from mistwood.arrays import Array
from mistwood.cells.table import Mixtures
from mistwood.errors import InputError
from mistwood.trees.layout import MixtureIndex

NO_MIXTURES = MixtureIndex()
MAX_MIXTURES = 16_000_000  # float32 holds their numbers exactly


def index_mixtures(mixtures: Mixtures, centre: Array) -> MixtureIndex:
    """Number the mixtures, and write a reference to each in `centre`."""
    row, column = mixtures.row, mixtures.column
    first = np.flatnonzero((np.diff(row, prepend=-1) != 0) | (np.diff(column, prepend=-1) != 0))
    if len(first) > MAX_MIXTURES:
        raise InputError(f"At most {MAX_MIXTURES:,} cells may belong to several sets or levels.")
    centre[column[first], row[first]] = -2 - np.arange(len(first))
    return MixtureIndex(
        np.append(first, len(row)), np.array(mixtures.level), mixtures.share.astype(np.float32)
    )
