"""Which rows train and which rows test: at random, by group, or in time order."""

import warnings
from collections.abc import Mapping
from itertools import pairwise
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from sklearn.model_selection import GroupKFold, KFold, StratifiedGroupKFold, StratifiedKFold

from mistwood.arrays import Floats, Indices
from mistwood.cells.labels import Labels
from mistwood.cells.schema import Schema
from mistwood.cells.table import Cells
from mistwood.errors import CellError, InputError, InputNotice
from mistwood.model.groups import number_groups
from mistwood.parsing.frames.frame import as_frame
from mistwood.parsing.frames.series import from_objects
from mistwood.parsing.group_keys import checked_keys, digest_keys, read_keys
from mistwood.parsing.read import learn_cells

Table = tuple[Schema, Cells]

SMALL_GROUP = 0.01  # of the rows


class Fold(NamedTuple):
    """Row numbers in the whole table."""

    train: Indices  # (n_train,)
    test: Indices  # (n_test,)


def make_folds(codes: Indices, folds: int, seed: int, groups: Indices | None = None) -> list[Fold]:
    """Test every row once, with classes spread evenly and each group kept in one fold."""
    require_count("folds", folds, least=2)
    require_count("seed", seed, least=0)
    groups = np.arange(len(codes)) if groups is None else groups
    _, first, member, sizes = np.unique(groups, True, True, True)
    if len(first) < folds:
        unit = "rows" if len(first) == len(codes) else "groups"
        raise InputError(
            f"{folds} folds need at least {folds} {unit}, and the table has {len(first)}"
        )
    # Small groups need no balancing by size, which takes scikit-learn a Python step for each.
    are_small = sizes.max() <= max(1, SMALL_GROUP * len(codes))
    units, keys = (codes[first], None) if are_small else (codes, member)
    # scikit-learn refuses to stratify when no class can reach every fold.
    if np.bincount(units).max() >= folds:
        splitter = StratifiedKFold if are_small else StratifiedGroupKFold
    else:
        splitter = KFold if are_small else GroupKFold
    state, fold_of = int(np.random.SeedSequence(seed).generate_state(1)[0]), np.empty_like(units)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        splits = splitter(folds, shuffle=True, random_state=state).split(units, units, keys)
        for at, (_, test) in enumerate(splits):
            fold_of[test] = at
    fold_of = fold_of[member] if are_small else fold_of
    return [Fold(*map(np.flatnonzero, (fold_of != at, fold_of == at))) for at in np.unique(fold_of)]


def require_count(name: str, value: object, least: int) -> None:
    """Refuse anything but a whole number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}")


def check_lengths(X: Any, **per_row: Any) -> None:
    """Refuse arguments that do not have one value for each row of `X`."""
    n_rows = X.shape[0] if hasattr(X, "shape") else len(X)
    for name, values in per_row.items():
        if values is not None and np.shape(values) != (n_rows,):
            found = " × ".join(map(str, np.shape(values))) or "a single value"
            raise InputError(f"{name} needs one value for each of {n_rows} rows, but has {found}")


def read_if_table(X: Any) -> Table | None:
    """For a model that reads `X` in its own way, and may take what we cannot, such as documents."""
    with warnings.catch_warnings(action="ignore", category=InputNotice):
        try:
            return learn_cells(X)
        except (InputError, TypeError):
            return None


def table_groups(
    X: Any, labels: Labels, table: Table | None, given: Any = None
) -> tuple[Indices, bool]:
    """Each row's group, and whether keys had a say besides copies.

    The keys are those `given`, or else those of the table's declared group column.
    """
    schema, cells = table or (None, None)
    keys = None
    if given is not None:
        keys = digest_keys(from_objects("groups", np.asarray(given, dtype=object).tolist()))
        keys = checked_keys(keys, "groups")
    elif schema is not None and schema.group is not None:
        keys = checked_keys(read_keys(X, schema), schema.group)
    return number_groups(cells, labels, keys), keys is not None


def read_times(X: Any, time: Any, columns: Any) -> Floats:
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


def _as_numbers(series: pl.Series, facts: Mapping[str, Any]) -> Floats:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", InputNotice)
        _, cells = learn_cells(series.to_frame(), {series.name: {"type": "numeric", **facts}})
    times = cells.values[:, 0]
    if len(blank := np.flatnonzero(np.isnan(times))):
        row = int(blank[0])
        raise CellError(row, series.name, series[row], "is no time, and every row needs one")
    return times


def forward_folds(times: Floats, folds: int, groups: Indices | None) -> list[Fold]:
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


def stream_batches(times: Floats, rows: Indices, batch_size: int) -> list[Indices]:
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


def _periods(times: Floats, count: int) -> Indices:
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
