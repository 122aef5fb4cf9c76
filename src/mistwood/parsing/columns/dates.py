"""Dates and times, as seconds since 1970 (UTC where a zone is given) or since midnight."""

import re
from dataclasses import replace
from datetime import date
from itertools import islice

import numpy as np
import polars as pl

from mistwood.arrays import Floats
from mistwood.cells.schema import Column
from mistwood.cells.table import ColumnCells
from mistwood.errors import InputError, notify
from mistwood.parsing.columns.source import Source
from mistwood.parsing.notation.grammar import Form, word_form

_DAY = 86_400
_CLOCK_ONLY = "clock"
_CLEAR = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y-%m", "%Y年%m月%d日", "%B %Y", "%B-%Y"),
    *("%d %B %Y", "%d-%B-%Y", "%d-%B-%y", "%d%B%Y", "%B %d, %Y", "%B %d %Y"),
)
_RIVALS = {
    f"%d{mark}%m{mark}{year}": f"%m{mark}%d{mark}{year}" for mark in "/-." for year in ("%Y", "%y")
}
_FORMATS = (*_CLEAR, *_RIVALS, *_RIVALS.values(), _CLOCK_ONLY)
_FIELDS = {
    "%Y": "[12][0-9]{3}",
    "%y": "[0-9]{2}",
    "%m": "[0-9]{1,2}",
    "%d": "[0-9]{1,2}",
    "%B": "[A-Za-z]{3,9}",
}
_CLOCK = (
    r"(?P<hour>[01]?[0-9]|2[0-3]):(?P<minute>[0-5][0-9])(?::(?P<second>[0-5][0-9](?:\.[0-9]+)?))?"
    r" ?(?P<half>[aApP][mM])? ?(?:Z|UTC|(?P<sign>[-+])(?P<hours>[0-9]{2}):?(?P<minutes>[0-9]{2})?)?"
)
_SAMPLED = 50


def _pattern(spelling: str) -> str:
    """The shape of a date in this format, with or without a time after it."""
    if spelling == _CLOCK_ONLY:
        return f"^(?P<day>){_CLOCK}$"
    day = re.sub("%.", lambda field: _FIELDS[field[0]], spelling.replace(".", r"\."))
    return f"^(?P<day>{day})(?:(?:T|,? ){_CLOCK})?$"


_PATTERNS = {spelling: _pattern(spelling) for spelling in _FORMATS}


def find_dates(source: Source, column: Column, preferred: str) -> str:
    """The format of a text column in which most filled cells are dates or times, or ""."""
    texts = source.non_numeric
    filled = (text.strip() for text in texts if not _is_missing(text, column))
    sample = [
        text for text in islice(filled, _SAMPLED) if len(text) >= 4 and re.search("[0-9]", text)
    ]
    likely = [s for s in _FORMATS if any(map(re.compile(_PATTERNS[s]).match, sample))]
    likely = [preferred, *likely] if preferred and sample else likely
    if not likely:
        return ""
    counts = texts.counts() * [not _is_missing(text, column) for text in texts.distinct]
    read = {s: counts[~np.isnan(_parse(texts.distinct, s))].sum() for s in likely}
    best = max(read, key=read.__getitem__)
    has_digits = counts * [any(map(str.isdigit, text)) for text in texts.distinct]
    if 2 * read[best] <= has_digits.sum() + np.count_nonzero(~np.isnan(source.numbers)):
        return ""
    if best != preferred and best in _RIVALS and read[_RIVALS[best]] == read[best]:
        dated = texts.rows_with(~np.isnan(_parse(texts.distinct, best)))
        problem = (
            "is a date, and none in its column shows whether the day or the month comes first. "
            f'Set "dates" to "{best}" or "{_RIVALS[best]}".'
        )
        source.refuse(dated[:1], problem, {"dates": best})
    return best


def describe_dates(source: Source, column: Column) -> Column:
    """The column with its style, and with the century of any two-digit years."""
    if "%y" in column.dates and not column.first_year and not source.is_temporal:
        column = replace(column, first_year=_find_century(source, column))
    return replace(column, style=_date_style(source, column))


def _find_century(source: Source, column: Column) -> int:
    """Cut the circle of a hundred years in its widest gap, and keep the years out of the future."""
    years = _years(_parse(source.texts.distinct, column.dates))
    if not len(years := np.unique(years[~np.isnan(years)] % 100).astype(int)):
        return 0
    gaps, now = np.diff(years, append=years[0] + 100), date.today().year
    last, gap = now - (now - int(years[gaps.argmax()])) % 100, int(gaps.max())
    notify(
        f"Column {source.name!r}: read its two-digit years as {last - 100 + gap} to {last}. "
        'Declare its "first_year" for another century.'
    )
    return last + gap // 2 - 99


def _date_style(source: Source, column: Column) -> str:
    """Whether a column of dates or times is shown as a "date", "datetime", "time" or "duration"."""
    dtype = source.series.dtype
    if isinstance(dtype, pl.Duration):
        return "duration"
    if isinstance(dtype, pl.Time) or (column.dates and not _has_day(column.dates)):
        return "time"
    return "datetime" if (read_dates(source, column).values % _DAY > 0).any() else "date"


def read_dates(source: Source, column: Column) -> ColumnCells:
    """Read a temporal dtype, or text in the column's format or one that cannot be misread.

    Any other text is blank, and is listed as unknown.
    """
    if source.is_temporal:
        return ColumnCells(_seconds(source.series))
    texts = source.texts
    seconds = np.full(len(texts.distinct), np.nan)
    unread = np.array([not _is_missing(text, column) for text in texts.distinct], bool)
    clear = (_CLOCK_ONLY,) if column.style == "time" else _CLEAR
    for spelling in filter(None, (column.dates, *clear)):
        if unread.any():
            due = np.flatnonzero(unread)
            seconds[due] = _parse([texts.distinct[at] for at in due], spelling, column.first_year)
            unread &= np.isnan(seconds)
    values = np.full(len(source), np.nan)
    values[texts.rows] = seconds[texts.codes]
    return ColumnCells(values, unknown=texts.rows_with(unread))


def _is_missing(text: str, column: Column) -> bool:
    return word_form(text) == Form.MISSING or text.strip() in column.missing


def _has_day(spelling: str) -> bool:
    return re.search("%-?[YymdbBjFDs]", spelling) is not None


def _seconds(series: pl.Series) -> Floats:
    ticks: Floats = series.to_physical().cast(pl.Float64).to_numpy()
    if isinstance(series.dtype, pl.Date):
        return ticks * _DAY
    return ticks / {"ms": 1e3, "us": 1e6, "ns": 1e9}[getattr(series.dtype, "time_unit", "ns")]


def _parse(texts: list[str], spelling: str, first_year: int = 0) -> Floats:
    """Seconds, or NaN where a text is not in this format."""
    seconds = _parse_as_written(texts, spelling)
    if not first_year or "%y" not in spelling:
        return seconds
    centuries = np.nan_to_num((first_year + 99 - _years(seconds)) // 100).astype(np.int64)
    moments = pl.Series(seconds * 1e6, nan_to_null=True).cast(pl.Int64).cast(pl.Datetime("us"))
    return _seconds(moments.dt.offset_by(pl.Series(100 * centuries).cast(pl.String) + "y"))


def _years(seconds: Floats) -> Floats:
    years = np.nan_to_num(seconds).astype("M8[s]").astype("M8[Y]").astype(np.int64) + 1970
    return np.where(np.isnan(seconds), np.nan, years)


def _parse_as_written(texts: list[str], spelling: str) -> Floats:
    series = pl.Series(texts, dtype=pl.String).str.strip_chars()
    if spelling not in _PATTERNS:
        return _parse_declared(series, spelling)
    parts = series.str.extract_groups(_PATTERNS[spelling]).struct.unnest()
    if spelling == _CLOCK_ONLY:
        days = np.where(parts["hour"].is_null().to_numpy(), np.nan, 0.0)
    else:
        days = _seconds(parts["day"].str.to_date(spelling, strict=False))
    return days if parts["hour"].null_count() == len(parts) else days + _clock_seconds(parts)


def _clock_seconds(parts: pl.DataFrame) -> Floats:
    hour, minute, second, hours, minutes = (
        np.nan_to_num(parts[name].cast(pl.Float64).to_numpy())
        for name in ("hour", "minute", "second", "hours", "minutes")
    )
    half = parts["half"].str.to_lowercase().to_numpy()
    hour = np.where(half == "am", hour % 12, np.where(half == "pm", hour % 12 + 12, hour))
    offset = np.where(parts["sign"].to_numpy() == "-", -1, 1) * (60 * hours + minutes)
    return np.asarray(60 * (60 * hour + minute - offset) + second)


def _parse_declared(series: pl.Series, spelling: str) -> Floats:
    parse = series.str.to_datetime if _has_day(spelling) else series.str.to_time
    try:
        return _seconds(parse(spelling, strict=False))
    except pl.exceptions.PolarsError as error:
        raise InputError(f'{spelling!r} is not a format for "dates", as "%d/%m/%Y" is.') from error
