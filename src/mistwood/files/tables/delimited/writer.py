"""Writing a frame as CSV that a spreadsheet shows, and `read_table` reads, as it was meant."""

from typing import BinaryIO, Literal

import polars as pl

from mistwood.parsing.notation.grammar import Dialect, Form
from mistwood.parsing.notation.parser import parse_notation

_ROWS_PER_WRITE = 100_000
_Quoting = Literal["necessary", "non_numeric"]


def write_csv(frame: pl.DataFrame, file: BinaryIO, header: bool = True) -> None:
    """Write UTF-8 with commas and decimal points. Formula-like names and cells are guarded."""
    names = guard(pl.Series(frame.columns, dtype=pl.String))
    columns = [_guarded(column).alias(name) for column, name in zip(frame, names, strict=True)]
    # Quoted, another separator in a name cannot be taken for this file's separator.
    style: _Quoting = "non_numeric" if names.str.contains(r"[;|\t]").any() else "necessary"
    guarded = pl.DataFrame(columns)
    if header:
        file.write(guarded.clear().write_csv(quote_style=style).encode())
    for block in guarded.iter_slices(_ROWS_PER_WRITE):
        file.write(block.write_csv(include_header=False).encode())


def _guarded(column: pl.Series) -> pl.Series:
    is_text = column.dtype in (pl.String, pl.Enum, pl.Categorical)
    return guard(column.cast(pl.String)) if is_text else column


# Text that already starts with the guard gets another, so that taking one off is always right.
_FORMULA = r"'*\s*[=+\-@]"


def guard(text: pl.Series) -> pl.Series:
    """Put an apostrophe before formula-like cells. Bare signs, numbers and notations get none."""
    signed = text.filter(text.str.contains("^[+-]")).unique()
    numbers = signed.filter(parse_notation(signed, Dialect()).form >= Form.NUMBER.value)
    harmless = text.str.contains(r"^[+-]+$") | text.is_in(numbers.implode())
    risky = text.str.contains(f"^{_FORMULA}") & ~harmless
    return text.str.replace("^", "'").zip_with(risky.fill_null(False), text)


def unguard(text: pl.Series) -> pl.Series:
    """Undo `guard`."""
    if not text.str.starts_with("'").any():
        return text
    return text.str.replace(f"^'({_FORMULA})", "${1}")
