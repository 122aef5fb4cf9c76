"""The keys that say which rows belong together, such as a patient's visits."""

from hashlib import blake2b
from typing import Any

import numpy as np
import polars as pl

from mistwood.arrays import Hashes
from mistwood.cells.schema import Schema
from mistwood.errors import CellError
from mistwood.parsing.columns.source import code_texts
from mistwood.parsing.frames.forks import safe_after_fork
from mistwood.parsing.frames.frame import Frame
from mistwood.parsing.notation.grammar import MISSING_MARKS
from mistwood.parsing.spellings import squeeze

NO_KEY = 0
_STRAY_BLANKS = 0.02  # of the rows
_FIRST_ROWS_ONLY = (
    "is a blank group key, and hardly any key repeats, as if it were written only on each group's "
    "first row. Fill in the key on every row."
)


def hash_text(text: str) -> int:
    """64 bits that are the same in every process."""
    digest = blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest()
    return int.from_bytes(digest, "little")


@safe_after_fork
def read_keys(X: Any, schema: Schema) -> Hashes:
    """A digest of each row's key, for a schema that has a group column."""
    name = str(schema.group)
    return digest_keys(Frame(X).column(schema.positions[name], name))


def digest_keys(series: pl.Series) -> Hashes:
    """`7`, `7.0` and `"7"` are one key. A blank gives `NO_KEY`."""
    texts, keys = code_texts(series), np.full(len(series), NO_KEY, np.uint64)
    names = map(squeeze, texts.distinct)
    digests = [NO_KEY if name in MISSING_MARKS else hash_text(name) for name in names]
    keys[texts.rows] = np.array(digests, np.uint64)[texts.codes]
    return keys


def checked_keys(keys: Hashes, name: str) -> Hashes:
    """Refuse keys whose blanks more likely mean "as above" than "unknown"."""
    blank = keys == NO_KEY
    n_blank = np.count_nonzero(blank)
    if n_blank > _STRAY_BLANKS * len(keys):
        n_repeats = len(keys) - n_blank - len(np.unique(keys[~blank]))
        if n_blank > n_repeats:
            raise CellError(int(blank.argmax()), name, None, _FIRST_ROWS_ONLY)
    return keys
