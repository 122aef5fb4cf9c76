"""Working on long columns side by side, since polars and NumPy release the interpreter."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import polars as pl

Item = TypeVar("Item")
Result = TypeVar("Result")

_LONG = 20_000


def map_columns(work: Callable[[Item], Result], items: Sequence[Item], n_rows: int) -> list[Result]:
    """The results in order, or the first item's error. `work` must give no notices."""
    if n_rows < _LONG or len(items) < 2:
        return [work(item) for item in items]
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        return list(pool.map(work, items))
