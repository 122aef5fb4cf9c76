"""Which rows train and which rows test."""

import warnings
from numbers import Integral
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.model_selection import GroupKFold, KFold, StratifiedGroupKFold, StratifiedKFold

from mistwood.cells.frames import as_frame
from mistwood.cells.schema import Schema
from mistwood.errors import InputError

Rows = NDArray[np.int64]


class Fold(NamedTuple):
    """Row numbers in the whole table."""

    train: Rows
    test: Rows


def make_folds(codes: Rows, folds: int, seed: int, groups: Rows | None = None) -> list[Fold]:
    """Test every row once, with classes spread evenly and each group kept in one fold."""
    require_count("folds", folds, least=2)
    require_count("seed", seed, least=0)
    units = len(codes) if groups is None else len(np.unique(groups))
    if units < folds:
        unit = "rows" if groups is None else "groups"
        raise InputError(f"{folds} folds need at least {folds} {unit}, and the table has {units}")
    # scikit-learn refuses to stratify when no class can reach every fold.
    if np.bincount(codes).max() >= folds:
        splitter = StratifiedKFold if groups is None else StratifiedGroupKFold
    else:
        splitter = KFold if groups is None else GroupKFold
    state = int(np.random.SeedSequence(seed).generate_state(1)[0])
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        splits = splitter(folds, shuffle=True, random_state=state).split(codes, codes, groups)
        return [Fold(train, test) for train, test in splits if len(test)]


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


def number_groups(keys: Any) -> Rows:
    """Give equal keys equal numbers. A row with a blank key is a group of its own."""
    values = [None if _is_blank(key) else str(key) for key in np.asarray(keys, dtype=object)]
    ranks = pl.Series(values, dtype=pl.String).rank("dense").fill_null(0)
    numbers = ranks.to_numpy().astype(np.int64)
    return np.where(numbers > 0, numbers, -np.arange(len(numbers)))


def declared_groups(X: Any, schema: Schema | None) -> Rows | None:
    """The numbers of the groups in the column that `schema` names as the key, if it names one."""
    if schema is None or schema.group is None:
        return None
    return number_groups(as_frame(X)[schema.group])


def _is_blank(key: object) -> bool:
    return key is None or str(key) in ("", "nan", "<NA>", "NaT")


def take_rows(table: Any, rows: Rows) -> Any:
    """Those rows of an array, a list or any kind of frame, as the same kind of thing."""
    if isinstance(table, list | tuple):
        return [table[row] for row in rows]
    wrapped = nw.from_native(table, eager_only=True, allow_series=True, pass_through=True)
    if isinstance(wrapped, nw.DataFrame | nw.Series):
        return wrapped[rows].to_native()
    return table[rows]
