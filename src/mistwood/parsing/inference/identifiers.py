"""Recognising columns that name rows. A learner could only memorise them, or read the row order."""

import re
from collections import Counter

import numpy as np

from mistwood.arrays import Floats, Indices
from mistwood.parsing.columns.source import Source

MIN_ID_CELLS = 20  # with fewer filled cells, all-different words are no sign of an id
ID_SHARE = 0.9  # the share of a column's filled cells that must differ for it to be an id

UNNAMED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")
"""What pandas and Dask call an index that has no name, when they store it."""

_MAX_COPIES = 3
_FEW_CELLS = 5
_NUMBER_LIKE = re.compile(r"[\W\d]*\d[.,]\d[\W\d]*")

# These patterns match a name as `_words` spells it.
_THING = (
    "(row|record|rec|case|serial|sample|specimen|accession|patient|pat|pt|subject|subj|participant"
    "|respondent|resp|person|individual|animal|student|employee|member|customer|cust|client|user"
    "|account|acct|invoice|order|ticket|transaction|claim|policy|application|encounter|admission"
    "|registration|reference|ref|observation|obs|entry|instance|sequence|seq|chart|lab|study)"
)
_NUMBER = "(no|nr|num|nbr|number|#)"
_ID_NAME = re.compile(
    rf"(.* )?(id|identifier|uid|uuid|guid|mrn|ssn|seqn|usubjid)( ?{_NUMBER}| ?\d+)?|id .*"
    rf"|(.* )?{_THING} ?(id|(code )?{_NUMBER})|row ?(names?|index|idx)|(s|sl|sr) ?no"
)
_ROW_NAME = re.compile(r"|unnamed \d+|level \d+|#|nr|id|index|idx|row ?(id|no|nr|num|number)?")
_DOUBTFUL_NAME = re.compile(rf"{_THING}( ?(code|key|index|idx))?|key|pk|pid|barcode")
_COUNTER_NAME = re.compile("no|num|number")
_WORD_BREAK = re.compile(
    r"[\s_.:/()\[\]-]+|(?<=[a-z])(?=[A-Z][a-zA-Z])|(?=#)|(?<=ID)(?=[A-Z][a-z])"
)


def are_row_numbers(name: str, values: Floats) -> bool:
    """Whether integers name their rows. The less the header says so, the more the values must."""
    words = _words(name)
    is_id, is_row = _ID_NAME.fullmatch(words), _ROW_NAME.fullmatch(words)
    is_counter, is_index = _COUNTER_NAME.fullmatch(words), UNNAMED_INDEX.fullmatch(name)
    if not (is_id or is_row or is_counter or is_index or _DOUBTFUL_NAME.fullmatch(words)):
        return False
    integers = _integers(values)
    if is_index or not len(integers):
        return bool(len(integers))
    distinct, counts = np.unique(integers, return_counts=True)
    is_apart = _nearly_all_differ(len(distinct), len(integers)) or _are_copies(counts)
    if is_counter:  # nitric oxide, or a count, unless it runs through the integers or rises
        is_dense = distinct[-1] - distinct[0] < 2 * len(distinct)
        return is_apart and bool(is_dense or _rise(integers))
    if is_row and _rise(integers):  # numbered afresh in each of the tables that were joined
        return True
    if is_id:
        return is_apart or _few_rows_each(len(distinct), len(integers))
    return is_apart and (bool(is_row) or len(integers) >= MIN_ID_CELLS)


def are_id_texts(source: Source, counts: Counter[str]) -> bool:
    """Whether spellings are nearly all different. Raises if they look like measurements.

    Under a header like `id`, each may be there a few times.
    """
    n_cells = counts.total()
    if n_cells < _FEW_CELLS or len(counts) < ID_SHARE * n_cells:
        return _few_rows_each(len(counts), n_cells) and bool(
            _ID_NAME.fullmatch(_words(source.name))
        )
    texts = source.texts
    number_like = np.array([bool(_NUMBER_LIKE.fullmatch(text)) for text in texts.distinct])
    if 2 * number_like.sum() > len(counts) and not source.has_declared_levels:
        source.refuse(
            texts.rows_with(number_like),
            "looks like numbers in an unknown notation. Write an interval as [1.5, 2.5], or "
            "declare the column categorical or ignored.",
            {"type": "categorical"},
        )
    return n_cells >= MIN_ID_CELLS


def _words(name: str) -> str:
    """`SampleNo.`, `sample_no` and `SAMPLE NO` are all `sample no`."""
    return " ".join(filter(None, _WORD_BREAK.split(name))).lower()


def _integers(values: Floats) -> Floats:
    """The filled cells, or none if they are too few to judge or not all whole."""
    filled: Floats = values[~np.isnan(values)]
    is_enough = len(filled) >= max(2, min(MIN_ID_CELLS, len(values) / 2))
    return filled if is_enough and (filled == np.floor(filled)).all() else filled[:0]


def _nearly_all_differ(n_distinct: int, n_cells: int) -> bool:
    return n_distinct >= min(ID_SHARE * n_cells, n_cells - (n_cells >= _FEW_CELLS))


def _few_rows_each(n_distinct: int, n_cells: int) -> bool:
    return n_distinct >= max(MIN_ID_CELLS, ID_SHARE * n_cells / _MAX_COPIES)


def _are_copies(counts: Indices) -> bool:
    """Whether nearly all values occur equally often, as in a table that was pasted again."""
    is_even = np.bincount(counts).max() >= ID_SHARE * len(counts)
    return bool(is_even) and _few_rows_each(len(counts), int(counts.sum()))


def _rise(integers: Floats) -> bool:
    return len(integers) >= MIN_ID_CELLS and bool((np.diff(integers) > 0).mean() >= ID_SHARE)
