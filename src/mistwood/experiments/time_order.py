"""Folds that train on the past and test on what came next."""

import warnings
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from mistwood.cells.frames import as_frame
from mistwood.cells.reading import learn_cells
from mistwood.errors import CellError, InputError, InputNotice
from mistwood.experiments.folds import Fold, Rows, require_count


def read_times(X: Any, time: Any, columns: Any) -> NDArray[np.float64]:
    """A number for each row, from the name of a column of `X` or from a value for each row."""
    if not isinstance(time, str):
        return _as_numbers(as_frame(np.asarray(time).reshape(-1, 1)).to_series().alias("time"), {})
    frame = as_frame(X)
    if time not in frame.columns:
        raise InputError(f"no column is named {time!r} (the time)")
    declared = columns.get(time) if isinstance(columns, Mapping) else None
    facts = declared if isinstance(declared, Mapping) else {}
    kept = {key: facts[key] for key in ("dates", "missing") if key in facts}
    return _as_numbers(frame[time], kept)


def _as_numbers(series: pl.Series, facts: Mapping[str, Any]) -> NDArray[np.float64]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", InputNotice)
        _, cells = learn_cells(series.to_frame(), {series.name: {"type": "numeric", **facts}})
    times = cells.values[:, 0]
    if len(blank := np.flatnonzero(np.isnan(times))):
        row = int(blank[0])
        raise CellError(row, series.name, series[row], "is no time, and every row needs one")
    return times


def forward_folds(times: NDArray[np.float64], folds: int, groups: Rows | None) -> list[Fold]:
    """Cut time into `folds` + 1 periods, and test each but the first after training on its past.

    Rows of one time share a period. A group that is being tested is left out of training.
    """
    require_count("folds", folds, least=2)
    periods = _periods(times, folds + 1)
    plan = []
    for period in range(1, folds + 1):
        train, test = np.flatnonzero(periods < period), np.flatnonzero(periods == period)
        if groups is not None:
            train = train[~np.isin(groups[train], groups[test])]
        if not len(train):
            raise InputError(
                f"every group before period {period + 1} returns in it, so no rows are left to "
                "train on; validate by time or by group alone"
            )
        plan.append(Fold(train, test))
    return plan


def stream_batches(times: NDArray[np.float64], rows: Rows, batch_size: int) -> list[Rows]:
    """Cut `rows` into batches in time order. A batch runs on to hold all the rows of one time."""
    require_count("batch_size", batch_size, least=1)
    order = rows[np.argsort(times[rows], kind="stable")]
    ordered, edges = times[order], [0]
    while edges[-1] < len(order):
        last = min(edges[-1] + batch_size, len(order)) - 1
        edges.append(int(np.searchsorted(ordered, ordered[last], side="right")))
    if len(edges) < 3:
        raise InputError(
            f"all {len(order)} rows fall in the first batch, so none is left to predict; "
            "use a smaller batch size, or a time that varies"
        )
    return [order[start:stop] for start, stop in pairwise(edges)]


def _periods(times: NDArray[np.float64], count: int) -> Rows:
    """Each row's period. Periods are as even in rows as ties allow, and none is empty."""
    _, moment, sizes = np.unique(times, return_inverse=True, return_counts=True)
    if len(sizes) < count:
        raise InputError(
            f"{count - 1} time-ordered folds need at least {count} different times, "
            f"and the table has {len(sizes)}"
        )
    steps = np.arange(1, count)
    even = np.searchsorted(np.cumsum(sizes), steps * len(times) / count) + 1
    starts = steps + np.maximum.accumulate(np.clip(even - steps, 0, len(sizes) - count))
    return np.searchsorted(starts, moment, side="right")
