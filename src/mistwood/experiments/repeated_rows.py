"""Test rows that the model had already seen, because the table holds them more than once."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mistwood.cells.frames import as_frame
from mistwood.errors import InputError
from mistwood.experiments.folds import Fold
from mistwood.experiments.predictions import Outcomes


def mark_repeats(
    X: Any, names: Sequence[str] | None, plan: Sequence[Fold], parts: Sequence[Outcomes]
) -> NDArray[np.bool_] | None:
    """Mark the pooled outcomes whose row equals a training row in the columns `names`, or in all.

    Labels play no part: leaving out only the copies that agree would bias the remaining score.
    The answer is None if `X` is not a table, such as a list of documents.
    """
    try:
        frame = as_frame(X)
    except (InputError, TypeError):
        return None
    keys = (frame if names is None else frame[list(names)]).hash_rows().to_numpy()
    pairs = zip(plan, parts, strict=True)
    return np.concatenate([np.isin(keys[part.row], keys[fold.train]) for fold, part in pairs])
