"""Make a table worse in known, repeatable ways."""

import sys
import zlib
from collections.abc import Callable
from numbers import Real
from typing import Any, overload

import numpy as np
import polars as pl
from numpy.typing import NDArray

from mistwood.cells.frames import as_frame
from mistwood.cells.labels import read_labels
from mistwood.cells.reading import learn_cells
from mistwood.cells.schema import Column
from mistwood.cells.table import Cells
from mistwood.errors import InputError
from mistwood.experiments.folds import require_count

Floats = NDArray[np.float64]

INTERVAL_WIDTHS = (1.0, 4.0)  # in column standard deviations
ERROR_ROOT = 1.25  # an error bar is U(0, ERROR_ROOT)² column standard deviations
LAB_PERCENTILES = (10, 30, 50)
DIGITS = 3  # made-up numbers go this many digits past the first of their uncertainty


@overload
def degrade(X: Any, y: None = None, **damage: Any) -> pl.DataFrame: ...
@overload
def degrade(X: Any, y: Any, **damage: Any) -> tuple[pl.DataFrame, NDArray[Any]]: ...
def degrade(  # type: ignore[misc]
    X: Any,
    y: Any = None,
    *,
    missing: float = 0,
    intervals: float = 0,
    error_bars: float = 0,
    limits: float = 0,
    wrong_labels: float = 0,
    seed: int = 0,
    columns: Any = None,
) -> pl.DataFrame | tuple[pl.DataFrame, NDArray[Any]]:
    """Return a damaged copy of `X` as a polars frame, and the labels too when `y` is given.

    Only columns that a model would read are damaged, and only exact numbers are made imprecise:
    their columns are written again in the plainest notation, without units.
    A cell that several kinds of damage pick takes the first of missing, limit, interval and error
    bar. With one seed, a larger share damages the same cells in the same way, and more.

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
    wrong_labels
        Share of labels that change to another class.
    columns
        Declarations, as the estimators take them.

    Examples
    --------
    >>> degrade(pl.DataFrame({"lead": [1.0, 2.0, 3.0, 4.0]}), missing=0.5)["lead"].null_count()
    2
    """
    blurs = {"error_bars": error_bars, "intervals": intervals, "limits": limits}
    _check_shares(missing=missing, wrong_labels=wrong_labels, **blurs)
    require_count("seed", seed, least=0)
    if wrong_labels and y is None:
        raise InputError("wrong_labels needs the labels: pass y")
    frame = as_frame(X)
    schema, cells = learn_cells(X, columns)
    damaged = []
    for index, column in enumerate(schema.inputs):
        sources = [frame[name] for name in (column.name, *column.companions) if name in frame]
        if _holds_measurements(column) and any(blurs.values()):
            sources = [_blur(sources[0], _trapezoids(cells, index), blurs, seed, index)]
        blank = _pick(len(frame), missing, _stream(seed, "missing", index))
        damaged += [series.set(pl.Series(blank), None) for series in sources]
    frame = frame.with_columns(damaged)
    if y is None:
        return frame
    if len(y) != len(frame):
        raise InputError(f"the table has {len(frame)} rows, but there are {len(y)} labels")
    return frame, _mislabel(y, wrong_labels, _stream(seed, "wrong_labels"))


def _check_shares(**shares: object) -> None:
    for name, share in shares.items():
        if not isinstance(share, Real) or not 0 <= float(share) <= 1:
            raise InputError(f"{name} must be a share from 0 to 1, not {share!r}")


def _stream(seed: int, kind: str, column: int = 0) -> np.random.Generator:
    """Streams go by name, so no kind of damage can shift the draws of another."""
    return np.random.default_rng([seed, zlib.crc32(kind.encode()), column])


def _pick(n_rows: int, share: float, random: np.random.Generator) -> NDArray[np.bool_]:
    return random.permutation(n_rows) < round(share * n_rows)


def _holds_measurements(column: Column) -> bool:
    return column.kind == "numeric" and column.style == "number" and not column.companions


def _trapezoids(cells: Cells, column: int) -> Floats:
    """One column as rows of four corners and a deviation, with NaN corners for a blank."""
    values, shapes = cells.values[:, column], cells.shapes
    trapezoids, own = _between(values, values), shapes.column == column
    trapezoids[shapes.row[own]] = np.column_stack([shapes.corners[own], shapes.deviation[own]])
    return trapezoids


def _between(low: Floats, high: Floats, deviation: Floats | float = 0.0) -> Floats:
    return np.column_stack([low, low, high, high, np.broadcast_to(deviation, len(low))])


def _blur(
    series: pl.Series, trapezoids: Floats, shares: dict[str, float], seed: int, column: int
) -> pl.Series:
    """Make exact cells imprecise, overwriting `trapezoids`. Later entries of `shares` win."""
    exact = (trapezoids[:, 0] == trapezoids[:, 3]) & (trapezoids[:, 4] == 0)
    if len(np.unique(trapezoids[exact, 0])) < 2:
        return series
    values = np.where(exact, trapezoids[:, 0], np.nan)
    for kind, share in shares.items():
        # A lab measures a whole row, so every column repeats the same draws.
        random = _stream(seed, kind, 0 if kind == "limits" else column)
        picked = _pick(len(values), share, random) & exact
        blurred = _BLURS[kind](values, random)
        picked &= ~np.isnan(blurred[:, 0])
        trapezoids[picked] = blurred[picked]
    return _write(trapezoids).alias(series.name)


def _intervals(values: Floats, random: np.random.Generator) -> Floats:
    spread = _spread(values)
    width = random.uniform(*INTERVAL_WIDTHS, len(values)) * spread
    start = values - random.random(len(values)) * width
    low, high = _shorten(start, spread), _shorten(start + width, spread)
    return _between(np.minimum(low, values), np.maximum(high, values))


def _error_bars(values: Floats, random: np.random.Generator) -> Floats:
    spread = _spread(values)
    drawn = random.uniform(0, ERROR_ROOT, len(values)) ** 2 * spread
    deviation = pl.Series(drawn).round_sig_figs(DIGITS).to_numpy()
    measured = _shorten(values + random.standard_normal(len(values)) * deviation, deviation)
    return _between(measured, measured, deviation)


def _limits(values: Floats, random: np.random.Generator) -> Floats:
    lab_limits = np.nanpercentile(values, LAB_PERCENTILES, method="higher")
    limit = random.choice(lab_limits, len(values))
    return _between(np.where(values < limit, -np.inf, np.nan), limit)


# Each damages every row of a column, and gives a NaN corner where the cell stays as it is.
_BLURS: dict[str, Callable[[Floats, np.random.Generator], Floats]] = {
    "error_bars": _error_bars,
    "intervals": _intervals,
    "limits": _limits,
}


def _spread(values: Floats) -> float:
    """The standard deviation, scaled first so that squares neither overflow nor vanish."""
    scale = np.nanmax(np.abs(values))
    return float(np.nanstd(values / scale) * scale)


def _shorten(values: Floats, spread: Floats | float) -> Floats:
    """Drop the digits that `spread`, one for all values or one for each, makes meaningless."""
    decimals = np.broadcast_to(DIGITS - np.floor(np.log10(spread)), len(values))
    shortened = values.copy()
    for count in np.unique(decimals[decimals < sys.float_info.max_10_exp]):
        shortened[decimals == count] = values[decimals == count].round(int(count))
    return shortened


def _write(trapezoids: Floats) -> pl.Series:
    """Cells in their plainest notation, with numbers that read back exactly."""
    frame = pl.DataFrame(trapezoids, ["a", "b", "c", "d", "error"], orient="row").fill_nan(None)
    a, b, c, d, error = map(pl.col, frame.columns)

    def spell(pattern: str, *numbers: pl.Expr) -> pl.Expr:
        return pl.format(pattern, *(n.cast(pl.String).str.strip_suffix(".0") for n in numbers))

    return frame.select(
        pl.coalesce(
            pl.when(error > 0).then(spell("{} ± {}", a, error)),
            pl.when(a == d).then(spell("{}", a)),
            pl.when(a.is_infinite()).then(spell("<{}", d)),
            pl.when(d.is_infinite()).then(spell(">{}", a)),
            pl.when(a == b, c == d).then(spell("[{}, {}]", a, d)),
            pl.when(b == c).then(spell("[{}, {}, {}]", a, b, d)),
            spell("[{}, {}, {}, {}]", a, b, c, d),
        )
    ).to_series()


def _mislabel(y: Any, share: float, random: np.random.Generator) -> NDArray[Any]:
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
