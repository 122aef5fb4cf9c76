"""Keeping text such as `=1+1` from running as a formula when a spreadsheet opens our CSV."""

import polars as pl

from mistwood.files.decimal_marks import NOTATION

# Text that already starts with the guard gets another, so that taking one off is always right.
_FORMULA = r"'*\s*[=+\-@]"


def guard(text: pl.Series) -> pl.Series:
    """Put an apostrophe before formula-like cells. Bare signs, numbers and notations get none."""
    harmless = text.str.contains(r"^[+-]+$") | (
        text.str.contains("^[+-]") & text.str.contains(NOTATION["."])
    )
    risky = text.str.contains(f"^{_FORMULA}") & ~harmless
    return text.str.replace("^", "'").zip_with(risky.fill_null(False), text)


def unguard(text: pl.Series) -> pl.Series:
    """Undo `guard`."""
    if not text.str.starts_with("'").any():
        return text
    return text.str.replace(f"^'({_FORMULA})", "${1}")
