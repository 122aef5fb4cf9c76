"""Telling a target that is a quantity, written as text, from one of classes."""

from typing import Any

import numpy as np
import polars as pl

from mistwood.cells.labels import Labels
from mistwood.cells.schema import Column
from mistwood.errors import CellError, InputError
from mistwood.parsing.columns.dates import find_dates
from mistwood.parsing.columns.source import Source
from mistwood.parsing.notation.grammar import Dialect, Form
from mistwood.parsing.notation.parser import parse_notation

MANY_CLASSES = 32
_FEW_CLASSES, _ROWS_PER_CLASS = 5, 4


def quantity_evidence(texts: list[str], n_rows: int) -> str:
    """Why a target with these spellings holds no classes, or "" if it may. A few bands may."""
    source = Source("y", pl.Series(texts, dtype=pl.String))
    if len(texts) > min(MANY_CLASSES, max(_FEW_CLASSES, n_rows / _ROWS_PER_CLASS)):
        notation = parse_notation(source.series, Dialect())
        is_code = (
            notation.has_unit("")
            & (notation.form == Form.NUMBER)
            & (np.floor(notation.corners[:, 0]) == notation.corners[:, 0])
        )
        if (notation.form >= Form.NUMBER).mean() > 0.9 > is_code.mean():
            return f"{len(texts):,} different numbers and limits in {n_rows:,} rows"
    try:
        return "it holds dates" if find_dates(source, Column("y"), "") else ""
    except CellError:
        return "it holds dates"


def refuse_quantity(y: Any, labels: Labels) -> None:
    """Many text labels that read as numbers or dates are no classes, unless `y` is categorical."""
    classes, is_declared = (
        labels.classes,
        str(getattr(y, "dtype", "")).lower().startswith(("cat", "enum")),
    )
    if len(classes) <= MANY_CLASSES or is_declared:
        return
    evidence = "it holds dates" if classes.dtype.kind == "M" else ""
    if isinstance(classes[0], str):
        evidence = quantity_evidence(classes.tolist(), len(labels))
    if evidence:
        raise InputError(
            f"Unknown label type: the target looks continuous ({evidence}), and this is a "
            "classifier. If its values are classes, give it a categorical dtype."
        )
