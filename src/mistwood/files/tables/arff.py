"""The ARFF reader. The body is cut into tokens once, and each column gathers its own."""

import re
from datetime import datetime
from typing import NamedTuple

import numpy as np
import polars as pl

from mistwood.arrays import Bools, Floats, Indices
from mistwood.files.tables.arff_header import TOKEN, Attribute, read_header, unquote
from mistwood.files.tables.numbers import as_numbers
from mistwood.files.tables.table_file import LineError, TableFile, check_cell_count, refuse_cells

# What a date has where its pattern is silent: the fields that would say, and the one to add.
_DATE_DEFAULTS = [
    ("Yy", "%Y", 1970),
    ("mbBj", "%m", 1),
    ("dj", "%d", 1),
    ("HI", "%H", 0),
    ("M", "%M", 0),
]


class _Rows(NamedTuple):
    """Row `i` is on `lines[i]` and holds `tokens[starts[i]:ends[i]]`. The last token is null."""

    tokens: pl.Series
    starts: Indices  # (n_rows,)
    ends: Indices  # (n_rows,)
    lines: Indices  # (n_rows,)

    def has(self, positions: Indices, token: str) -> Bools:
        inside = (positions >= self.starts) & (positions < self.ends)
        found = self.tokens.gather(np.where(inside, positions, -1)).eq_missing(token)
        return found.to_numpy()

    def refuse(self, bad: Bools, problem: str) -> None:
        if bad.any():
            raise LineError(self.lines[bad.argmax()], problem)


def read_arff(text: bytes) -> TableFile:
    """Read UTF-8 `text`, with dense or sparse rows."""
    lines = pl.Series([text.decode()]).str.split("\n")[0]
    attributes, data_line = read_header(lines)
    rows, weights = _split_weights(_tokenise(lines.slice(data_line), data_line + 1))
    positions = _cell_positions(rows, len(attributes))
    columns = [
        _column(attribute, rows.tokens.gather(at).alias(attribute.name), rows.lines)
        for attribute, at in zip(attributes, positions, strict=True)
    ]
    return TableFile(pl.DataFrame(columns), rows.lines, weights=weights)


def _tokenise(body: pl.Series, first_line: int) -> _Rows:
    body = body.str.strip_chars()
    is_row = (body != "") & ~body.str.starts_with("%")
    body, lines = body.filter(is_row), np.flatnonzero(is_row.to_numpy()) + first_line
    if body.str.contains(r"""[\s{}%'"]|,,|^,|,$""").any():
        pieces = body.str.extract_all(TOKEN)
    else:
        pieces = body.str.split(",")
    counts = pieces.list.len().to_numpy().astype(np.int64)
    tokens = pieces.explode().drop_nulls().extend_constant(None, 1).rechunk()
    ends = counts.cumsum()
    commented = tokens.gather(ends - 1).str.starts_with("%").fill_null(False).to_numpy()
    rows = _Rows(tokens, ends - counts, ends - (commented & (counts > 0)), lines)
    unclosed = tokens.is_in(["'", '"']).arg_true()
    if len(unclosed):
        raise LineError(lines[np.searchsorted(ends, unclosed[0], "right")], "a quote is not closed")
    return rows


def _split_weights(rows: _Rows) -> tuple[_Rows, Floats | None]:
    """Take the closing `{weight}` off the rows that have one. The others weigh 1."""
    weighted = rows.has(rows.ends - 3, "{") & rows.has(rows.ends - 1, "}")
    weighted &= rows.ends - rows.starts > 3
    if not weighted.any():
        return rows, None
    weights = np.ones(len(weighted))
    written = rows.tokens.gather(rows.ends[weighted] - 2)
    weights[weighted] = written.cast(pl.Float64, strict=False).to_numpy()
    rows.refuse(~np.isfinite(weights) | (weights < 0), "a row's weight must be a number, 0 or more")
    return rows._replace(ends=rows.ends - 3 * weighted), weights


def _cell_positions(rows: _Rows, width: int) -> Indices:
    """The token of each cell, as (columns, rows). A cell that a sparse row omits gets -1."""
    check_cell_count(width * len(rows.lines))
    sparse, counts = rows.has(rows.starts, "{"), rows.ends - rows.starts
    ragged = ~sparse & (counts != width)
    if ragged.any():
        found = counts[ragged.argmax()]
        rows.refuse(ragged, f"the header has {width} attributes but this row has {found} values")
    unpaired = sparse & (~rows.has(rows.ends - 1, "}") | (counts % 2 == 1))
    rows.refuse(unpaired, "a sparse row must be written {index value, index value, ...}")
    positions = rows.starts + np.arange(width)[:, None]
    positions[:, sparse] = -1
    _place_pairs(rows, np.where(sparse, counts // 2 - 1, 0), positions)
    return positions


def _place_pairs(rows: _Rows, pairs: Indices, positions: Indices) -> None:
    """Overwrite `positions` with the values that the sparse rows give."""
    row = np.repeat(np.arange(len(pairs)), pairs)
    rank = np.arange(len(row)) - (pairs.cumsum() - pairs)[row]
    at = rows.starts[row] + 1 + 2 * rank
    column = rows.tokens.gather(at).cast(pl.Int64, strict=False).fill_null(-1).to_numpy()
    last = len(positions) - 1
    bad = (column < 0) | (column > last) | ((rank > 0) & (column <= np.roll(column, 1)))
    if bad.any():
        problem = f"the indices of a sparse row must rise, and lie between 0 and {last}"
        raise LineError(rows.lines[row[bad.argmax()]], problem)
    positions[column, row] = at + 1


def _column(attribute: Attribute, tokens: pl.Series, lines: Indices) -> pl.Series:
    text = unquote(tokens.replace("?", None))
    values, problem = _typed(attribute, text)
    refuse_cells(text, values.is_null() & text.is_not_null(), lines, problem)
    if not tokens.has_nulls() or attribute.dtype == pl.String:
        return values
    # A sparse row omits zeros: the number 0, the first level, the start of 1970.
    dtype = values.dtype
    zero = dtype.categories.head(1) if isinstance(dtype, pl.Enum) else pl.Series([0])
    return values.zip_with(tokens.is_not_null(), zero.cast(dtype)) if len(zero) else values


def _typed(attribute: Attribute, text: pl.Series) -> tuple[pl.Series, str]:
    """The values, null where `text` does not fit the attribute, and what to say of those."""
    if attribute.date_format:
        problem = f"is not a date of the declared form ({attribute.date_format})"
        try:
            return _dates(text, attribute.date_format), problem
        except pl.exceptions.PolarsError:
            return text.clear(len(text)).cast(attribute.dtype), problem
    if attribute.dtype == pl.Float64:
        return as_numbers(text), "is not a number"
    return text.cast(attribute.dtype, strict=False), "is not among the levels in the header"


def _dates(text: pl.Series, pattern: str) -> pl.Series:
    """As Java reads them. A year of two digits is within 80 years before now and 20 after."""
    fields = set(re.findall("%(.)", pattern))
    added = {field: value for own, field, value in _DATE_DEFAULTS if fields.isdisjoint(own)}
    half_day = {"%p": "AM"} if "I" in fields and "p" not in fields else {}
    for field, value in (added | half_day).items():
        text, pattern = text + f"|{value}", f"{pattern}|{field}"

    def parse(pattern: str) -> pl.Series:
        dates = text.str.to_datetime(pattern, time_unit="us", strict=False)
        return dates.dt.replace_time_zone(None)

    dates = parse(pattern)
    if "y" not in fields:
        return dates
    now = datetime.now()
    dates = dates.dt.offset_by("-100y").zip_with(dates.dt.offset_by("-20y") >= now, dates)
    dates = dates.dt.offset_by("100y").zip_with(dates.dt.offset_by("80y") < now, dates)
    return dates.zip_with(dates.is_not_null(), parse(pattern.replace("%y", "%Y")))
