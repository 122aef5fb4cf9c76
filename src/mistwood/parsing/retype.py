"""A second look at columns whose first rows were too few to show what they are."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from mistwood.arrays import Indices
from mistwood.cells.schema import Column, Schema
from mistwood.cells.table import CellEntries, Cells, in_order, join_entries, select
from mistwood.errors import CellError, InputError, InputNotice, notify, renumbering_rows
from mistwood.parsing.frames.forks import safe_after_fork
from mistwood.parsing.inference.declarations import Declaration, read_declarations, typed_columns
from mistwood.parsing.inference.identifiers import are_row_numbers
from mistwood.parsing.inference.schema import infer_columns, report_ids
from mistwood.parsing.read import open_sources, read_sources

FEW_ROWS = 100  # with more, a column of numbers has shown whether it is an id


def in_doubt(before: Schema, grown: Schema, n_kept: int) -> list[int]:
    """The inputs that a batch may have shown to be ids, or to be numbers after all."""
    if n_kept >= FEW_ROWS and before is grown:
        return []
    return [
        at
        for at, (old, new) in enumerate(zip(before.inputs, grown.inputs, strict=True))
        if (old.levels != new.levels if new.levels else n_kept < FEW_ROWS or old.blank > new.blank)
    ]


@safe_after_fork
def retype(
    X: Any,
    schema: Schema,
    cells: Cells,
    due: list[int],
    new_rows: Indices,
    columns: Mapping[Any, Any] | None,
) -> tuple[Schema, Cells] | None:
    """Read the inputs `due` as one fit of `cells` would, if that differs.

    The last rows of `cells` are the `new_rows` of the batch `X`.
    """
    settled, found = typed_columns(columns, schema.names), dict[int, tuple[Column, Cells] | None]()
    for at in due:
        column, values = schema.inputs[at], cells.values[:, at]
        if column.name in settled or column.kind == "ordered" or at in cells.mixtures.column:
            continue
        if not column.levels:
            if column.is_plain and are_row_numbers(column.name, values):
                found[at] = None
            continue
        codes = pl.Series(values, nan_to_null=True).cast(pl.Int64)
        texts = pl.Series(column.name, column.levels, pl.Enum(column.levels)).gather(codes)
        if not open_sources(X, schema)[column.name].has_declared_levels:
            texts = texts.cast(pl.String)
        declared = read_declarations(columns, schema.names, {}).of(column.name)
        if _is_categorical(texts, declared):
            continue
        n_old = len(texts) - len(new_rows)
        if _is_number(texts[:n_old], declared):  # so a dtype made levels of them
            continue
        with renumbering_rows(np.pad(new_rows, (n_old, 0))):
            found[at] = _read_anew(texts, declared, n_old)
    return _replace_inputs(schema, cells, found) if found else None


def _infer(texts: pl.Series, declared: Declaration) -> Column | None:
    with warnings.catch_warnings(action="ignore", category=InputNotice):
        return infer_columns(open_sources(texts.to_frame()), [declared])[texts.name]


def _is_categorical(texts: pl.Series, declared: Declaration) -> bool:
    """Also if it is ambiguous, as dates may be. More rows may settle that."""
    try:
        column = _infer(texts, declared)
    except InputError as error:
        return not isinstance(error, CellError)
    return column is not None and column.kind == "categorical"


def _is_number(texts: pl.Series, declared: Declaration) -> bool:
    try:
        column = _infer(texts, declared)
    except InputError:
        return True
    return column is not None and column.kind == "numeric" and not column.blank


def _read_anew(texts: pl.Series, declared: Declaration, n_old: int) -> tuple[Column, Cells] | None:
    """None for an id. Words of the first `n_old` rows become blanks, since those are learnt."""
    words: list[str] = []
    while True:
        try:
            column = _infer(texts, declared)
            break
        except CellError as error:
            if error.row >= n_old:
                raise
            words.append(texts[error.row])
            texts = texts.replace(words[-1], None)
    if column is None:
        return None
    notify(f"Column {texts.name!r} has turned out numeric, so {words[:5]} now count as blank.")
    own = Schema((texts.name,), (column,))
    return column, read_sources(open_sources(texts.to_frame(), own), own, "missing")


def _replace_inputs(
    schema: Schema, cells: Cells, found: dict[int, tuple[Column, Cells] | None]
) -> tuple[Schema, Cells]:
    inputs, values, trapezoids = list(schema.inputs), cells.values.copy(), [cells.trapezoids]
    is_kept = np.array([found.get(at, True) is not None for at in range(len(inputs))])
    for at, read in found.items():
        if read is not None:
            inputs[at], values[:, at] = read[0], read[1].values[:, 0]
            trapezoids.append(read[1].trapezoids._replace(column=read[1].trapezoids.column + at))

    def moved(entries: CellEntries) -> CellEntries:
        kept = select(entries, is_kept[entries.column])
        return in_order(kept._replace(column=(np.cumsum(is_kept) - 1)[kept.column]))

    ids = tuple(inputs[at].name for at in np.flatnonzero(~is_kept))
    report_ids(ids, int(is_kept.sum()))
    schema = replace(
        schema,
        inputs=tuple(inputs[at] for at in np.flatnonzero(is_kept)),
        ids=tuple(name for name in schema.names if name in (*schema.ids, *ids)),
    )
    return schema, Cells(values[:, is_kept], moved(join_entries(trapezoids)), moved(cells.mixtures))
