"""The `columns=` argument: checked, and turned into a starting point for each column."""

import difflib
import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, NamedTuple

from mistwood.cells.schema import Column, Corners
from mistwood.errors import InputError
from mistwood.parsing.frames.series import number_text

_TYPES = ("numeric", "categorical", "ordered", "ignore", "group")
_SHARED_KEYS = (
    "decimal",
    "dates",
    "missing",
    "error_is",
    "merge_case",
    "evidence",
    "parentheses",
    "first_year",
)
_NUMERIC_KEYS = ("sets", "cuts", "low", "high", "corners", "error", "qualifier")
_KEYS = ("type", "order", "words", *_SHARED_KEYS, *_NUMERIC_KEYS)


class Declaration(NamedTuple):
    """What the user said of a column. `type` is None where it is left to be inferred."""

    column: Column
    type: str | None = None
    dates: str = ""  # the format to try if the column turns out to hold dates


class Declarations(NamedTuple):
    """The declarations by column name, and the one that stands for every other column."""

    named: dict[str, Declaration]
    default: Declaration

    def of(self, name: str) -> Declaration:
        """The declaration of one column."""
        if name in self.named:
            return self.named[name]
        return self.default._replace(column=replace(self.default.column, name=name))


def read_declarations(
    columns: Mapping[Any, Any] | None, names: tuple[str, ...], orders: Mapping[str, list[str]]
) -> Declarations:
    """Check `columns` against a table's names. `orders` are those that its dtypes declare."""
    columns = checked_mapping(columns)
    options = declared_keys(columns, names)
    shared = _options("*", columns.get("*", {}), _SHARED_KEYS)
    for name, order in orders.items():
        own = options.setdefault(name, {})
        if own.get("type", "ordered") == "ordered" and own.keys().isdisjoint(_NUMERIC_KEYS):
            own.setdefault("order", order)
    named = {name: _declaration(name, own, shared, names) for name, own in options.items()}
    _check_roles(named)
    return Declarations(named, _declaration("*", {}, shared, names))


def checked_mapping(columns: object) -> Mapping[Any, Any]:
    if columns is not None and not isinstance(columns, Mapping):
        raise InputError('columns must map names to declarations, as in {"id": "ignore"}.')
    return columns or {}


def declared_keys(columns: Mapping[Any, Any], names: tuple[str, ...]) -> dict[str, dict[str, Any]]:
    """The keys of each declared column, under its name. Those for all columns are left out."""
    options: dict[str, dict[str, Any]] = {}
    for key, value in columns.items():
        if key != "*":
            own = _options(key, value, _KEYS)
            is_new = isinstance(key, str) and not own.keys().isdisjoint(("low", "high", "corners"))
            name = key if is_new else _source_name(key, names)
            if options.setdefault(name, own) is not own:
                raise _error(name, "is declared twice")
    return options


def by_name(columns: Mapping[Any, Any] | None, names: tuple[str, ...]) -> dict[str, Any]:
    """The same declarations, with names for positions."""
    shared = {key: value for key, value in (columns or {}).items() if key == "*"}
    return shared | declared_keys(columns or {}, names)


def typed_columns(columns: Mapping[Any, Any] | None, names: tuple[str, ...]) -> set[str]:
    """The columns whose type the user has settled."""
    return {name for name, own in declared_keys(columns or {}, names).items() if _type(name, own)}


def _error(name: object, problem: str) -> InputError:
    return InputError(f"columns: {name!r} {problem}.")


def _hint(word: object, known: Collection[str]) -> str:
    close = difflib.get_close_matches(str(word), known, 1)
    if close:
        return f"Did you mean {close[0]!r}"
    return f"Choose from {', '.join(map(repr, list(known)[:20]))}"


def _options(name: object, value: object, keys: tuple[str, ...]) -> dict[str, Any]:
    options = {"type": value} if isinstance(value, str) else value
    if not isinstance(options, Mapping):
        raise _error(name, f"must be declared by a type or a mapping, not {value!r}")
    for key in options:
        if key not in keys:
            raise _error(name, f"has the unknown key {key!r}. {_hint(key, keys)}")
    return dict(options)


def _source_name(key: object, names: tuple[str, ...]) -> str:
    if isinstance(key, str) and key in names:
        return key
    # TOML and JSON can only write a position as text.
    position = int(key) if isinstance(key, str) and key.isdecimal() else key
    if isinstance(position, Integral) and 0 <= int(position) < len(names):
        return names[int(position)]
    raise _error(key, f"is not a column of the table. {_hint(key, names)}")


def _declaration(
    name: str, own: dict[str, Any], shared: dict[str, Any], names: tuple[str, ...]
) -> Declaration:
    options = shared | own
    kind = _type(name, own)
    if not isinstance(dates := options.get("dates", ""), str) or (dates and "%" not in dates):
        raise _error(name, 'needs a format such as "%d/%m/%Y" for "dates"')
    markers = _listed(shared.get("missing", ())) + _listed(own.get("missing", ()))
    column = Column(
        name,
        levels=_order(name, own["order"]) if "order" in own else (),
        sets=_sets(name, own.get("sets", {})),
        cuts=_cuts(name, own.get("cuts", ())),
        missing=tuple(_text(marker).strip() for marker in markers),
        decimal=_choice(name, options, "decimal", (".", ","), ""),
        dates=own.get("dates", ""),
        words=tuple(_text(word).strip() for word in _listed(own.get("words", ()))),
        parentheses=_choice(name, options, "parentheses", ("negative", "interval"), ""),
        first_year=_first_year(name, options.get("first_year", 0)),
        error_is=_choice(name, options, "error_is", ("deviation", "bound"), "deviation"),
        merge_case=_choice(name, options, "merge_case", (True, False), None),
        evidence=bool(_choice(name, options, "evidence", (True, False), True)),
        bounds=_bounds(name, own, names),
        error=_companions(name, own, "error", (1, 2), names),
        qualifier=next(iter(_companions(name, own, "qualifier", (1,), names)), None),
    )
    return Declaration(column, kind, dates)


def _type(name: str, own: dict[str, Any]) -> str | None:
    kind: str | None = _choice(name, own, "type", _TYPES, None)
    if "order" in own and kind in (None, "categorical"):
        kind = "ordered"
    if kind == "ordered" and "order" not in own:
        raise _error(name, 'is ordered, so it needs an "order": its levels from lowest to highest')
    for key in own:
        if key in (*_NUMERIC_KEYS, "dates"):
            kind = kind or "numeric"
            if kind != "numeric":
                raise _error(name, f"is declared {kind}, but only a numeric column has {key!r}")
    if "order" in own and kind != "ordered":
        raise _error(name, f'is declared {kind}, so it cannot have an "order"')
    return kind


def _choice(
    name: str, options: dict[str, Any], key: str, known: tuple[Any, ...], default: Any
) -> Any:
    if key in options and options[key] not in known:
        allowed = ", ".join(map(repr, known))
        raise _error(name, f"has {key} = {options[key]!r}. Choose from {allowed}")
    return options.get(key, default)


def _first_year(name: str, year: object) -> int:
    if not isinstance(year, Integral) or not (year == 0 or 1000 <= int(year) <= 2900):
        raise _error(name, f'needs a year such as 1930 for "first_year", not {year!r}')
    return int(year)


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def _text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    is_float = isinstance(value, Real) and not isinstance(value, Integral)
    return number_text(float(str(value))) if is_float else str(value)


def _floats(name: str, what: str, values: object) -> list[float]:
    try:
        return [float(value) for value in _listed(values)]
    except (TypeError, ValueError):
        raise _error(name, f"needs numbers for {what}, not {values!r}") from None


def _order(name: str, order: object) -> tuple[str, ...]:
    levels = tuple(map(_text, _listed(order)))
    if isinstance(order, (str, set)) or len(set(levels)) < max(len(levels), 1):
        raise _error(name, 'needs a list of distinct levels for "order"')
    return levels


def _cuts(name: str, cuts: object) -> tuple[float, ...]:
    points = _floats(name, '"cuts"', cuts)
    if not all(map(math.isfinite, points)):
        raise _error(name, 'needs finite numbers for "cuts"')
    return tuple(sorted(set(points)))


def _sets(name: str, sets: object) -> tuple[tuple[str, Corners], ...]:
    if not isinstance(sets, Mapping):
        raise _error(name, 'needs "sets" to map names to corners, as in {"cold": [0, 0, 5, 15]}')
    return tuple((str(word), _corners(name, word, corners)) for word, corners in sets.items())


def _corners(name: str, word: object, corners: object) -> Corners:
    points = _floats(name, f"the set {word!r}", corners)
    if len(points) not in (3, 4):
        raise _error(name, f"needs three or four corners for the set {word!r}")
    a, b, c, d = points[0], points[1], points[-2], points[-1]
    if not (a <= b <= c <= d and b < math.inf and c > -math.inf):
        raise _error(name, f"needs the corners of the set {word!r} in rising order")
    return a, a if math.isinf(a) else b, d if math.isinf(d) else c, d


def _companions(
    name: str, own: dict[str, Any], key: str, sizes: tuple[int, ...], names: tuple[str, ...]
) -> tuple[str, ...]:
    if key not in own:
        return ()
    if len(keys := _listed(own[key])) not in sizes:
        raise _error(name, f"needs {' or '.join(map(str, sizes))} column name(s) for {key!r}")
    return tuple(_source_name(each, names) for each in keys)


def _bounds(name: str, own: dict[str, Any], names: tuple[str, ...]) -> tuple[str, ...]:
    if ("low" in own) != ("high" in own):
        raise _error(name, 'needs both "low" and "high"')
    if sum(key in own for key in ("low", "corners", "error")) > 1:
        raise _error(name, 'can have only one of "low" and "high", "corners" and "error"')
    if "qualifier" in own and not own.keys().isdisjoint(("low", "corners")):
        raise _error(name, 'has bounds, so it cannot have a "qualifier"')
    low, high = (_companions(name, own, key, (1,), names) for key in ("low", "high"))
    bounds = low + high + _companions(name, own, "corners", (4,), names)
    if "corners" in own and name in names and name not in bounds:
        raise _error(name, 'is already a column. Give its "corners" a new name')
    return bounds


def _check_roles(named: dict[str, Declaration]) -> None:
    groups = [name for name, declared in named.items() if declared.type == "group"]
    if len(groups) > 1:
        raise _error(groups[1], f"cannot be the group as well as {groups[0]!r}")
    for name, (column, _, _) in named.items():
        if name in (*column.error, column.qualifier):
            raise _error(name, "cannot be its own error or qualifier")
        for companion in set(column.companions) - {name}:
            other = named.get(companion)
            if other and (other.column.companions or other.type not in (None, "numeric")):
                raise _error(companion, f"is a companion of {name!r}, so it has no other role")
