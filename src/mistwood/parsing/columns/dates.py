"""Dates and times, as seconds since 1970 (UTC where a zone is given) or since midnight."""

import re

import numpy as np
import polars as pl

from mistwood.arrays import Floats
from mistwood.cells.schema import Column
from mistwood.cells.table import ColumnCells
from mistwood.errors import InputError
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
    sample = [text for text, _ in zip(filled, range(_SAMPLED), strict=False)]
    sample = [text for text in sample if len(text) >= 4 and re.search("[0-9]", text)]
    likely = [s for s in _FORMATS if any(map(re.compile(_PATTERNS[s]).match, sample))]
    likely = [preferred, *likely] if preferred and sample else likely
    if not likely:
        return ""
    counts = texts.counts() * [not _is_missing(text, column) for text in texts.distinct]
    read = {s: counts[~np.isnan(_parse(texts.distinct, s))].sum() for s in likely}
    best = max(read, key=read.__getitem__)
    if 2 * read[best] <= counts.sum() + np.count_nonzero(~np.isnan(source.numbers)):
        return ""
    if best != preferred and best in _RIVALS and read[_RIVALS[best]] == read[best]:
        raise InputError(
            f"Column {source.name!r} has dates such as {sample[0]!r}, and none shows whether the "
            f'day or the month comes first. Declare its "dates" as "{best}" or "{_RIVALS[best]}".'
        )
    return best


def date_style(source: Source, column: Column) -> str:
    """Whether a column of dates or times is shown as a "date", "datetime", "time" or "duration"."""
    dtype = source.series.dtype
    if isinstance(dtype, pl.Duration):
        return "duration"
    if isinstance(dtype, pl.Time) or (column.dates and not _has_day(column.dates)):
        return "time"
    return "datetime" if (read_dates(source, column).values % _DAY > 0).any() else "date"


def read_dates(source: Source, column: Column) -> ColumnCells:
    """Read a temporal dtype, or text in the column's format or one that cannot be misread."""
    if source.is_temporal:
        return ColumnCells(_seconds(source.series))
    texts = source.texts
    seconds = np.full(len(texts.distinct), np.nan)
    unread = np.array([not _is_missing(text, column) for text in texts.distinct], bool)
    clear = (_CLOCK_ONLY,) if column.style == "time" else _CLEAR
    for spelling in filter(None, (column.dates, *clear)):
        if unread.any():
            due = np.flatnonzero(unread)
            seconds[due] = _parse([texts.distinct[at] for at in due], spelling)
            unread &= np.isnan(seconds)
    wanted = "time" if column.style == "time" else "date"
    like = f" in the format {column.dates}" if "%" in column.dates else ""
    problem = f'is not a {wanted}{like}. Correct it, or declare the column\'s "dates" or type.'
    source.refuse(texts.rows_with(unread), problem)
    values = np.full(len(source), np.nan)
    values[texts.rows] = seconds[texts.codes]
    return ColumnCells(values)


def _is_missing(text: str, column: Column) -> bool:
    return word_form(text) == Form.MISSING or text.strip() in column.missing


def _has_day(spelling: str) -> bool:
    return re.search("%-?[YymdbBjFDs]", spelling) is not None


def _seconds(series: pl.Series) -> Floats:
    ticks: Floats = series.to_physical().cast(pl.Float64).to_numpy()
    if isinstance(series.dtype, pl.Date):
        return ticks * _DAY
    return ticks / {"ms": 1e3, "us": 1e6, "ns": 1e9}[getattr(series.dtype, "time_unit", "ns")]


def _parse(texts: list[str], spelling: str) -> Floats:
    """Seconds, or NaN where a text is not in this format."""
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
