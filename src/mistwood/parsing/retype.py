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
        for at, (old, new) in enumerate(zip(before.columns, grown.columns, strict=True))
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
    settled, found = typed_columns(columns, schema.names), dict[int, tuple[Schema, Cells] | None]()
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


def _infer(texts: pl.Series, declared: Declaration) -> list[Column]:
    with warnings.catch_warnings(action="ignore", category=InputNotice):
        return infer_columns(open_sources(texts.to_frame()), [declared])[texts.name]


def _is_categorical(texts: pl.Series, declared: Declaration) -> bool:
    """Also if it is ambiguous, as dates may be. More rows may settle that."""
    try:
        return any(column.kind == "categorical" for column in _infer(texts, declared)[:1])
    except CellError as error:
        return "dates" in error.remedies.get(texts.name, {})


def _is_number(texts: pl.Series, declared: Declaration) -> bool:
    try:
        return any(
            column.kind == "numeric" and not column.blank for column in _infer(texts, declared)
        )
    except InputError:
        return True


def _read_anew(texts: pl.Series, declared: Declaration, n_old: int) -> tuple[Schema, Cells] | None:
    """None for an id. A typo of the first `n_old` rows stays a level, since it is learnt."""
    learnt = texts[:n_old].drop_nulls().unique().cast(pl.String).to_list()
    try:
        inputs = _infer(texts, declared)
    except CellError as error:
        words = [
            word for word in error.remedies.get(texts.name, {}).get("words", ()) if word in learnt
        ]
        column = replace(declared.column, words=(*declared.column.words, *words))
        inputs = _infer(texts, declared._replace(column=column))
    if not inputs:
        return None
    notify(f"Column {texts.name!r} has turned out numeric. Its words stay levels.")
    own = Schema((texts.name,), tuple(inputs))
    return own, read_sources(open_sources(texts.to_frame(), own), own, "missing")


def _replace_inputs(
    schema: Schema, cells: Cells, found: dict[int, tuple[Schema, Cells] | None]
) -> tuple[Schema, Cells]:
    inputs, values, trapezoids = list(schema.inputs), cells.values.copy(), [cells.trapezoids]
    for at, read in found.items():
        if read is not None:
            (inputs[at], *words), own = read[0].inputs, read[1]
            values[:, at], inputs = own.values[:, 0], inputs + words
            values = np.hstack([values, own.values[:, 1:]])
            trapezoids.append(own.trapezoids._replace(column=own.trapezoids.column + at))
    ids = tuple(inputs[at].name for at, read in found.items() if read is None)
    is_kept = np.array([column.name not in ids for column in inputs])

    def moved(entries: CellEntries) -> CellEntries:
        kept = select(entries, is_kept[entries.column])
        return in_order(kept._replace(column=(np.cumsum(is_kept) - 1)[kept.column]))

    report_ids(ids, int(is_kept.sum()))
    schema = replace(
        schema,
        inputs=tuple(inputs[at] for at in np.flatnonzero(is_kept)),
        ids=tuple(name for name in schema.names if name in (*schema.ids, *ids)),
    )
    return schema, Cells(values[:, is_kept], moved(join_entries(trapezoids)), moved(cells.mixtures))
