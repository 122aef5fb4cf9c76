"""Which rows train and which rows test."""

import warnings
from numbers import Integral
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import GroupKFold, KFold, StratifiedGroupKFold, StratifiedKFold

from mistwood.cells.group_keys import checked_keys, digest_keys, read_keys
from mistwood.cells.labels import Labels
from mistwood.cells.reading import learn_cells
from mistwood.cells.schema import Schema
from mistwood.cells.series import from_objects
from mistwood.cells.table import Cells
from mistwood.errors import InputError, InputNotice
from mistwood.learners.groups import number_groups

Rows = NDArray[np.int64]
Table = tuple[Schema, Cells]

SMALL_GROUP = 0.01  # of the rows


class Fold(NamedTuple):
    """Row numbers in the whole table."""

    train: Rows
    test: Rows


def make_folds(codes: Rows, folds: int, seed: int, groups: Rows | None = None) -> list[Fold]:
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


def read_whole_table(X: Any, columns: Any) -> Table:
    """Raise errors and give notices that speak of the whole table."""
    return learn_cells(X, columns)


def read_if_table(X: Any) -> Table | None:
    """For a model that reads `X` in its own way, and may take what we cannot, such as documents."""
    with warnings.catch_warnings(action="ignore", category=InputNotice):
        try:
            return learn_cells(X)
        except (InputError, TypeError):
            return None


def table_groups(
    X: Any, labels: Labels, table: Table | None, given: Any = None
) -> tuple[Rows, bool]:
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


def take_rows(table: Any, rows: Rows) -> Any:
    """Those rows of an array, a list or any kind of frame, as the same kind of thing."""
    if isinstance(table, list | tuple):
        return [table[row] for row in rows]
    wrapped = nw.from_native(table, eager_only=True, allow_series=True, pass_through=True)
    if isinstance(wrapped, nw.DataFrame | nw.Series):
        return wrapped[rows].to_native()
    return table[rows]
