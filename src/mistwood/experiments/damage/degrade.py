"""Make a table worse in known, repeatable ways."""

import math
import zlib
from numbers import Real
from typing import Any, overload

import numpy as np
import polars as pl

from mistwood.arrays import Array, Bools, Floats
from mistwood.cells.schema import TITRE, Column
from mistwood.cells.table import Cells
from mistwood.errors import InputError
from mistwood.experiments.damage.noise import BLURS, between, outlying
from mistwood.experiments.damage.writer import write_cells
from mistwood.experiments.evaluation.folds import check_lengths, require_count
from mistwood.parsing.frames.frame import as_frame
from mistwood.parsing.read import learn_cells
from mistwood.parsing.targets.read import read_labels


@overload
def degrade(X: Any, y: None = None, **damage: Any) -> pl.DataFrame: ...
@overload
def degrade(X: Any, y: Any, **damage: Any) -> tuple[pl.DataFrame, Array]: ...
def degrade(  # type: ignore[misc]
    X: Any,
    y: Any = None,
    *,
    missing: float = 0,
    intervals: float = 0,
    error_bars: float = 0,
    limits: float = 0,
    fuzzy_sets: float = 0,
    outliers: float = 0,
    outlier_severity: float = 3.0,
    wrong_labels: float = 0,
    seed: int = 0,
    columns: Any = None,
) -> pl.DataFrame | tuple[pl.DataFrame, Array]:
    """Return a damaged copy of `X` as a polars frame, and the labels too when `y` is given.

    Only columns that a model would read are damaged, and only exact numbers are made imprecise:
    their columns are written again in the plainest notation, with their unit. Dates can only go
    missing. A cell that several kinds of damage pick takes the first of missing, outlier, limit,
    interval, fuzzy set and error bar. With one seed, a larger share damages the same cells in the
    same way, and more.

    Parameters
    ----------
    missing
        Share of each column's cells that become blank.
    intervals
        Share of numeric cells that become an interval, 1 to 4 column standard deviations wide,
        with the true value anywhere in it.
    error_bars
        Share of numeric cells that get normal noise and state its size, which is U(0, 1.25)²
        column standard deviations.
    limits
        Share of rows measured by one of three labs, which report anything under a column's 10th,
        30th or 50th percentile as `<limit`.
    fuzzy_sets
        Share of numeric cells that become the set they belong to most, of five sets of equal
        frequency. It is written as a trapezoid, and the outer sets end at the column's extremes.
    outliers, outlier_severity
        Share of rows in which one exact number moves above its column's Q3 + k·IQR, by less than
        one more IQR, and that k.
    wrong_labels
        Share of labels that change to another class.
    columns
        Declarations, as the estimators take them.

    Examples
    --------
    >>> degrade(pl.DataFrame({"lead": [1.0, 2.0, 3.0, 4.0]}), missing=0.5)["lead"].null_count()
    2
    """
    blurs = {
        "error_bars": error_bars,
        "fuzzy_sets": fuzzy_sets,
        "intervals": intervals,
        "limits": limits,
    }
    _check_shares(missing=missing, outliers=outliers, wrong_labels=wrong_labels, **blurs)
    _check_severity(outlier_severity)
    require_count("seed", seed, least=0)
    if wrong_labels and y is None:
        raise InputError("wrong_labels needs the labels: pass y")
    frame = as_frame(X)
    schema, cells = learn_cells(X, columns)
    exact = _exact_numbers(schema.columns, cells) if outliers or any(blurs.values()) else {}
    moved = _outliers(exact, outliers, outlier_severity, seed)
    damaged, header = [], set(frame.columns)
    for index, column in enumerate(schema.columns):
        sources = [frame[name] for name in (column.name, *column.companions) if name in header]
        if index in exact and (index in moved or any(blurs.values())):
            trapezoids = _blur(_trapezoids(cells, index), exact[index], blurs, seed, index)
            if index in moved:
                rows, values = moved[index]
                trapezoids[rows] = between(values, values)
            written = write_cells(trapezoids, column.unit).alias(column.name)
            if np.count_nonzero(schema.owners == index) > 1:  # words, and untouched spellings, stay
                is_same = (trapezoids == _trapezoids(cells, index)).all(axis=1) | np.isnan(
                    trapezoids[:, 0]
                )
                written = sources[0].cast(pl.String).zip_with(pl.Series(is_same), written)
            sources = [written]
        blank = _pick(len(frame), missing, _stream(seed, "missing", index))
        damaged += [series.set(pl.Series(blank), None) for series in sources]
    frame = frame.with_columns(damaged)
    if y is None:
        return frame
    check_lengths(frame, y=np.ravel(y))
    return frame, _mislabel(y, wrong_labels, _stream(seed, "wrong_labels"))


def _check_shares(**shares: object) -> None:
    for name, share in shares.items():
        if not isinstance(share, Real) or not 0 <= float(share) <= 1:
            raise InputError(f"{name} must be a share from 0 to 1, not {share!r}")


def _check_severity(severity: object) -> None:
    if not isinstance(severity, Real) or not 0 <= float(severity) < math.inf:
        raise InputError(f"outlier_severity must be a number of at least 0, not {severity!r}")


def _stream(seed: int, kind: str, column: int = 0) -> np.random.Generator:
    """Streams go by name, so no kind of damage can shift the draws of another."""
    return np.random.default_rng([seed, zlib.crc32(kind.encode()), column])


def _pick(n_rows: int, share: float, random: np.random.Generator) -> Bools:
    return random.permutation(n_rows) < round(share * n_rows)


def _holds_measurements(column: Column) -> bool:
    is_number = column.kind == "numeric" and column.style == "number"
    return is_number and not column.companions and column.unit != TITRE


def _trapezoids(cells: Cells, column: int) -> Floats:
    """One column as rows of four corners and a deviation, with NaN corners for a blank."""
    values, shapes = cells.values[:, column], cells.trapezoids
    trapezoids, own = between(values, values), shapes.column == column
    trapezoids[shapes.row[own]] = np.column_stack([shapes.corners[own], shapes.deviation[own]])
    return trapezoids


def _exact_numbers(inputs: tuple[Column, ...], cells: Cells) -> dict[int, Floats]:
    """The measured columns whose exact numbers vary, with NaN for their other cells."""
    found = {}
    for index, column in enumerate(inputs):
        if _holds_measurements(column):
            low, _, _, high, deviation = _trapezoids(cells, index).T
            exact = (low == high) & (deviation == 0)
            if len(np.unique(low[exact])) > 1:
                found[index] = np.where(exact, low, np.nan)
    return found


def _blur(
    trapezoids: Floats, values: Floats, shares: dict[str, float], seed: int, column: int
) -> Floats:
    """Make the exact `values` imprecise, overwriting `trapezoids`. Later `shares` win."""
    for kind in filter(shares.get, shares):
        # A lab measures a whole row, so every column repeats the same draws.
        random = _stream(seed, kind, 0 if kind == "limits" else column)
        picked = _pick(len(values), shares[kind], random) & ~np.isnan(values)
        blurred = BLURS[kind](values, random)
        picked &= ~np.isnan(blurred[:, 0])
        trapezoids[picked] = blurred[picked]
    return trapezoids


def _outliers(
    exact: dict[int, Floats], share: float, severity: float, seed: int
) -> dict[int, tuple[Bools, Floats]]:
    """For each column that gets outliers, their rows and their values."""
    if not share or not exact:
        return {}
    random, usable = _stream(seed, "outliers"), ~np.isnan(list(exact.values()))
    picked = _pick(usable.shape[1], share, random) & usable.any(axis=0)
    chosen = np.where(usable, random.random(usable.shape), -1).argmax(axis=0)
    moved = {}
    for place, (index, values) in enumerate(exact.items()):
        if (rows := picked & (chosen == place)).any():
            far = outlying(values, severity, _stream(seed, "outlier values", index))
            moved[index] = rows, far[rows]
    return moved


def _mislabel(y: Any, share: float, random: np.random.Generator) -> Array:
    given = np.array(y).reshape(-1)
    if not share:
        return given
    labels = read_labels(y)
    n_classes = len(labels.classes)
    if n_classes < 2:
        raise InputError("wrong_labels needs at least two classes, and the labels have one")
    picked = _pick(len(given), share, random)
    others = (labels.codes + random.integers(1, n_classes, len(given))) % n_classes
    given[picked] = labels.classes[others[picked]]
    return given
