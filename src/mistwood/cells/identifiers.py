"""Recognising columns that name rows. A learner could only memorise them, or read the row order."""

import re
from collections import Counter

import numpy as np

from mistwood.cells.sources import Source
from mistwood.cells.trapezoids import Floats

MIN_ID_CELLS = 20
"""With fewer filled cells, all-different words are no sign of an id."""
ID_SHARE = 0.9
"""The share of a text column's filled cells that must differ for it to be an id."""

_MIN_NUMBER_LIKE_CELLS = 5
_ID_NAME = re.compile(
    r"(?i:\s*|unnamed: ?\d+|__index_level_\d+__|#|no\.?|nr|index|idx|id[ _.-].*|.*[ _.-]id"
    r"|(row|record|case|sample|patient|subject|serial)?[ _.-]?id|rownames?"
    r"|(row|record|case|serial)[ _.-]?(no\.?|nr|num|number|index)|row)|.*[a-z]I[dD]"
)
_NUMBER_LIKE = re.compile(r"[\W\d]*\d[.,]\d[\W\d]*")


def are_row_numbers(name: str, values: Floats) -> bool:
    """Whether these are distinct integers under a header that is blank or like `id`."""
    if not _ID_NAME.fullmatch(name):
        return False
    whole = len(values) > 1 and bool((values == np.floor(values)).all())
    return whole and len(np.unique(values)) == len(values)


def are_id_texts(source: Source, counts: Counter[str]) -> bool:
    """Whether spellings are nearly all different. Raises if they look like measurements."""
    n_cells = counts.total()
    if n_cells < _MIN_NUMBER_LIKE_CELLS or len(counts) < ID_SHARE * n_cells:
        return False
    texts = source.texts
    number_like = np.array([bool(_NUMBER_LIKE.fullmatch(text)) for text in texts.distinct])
    if 2 * number_like.sum() > len(counts) and not source.has_declared_levels:
        source.refuse(
            texts.rows_with(number_like),
            "looks like numbers in an unknown notation. Write an interval as [1.5, 2.5], or "
            "declare the column categorical or ignored.",
        )
    return n_cells >= MIN_ID_CELLS
