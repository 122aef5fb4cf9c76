"""A source column, and the views of it that reading needs, each worked out at most once.

Text is dictionary-coded first, so that whatever follows is done once per distinct spelling.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, repeat
from typing import Any, cast

import numpy as np
import polars as pl

from mistwood.arrays import Bools, Floats, Indices
from mistwood.cells.limits import MAX_CELL_LENGTH
from mistwood.cells.schema import Column
from mistwood.errors import BadCell, CellError, all_at_once, held_notices, notify, with_remedies
from mistwood.parsing.frames.frame import Frame
from mistwood.parsing.frames.series import number_text
from mistwood.parsing.notation.grammar import Dialect
from mistwood.parsing.notation.parser import SHORT, Notation, parse_notation
from mistwood.threads import Result, Task, allowed_threads, run_all, unlocked_cached_property

_SAMPLED = 20_000
_ROWS_WORTH_THREADS = 20_000
_MAX_BAD_CELLS = 10_000  # of one kind in one column


@dataclass(frozen=True)
class DictionaryColumn:
    """Cells as codes into their spellings. Null cells are not listed."""

    spelt: list[str] | pl.Series  # many spellings stay in polars until `distinct` is asked for
    rows: Indices  # (n_filled,)
    codes: Indices  # (n_filled,)

    def __len__(self) -> int:
        return len(self.spelt)

    @unlocked_cached_property
    def distinct(self) -> list[str]:
        """The spellings as a list."""
        return self.spelt if isinstance(self.spelt, list) else self.spelt.to_list()

    @unlocked_cached_property
    def series(self) -> pl.Series:
        """The spellings as a series."""
        return pl.Series(self.spelt, dtype=pl.String)

    def __iter__(self) -> Iterator[str]:
        """The spellings, converted only as far as they are read."""
        for start in range(0, len(self), SHORT):
            yield from self.spelt[start : start + SHORT]

    def counts(self) -> Indices:
        """How many cells have each spelling."""
        return np.bincount(self.codes, minlength=len(self))

    def rows_with(self, spellings: Bools) -> Indices:
        """The rows whose spelling is marked."""
        return self.rows[spellings[self.codes]] if spellings.any() else self.rows[:0]


NO_TEXTS = DictionaryColumn([], np.empty(0, np.int64), np.empty(0, np.int64))


def code_texts(series: pl.Series, rows: Indices | None = None) -> DictionaryColumn:
    """Dictionary-code a series of any dtype, or some of its rows."""
    if rows is None:
        rows = np.arange(len(series))
    if len(series) <= SHORT:
        cells, seen = series.to_list(), dict[object, int]()
        filled = [row for row in rows.tolist() if cells[row] is not None]
        codes = np.array([seen.setdefault(cells[row], len(seen)) for row in filled], np.int64)
        return DictionaryColumn([_spell(cell) for cell in seen], np.array(filled, np.int64), codes)
    if series.has_nulls():
        rows = rows[series.is_not_null().to_numpy()[rows]]
    if len(rows) < len(series):
        series = series.gather(rows)
    distinct, codes = _code_long(series)
    if distinct.dtype == pl.String:
        return DictionaryColumn(distinct, rows, codes)
    return DictionaryColumn([_spell(cell) for cell in distinct.to_list()], rows, codes)


def _code_enum(series: pl.Series, dtype: pl.Enum) -> DictionaryColumn:
    """From an Enum's physical codes."""
    keys, rows = series.to_numpy(), np.arange(len(series))
    if series.has_nulls():
        rows = np.flatnonzero(~np.isnan(keys))
        keys = keys[rows]
    codes, levels = keys.astype(np.int64), dtype.categories.to_list()
    used = np.bincount(codes, minlength=len(levels)) > 0
    if used.all():
        return DictionaryColumn(levels, rows, codes)
    return DictionaryColumn(list(compress(levels, used)), rows, (np.cumsum(used) - 1)[codes])


def _code_long(series: pl.Series) -> tuple[pl.Series, Indices]:
    if series.dtype == pl.String:
        distinct = series.unique(maintain_order=True)
        return distinct, series.cast(pl.Enum(distinct)).to_physical().to_numpy().astype(np.int64)
    keys = series.to_physical().to_numpy()
    if isinstance(series.dtype, (pl.Enum, pl.Categorical)) and len(keys):
        some_row = np.full(int(keys.max()) + 1, -1)
        some_row[keys] = np.arange(len(keys))
        used = some_row >= 0
        return series.gather(some_row[used]), (np.cumsum(used) - 1)[keys]
    _, first, codes = np.unique(keys, return_index=True, return_inverse=True)
    return series.gather(first), codes


def _rarely_repeats(series: pl.Series) -> bool:
    """Whether coding a long column of text would cost more than it saves."""
    if series.dtype != pl.String or len(series) < _SAMPLED:
        return False
    sample = series.gather_every(len(series) // _SAMPLED).drop_nulls()
    return 2 * sample.n_unique() > len(sample)


def _spell(cell: object) -> str:
    if isinstance(cell, bool):
        return "true" if cell else "false"
    return number_text(cell) if isinstance(cell, float) else str(cell)


class Source:
    """One column of the user's table."""

    def __init__(self, name: str, series: pl.Series, frame: Frame | None = None) -> None:
        self.name, self.series, self._frame = name, series, frame
        self._dtype = dtype = series.dtype
        self.has_declared_levels = isinstance(dtype, (pl.Enum, pl.Categorical))
        self.is_text = self.has_declared_levels or isinstance(dtype, pl.String)
        self.is_temporal = dtype.is_temporal()
        self.dialect = Dialect()

    def __len__(self) -> int:
        return len(self.series)

    @unlocked_cached_property
    def texts(self) -> DictionaryColumn:
        """Every cell as text."""
        if isinstance(self._dtype, pl.Enum) and self._frame and self._frame.enum_keys:
            return self._checked(_code_enum(self._frame.enum_keys[self.series.name], self._dtype))
        return self._checked(code_texts(self.series))

    @unlocked_cached_property
    def numbers(self) -> Floats:
        """The cells that are plain numbers, and NaN for the others. Not to be written to."""
        series = self.series
        if self.is_temporal or (self.is_text and self.dialect.decimal == ","):
            return np.full(len(series), np.nan)
        if self.has_declared_levels:
            series = series.cast(pl.String)
        return series.cast(pl.Float64, strict=False).to_numpy()

    @unlocked_cached_property
    def non_numeric(self) -> DictionaryColumn:
        """The filled cells that are not plain numbers. A spelling may be listed twice."""
        if not self.is_text and not self.is_temporal:
            return NO_TEXTS
        rows = np.flatnonzero(np.isnan(self.numbers))
        n_null = self.series.null_count()
        if len(rows) == n_null:
            return NO_TEXTS
        if 2 * (len(rows) - n_null) > len(self) and _rarely_repeats(self.series):
            rows = rows[self.series.is_not_null().to_numpy()[rows]] if n_null else rows
            cells = self.series if len(rows) == len(self) else self.series.gather(rows)
            return self._checked(DictionaryColumn(cells, rows, np.arange(len(rows))))
        if len(rows) == len(self):
            return self.texts
        return self._checked(code_texts(self.series, rows))

    @unlocked_cached_property
    def notation(self) -> Notation:
        """What `non_numeric` says. Not to be written to."""
        return parse_notation(self.non_numeric.spelt, self.dialect)

    def use_dialect(self, column: Column) -> None:
        """Read text as this column does from now on."""
        dialect = Dialect(column.decimal or ".", column.parentheses == "negative")
        if dialect != self.dialect:
            for view in ("numbers", "non_numeric", "notation"):
                vars(self).pop(view, None)
        self.dialect = dialect

    def error(
        self, rows: Indices, problem: str, remedy: dict[str, Any] | None = None, keep_as: str = ""
    ) -> CellError | None:
        """For some rows, if there are any. `keep_as` is a key under which to declare them."""
        if not len(rows):
            return None
        rows = np.sort(rows)[:_MAX_BAD_CELLS]
        values = self.series.gather(rows).to_list()
        remedy = {keep_as: [_spell(value).strip() for value in values]} if keep_as else remedy
        shown = (v[:77] + "..." if isinstance(v, str) and len(v) > 80 else v for v in values)
        first, *others = map(BadCell, rows.tolist(), repeat(self.name), shown, repeat(problem))
        return CellError(*first, others, with_remedies({}, {self.name: remedy} if remedy else {}))

    def refuse(self, rows: Indices, problem: str, remedy: dict[str, Any] | None = None) -> None:
        all_at_once([self.error(rows, problem, remedy)])

    def _checked(self, texts: DictionaryColumn) -> DictionaryColumn:
        short = len(texts) <= SHORT
        sizes = (
            map(len, texts.distinct) if short else [texts.series.str.len_bytes().to_numpy().max()]
        )
        if max(sizes, default=0) > MAX_CELL_LENGTH:
            too_long = np.array([len(text) > MAX_CELL_LENGTH for text in texts.distinct])
            problem = f"is longer than the limit of {MAX_CELL_LENGTH:,} characters"
            self.refuse(texts.rows_with(too_long), f"{problem}.", {"type": "ignore"})
        return texts


class Sources(dict[str, Source]):
    """The columns of a frame by name. One that nobody asks for is never converted."""

    def __init__(self, frame: Frame, positions: dict[str, int]) -> None:
        super().__init__()
        self.frame, self.positions = frame, positions

    def __missing__(self, name: str) -> Source:
        self[name] = Source(name, self.frame.column(self.positions[name], name), self.frame)
        return self[name]


def map_columns(
    work: Callable[[Task], Result], tasks: Sequence[Task], n_rows: int = 0
) -> list[Result]:
    """Work on columns, and name the bad cells of them all in one error.

    With many `n_rows` they go side by side, and their notices still come in order.
    """

    def attempt(task: Task) -> tuple[Result | CellError, list[str]]:
        with held_notices() as notices:
            try:
                return work(task), notices
            except CellError as error:
                return error, notices

    results, threads = [], allowed_threads() if n_rows >= _ROWS_WORTH_THREADS else 1
    for result, notices in run_all(attempt, tasks, threads):
        results.append(result)
        for notice in notices:
            notify(notice)

    all_at_once(each for each in results if isinstance(each, CellError))
    return cast(list[Result], results)
