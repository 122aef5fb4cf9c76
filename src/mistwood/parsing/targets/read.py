"""Reading a target: a class for each row, or a weighted set of classes."""

import warnings
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from mistwood.arrays import Array, Bools, Indices
from mistwood.cells.labels import Labels, repeat_shares, single_labels
from mistwood.cells.limits import MAX_CLASSES, check_limit
from mistwood.errors import CellError, InputError
from mistwood.parsing.columns.source import code_texts
from mistwood.parsing.frames.series import is_missing, is_pandas, refuse_complex
from mistwood.parsing.sets import (
    BAD_WEIGHTS,
    badly_weighted,
    heaviest,
    is_set,
    split_sets,
    to_shares,
)
from mistwood.parsing.spellings import merge_spellings

_MISSING = "is a missing label. Leave out the rows that have none."
_MIN_SHARE = 1e-12  # times the least row weight, a float32 still holds it


def join_classes(known: Array, found: Array, declared: Any = None) -> Array:
    """All the classes, sorted. If there is no new one, `known` itself."""
    parts = [known, found] if declared is None else [known, found, read_labels(declared).classes]
    old = set(known.tolist())
    if all(old.issuperset(part.tolist()) for part in parts[1:]):
        return known
    if len({isinstance(part[0], str) for part in parts if len(part)}) > 1:
        raise InputError(
            f"Labels must be all text or all numbers, but {found.tolist()[0]!r} has come after "
            f"{known.tolist()[0]!r}."
        )
    return _few_enough(np.unique(np.concatenate(parts)))


def read_labels(y: Any, sets: bool = True) -> Labels:
    """Read a target. With `sets`, text in braces names several classes."""
    classes, codes = _code_labels(_one_column(y))
    if classes.dtype.kind in "OUT" and len(classes) and isinstance(classes[0], str):
        texts = classes.tolist()
        _refuse(np.array([not text.strip() for text in texts]), classes, codes, _MISSING)
        if sets and any(marked := [is_set(text) for text in texts]):
            return _from_sets(classes, codes, marked)
    return single_labels(_few_enough(classes), codes)


def tidy_levels(series: pl.Series) -> pl.Series:
    """Give `Yes`, `yes` and `YES ` their commonest spelling. Only a String series is changed."""
    if series.dtype != pl.String:
        return series
    texts = code_texts(series)
    counts = dict(zip(texts.distinct, texts.counts().tolist(), strict=True))
    changes = {old: new for old, new in merge_spellings(series.name, counts).items() if old != new}
    return series.replace(changes) if changes else series


def _few_enough(classes: Array) -> Array:
    advice = "Is it an id, or a continuous value?"
    check_limit(len(classes), MAX_CLASSES, "The target", "classes", advice)
    return classes


def _refuse(marked: Bools, classes: Array, codes: Indices, problem: str) -> None:
    if marked.any():
        row = int(np.argmax(marked[codes]))
        raise CellError(row, "y", classes[codes[row : row + 1]].tolist()[0], problem)


def _from_sets(texts: Array, codes: Indices, marked: list[bool]) -> Labels:
    members = split_sets(texts.tolist(), marked)
    _refuse(badly_weighted(members, len(texts)), texts, codes, BAD_WEIGHTS)
    named = zip(members.names, members.owner, members.weight, strict=True)
    names = sorted({n for n, at, w in named if w > 0 and not (marked[at] and n in ("", "?"))})
    index = {name: code for code, name in enumerate(names)}
    shares = to_shares(members, np.array([index.get(n, -1) for n in members.names]))
    best = heaviest(shares, len(texts))
    _refuse(best < 0, texts, codes, _MISSING)
    classes = _few_enough(np.array(names, texts.dtype))
    row, code, share = repeat_shares(shares, codes)
    return Labels(classes, best[codes], row, code, np.maximum(share, _MIN_SHARE))


def _one_column(y: Any) -> Any:
    if y is None:
        raise InputError("This classifier requires y to be passed, but the target y is None.")
    if isinstance(y, pl.Series) or is_pandas(y, "Series") or is_pandas(y, "Categorical"):
        return y
    if hasattr(y, "toarray"):
        raise InputError("Sparse labels are not supported: y should be a 1d array.")
    is_frame = isinstance(y, pl.DataFrame) or is_pandas(y, "DataFrame")
    table: Any = y if is_frame else _as_array(y)
    if len(table.shape) == 1:
        return table
    if table.shape[1:] != (1,):
        raise InputError(f"y should be a 1d array, got an array of shape {table.shape} instead.")
    from sklearn.exceptions import DataConversionWarning

    message = "A column-vector y was passed when a 1d array was expected. Pass y.ravel() instead."
    warnings.warn(message, DataConversionWarning, stacklevel=4)
    return table.iloc[:, 0] if is_pandas(table, "DataFrame") else table[:, 0]


def _as_array(y: Any) -> Array:
    array = np.asarray(y)
    is_coerced = array.dtype.kind == "U" and array.ndim == 1 and isinstance(y, (list, tuple))
    if is_coerced and not all(issubclass(each, str) for each in set(map(type, y))):
        return np.array(y, object)
    return array


def _code_labels(y: Any) -> tuple[Array, Indices]:
    """The sorted distinct labels, and each row's index among them."""
    if isinstance(y, pl.Series):
        if y.has_nulls():
            raise CellError(y.is_null().arg_true()[0], y.name or "y", None, _MISSING)
        if isinstance(y.dtype, (pl.String, pl.Enum, pl.Categorical)):
            texts = code_texts(y)
            return _sorted(np.array(texts.distinct, object), texts.codes)
        return _code_array(y.to_numpy())
    if y.dtype.__class__.__name__ == "CategoricalDtype":
        codes = getattr(y, "array", y).codes
        if (codes < 0).any():
            raise CellError(int(np.argmax(codes < 0)), "y", None, _MISSING)
        used, codes = _code_integers(codes)
        return _sorted(np.asarray(y.dtype.categories)[used], codes)
    return _code_array(np.asarray(y))


def _code_array(y: Array) -> tuple[Array, Indices]:
    kind = y.dtype.kind
    if kind == "c":
        raise refuse_complex("y")
    if kind in "biu" and len(y):
        return _code_integers(y)
    classes, codes = _code_objects(y) if kind in "OUT" else np.unique(y, return_inverse=True)
    if kind == "O":
        _refuse(np.array([is_missing(label) for label in classes], bool), classes, codes, _MISSING)
        if all(isinstance(label, Real) for label in classes):
            _check_whole(classes.astype(np.float64), codes)
    elif kind in "fMm":
        _refuse(np.isnan(classes), classes, codes, _MISSING)
        if kind == "f":
            _check_whole(classes, codes)
    return _sorted(classes, codes) if kind in "OUT" else (classes, codes)


def _code_integers(y: Array) -> tuple[Array, Indices]:
    low, high = int(y.min()), int(y.max())
    if high - low > len(y) or high >= 2**63:
        return np.unique(y, return_inverse=True)
    offsets = y.astype(np.int64) - low
    used = np.bincount(offsets) > 0
    return (np.flatnonzero(used) + low).astype(y.dtype), (np.cumsum(used) - 1)[offsets]


def _code_objects(y: Array) -> tuple[Array, Indices]:
    labels = y.tolist()
    try:
        index = {label: code for code, label in enumerate(dict.fromkeys(labels))}
    except TypeError:
        raise InputError("Unknown label type: write a set of classes as text, '{a, b}'.") from None
    codes = np.fromiter(map(index.__getitem__, labels), np.int64, len(labels))
    some_row = np.empty(len(index), np.int64)
    some_row[codes] = np.arange(len(codes))
    return y[some_row], codes


def _sorted(classes: Array, codes: Indices) -> tuple[Array, Indices]:
    try:
        order = np.argsort(classes)
    except TypeError:
        raise InputError("Unknown label type: labels must be all text or all numbers.") from None
    return classes[order], np.argsort(order)[codes]


def _check_whole(classes: Array, codes: Indices) -> None:
    _refuse(np.isinf(classes), classes, codes, "is infinite, and cannot be a label.")
    fractional = classes[classes != np.floor(classes)]
    if len(fractional):
        raise InputError(
            f"Unknown label type: the target looks continuous (it holds {fractional[0]}), and this "
            "is a classifier. If its values are classes, make it categorical or text."
        )
