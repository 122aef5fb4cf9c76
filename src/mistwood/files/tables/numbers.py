"""A file's text as numbers where that loses nothing, in decimal points and without thousands."""

from collections.abc import Collection, Mapping
from typing import Any

import polars as pl

from mistwood.errors import InputError
from mistwood.files.tables.table_file import DecimalMarkError, TableFile
from mistwood.parsing.columns.source import map_columns
from mistwood.parsing.inference.words import has_few_spellings
from mistwood.parsing.notation.decimals import (
    BOTH,
    DOUBTFUL_COMMA,
    DOUBTFUL_POINT,
    LISTS,
    opens_with_points,
    settle_decimals,
    shown_decimal,
)
from mistwood.parsing.notation.grammar import Dialect, Form, word_form
from mistwood.parsing.notation.parser import parse_notation

# `007` is a code, and a whole number this long would be rounded as a float.
_CODE = r"^(?:0\d+|[+-]?\d{17,})$"
_MANY_ROWS = 20_000
_SPACERS = "'’ \u00a0\u202f\u2009"
_ADVICE = "say which mark is decimal with --decimal point or --decimal comma (decimal= in Python)"

FileDeclarations = Mapping[str, Mapping[str, Any]]  # the keys of each of a file's columns


def keeps_text(keys: Mapping[str, Any]) -> bool:
    """Whether a declaration says that a column's cells are not numbers, whatever they look like."""
    is_level = keys.get("type") in ("categorical", "ordered", "ignore") or "order" in keys
    return is_level or "dates" in keys


def as_whole_numbers(column: pl.Series) -> pl.Series:
    """`column` as integers if every filled cell is a plain one, else unchanged."""
    numbers = _cast_all(column, pl.Int64())
    if numbers is None or column.filter(column.str.starts_with("0")).str.contains(_CODE).any():
        return column
    return numbers


def as_plain_numbers(column: pl.Series) -> pl.Series:
    """`column` as numbers if every filled cell is a plain one, unless it looks like codes."""
    column = as_whole_numbers(column)
    numbers = _cast_all(column, pl.Float64())
    if numbers is None or column.str.contains(_CODE).any():
        return column
    is_lossy = has_few_spellings(column) and numbers.n_unique() < column.n_unique()
    return column if is_lossy else numbers


def as_numbers(text: pl.Series) -> pl.Series:
    """A column declared numeric: integers if all are written whole. Other text becomes null."""
    whole = text.cast(pl.Int64, strict=False)
    return whole if 0 < whole.count() == text.count() else text.cast(pl.Float64, strict=False)


def _cast_all(column: pl.Series, dtype: pl.DataType) -> pl.Series | None:
    if column.dtype != pl.String or not column.count():
        return None
    for cells in (column.head(100), column):  # The first few rule out most text at no cost.
        numbers = cells.cast(dtype, strict=False)
        if numbers.count() < cells.count():
            return None
    return numbers


def with_decimal_points(
    table: TableFile, declared: FileDeclarations, separator: str, proven: Collection[str] = ()
) -> tuple[pl.DataFrame, set[str]]:
    """The frame with its numbers in decimal points, and the marks that the file has shown so far.

    `proven` are those of its other rows.
    """
    frame = table.frame
    due = [c for c in frame if c.dtype == pl.String and not keeps_text(declared[c.name])]
    has_point = pl.Float64 in frame.dtypes
    if len(frame) > _MANY_ROWS:  # What opens as words, or as notation in points, stays as it is.
        pointed = {
            c.name for c in due if _is_pointed_notation(c) and not declared[c.name]["decimal"]
        }
        due = [c for c in due if c.name not in pointed and not _is_words(c.head(1000).drop_nulls())]
        has_point |= bool(pointed)
    shown = dict(
        zip((c.name for c in due), map_columns(shown_decimal, due, len(frame)), strict=True)
    )
    seen = {*proven, *shown.values(), *"." * has_point} & {
        ".",
        ",",
    }
    marks = settle_decimals(shown | {f"\0{mark}": mark for mark in seen}, has_point=False)

    def respell(column: pl.Series) -> pl.Series:
        own, mark = shown[column.name], declared[column.name].get("decimal") or marks[column.name]
        if mark not in ("", ".", ","):
            raise InputError(f"the decimal mark must be '.' or ',', not {mark!r}")
        if own == LISTS:
            return column
        if own == DOUBTFUL_COMMA and separator == mark and not declared[column.name]["decimal"]:
            mark = ""  # In such a file, `1,2` in another column may well be two choices.
        # Semicolons are what decimal-comma spreadsheets write, so there `1.234` is in doubt too.
        in_doubt = own in (BOTH, DOUBTFUL_COMMA) or (own == DOUBTFUL_POINT and separator == ";")
        respelled, keys = (
            _respelled(column, mark, table if in_doubt and not mark else None),
            declared[column.name],
        )
        if keys["has_declared_comma"]:  # so text must keep its commas
            return (
                column
                if "words" in keys or (numbers := as_plain_numbers(respelled)).dtype == pl.String
                else numbers
            )
        return respelled

    return frame.with_columns(map_columns(respell, due, len(frame))), seen


def _is_pointed_notation(column: pl.Series) -> bool:
    return (
        opens_with_points(column) and column.head(100).cast(pl.Float64, strict=False).count() < 10
    )


def _is_words(cells: pl.Series) -> bool:
    return (
        len(cells) > 0
        and bool(cells.str.contains(r"^\pL{2}[^0-9]*$").all())
        and not any(map(word_form, cells.unique()))
    )


def _respelled(column: pl.Series, mark: str, doubted: TableFile | None) -> pl.Series:
    """`doubted` is the table, if a number that needs the decimal mark is to be refused."""
    thousands = f"[{'.' if mark == ',' else ','}{_SPACERS}]"
    has_marks = column.str.contains_any([*thousands[1:-1], ","]).any()
    if not doubted and not (
        has_marks and column.str.contains(f",[0-9]|[0-9]{thousands}[0-9]{{3}}").any()
    ):
        return column
    texts = column.drop_nulls().unique(maintain_order=True)
    notation = parse_notation(texts, Dialect(mark or "."))
    is_number, spellings = notation.form >= Form.NUMBER.value, notation.spellings
    is_weighted = texts.str.contains(r"^\{\s*[0-9]*,[0-9]+\s*/.*\}$").to_numpy()
    has_parentheses = any(each.has_doubtful_parentheses for each in spellings)
    if has_parentheses or 2 * (is_number | is_weighted).sum() <= texts.str.contains("[0-9]").sum():
        return column
    if doubted:
        marked = texts.filter(notation.where([each.has_doubtful_comma for each in spellings]))
        example = (marked if len(marked) else texts.filter(texts.str.contains(r"\.[0-9]{3}")))[0]
        line = int(doubted.lines[column.eq_missing(example).arg_true()[0]])
        raise DecimalMarkError(line, f"{example!r} can be read in two ways; {_ADVICE}", column.name)
    is_grouped = [
        any(n.is_grouped for n in s.numerals) and not (s.is_money and mark != ",")
        for s in spellings
    ]
    has_comma = notation.where([any(n.decimal == "," for n in each.numerals) for each in spellings])
    cells = texts
    for _ in range(2):  # Matches cannot overlap, so one pass takes every other mark.
        cells = cells.str.replace_all(rf"([0-9]){thousands}([0-9]{{3}})", "${1}${2}")
    cells = cells.zip_with(pl.Series(notation.where(is_grouped)), texts)
    pointed = cells.str.replace_all(r",([0-9])", ".${1}").str.replace_all(r"\s*;\s*", ", ")
    return column.replace(texts, pointed.zip_with(pl.Series(has_comma | is_weighted), cells))
