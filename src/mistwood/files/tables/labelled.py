"""Parting a table into the columns to learn from and the labels to learn."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import polars as pl

from mistwood.arrays import Array
from mistwood.cells.schema import Schema
from mistwood.errors import InputError, NoRowsError, notify
from mistwood.files.tables.numbers import as_plain_numbers
from mistwood.files.tables.source import errors_in
from mistwood.files.tables.table_file import TableFile
from mistwood.parsing.columns.numbers import as_number
from mistwood.parsing.frames.matching import column_named, header_spellings, match_columns
from mistwood.parsing.notation.grammar import MISSING_MARKS, Form, word_form
from mistwood.parsing.targets.quantities import quantity_evidence
from mistwood.parsing.targets.read import read_labels, tidy_levels

_NO_LABEL = ["NA", "N/A", "n/a", "#N/A"]
_FEW_VALUES = 5
_ROWS_PER_CLASS = 4


class LabelledTable(NamedTuple):
    """The rows that have a label. `columns` are the declarations about `X`."""

    table: TableFile
    X: pl.DataFrame
    y: pl.Series
    classes: list[Any]
    columns: dict[str, Any]
    missing_labels: tuple[str | float, ...]

    def fit(self, estimator: Any) -> Any:
        """Fit `estimator`, which remembers what it needs to meet later files."""
        return estimator.fit_file_rows(self.X, self.y, self.table.weights, self.missing_labels)


def choose_target(table: TableFile, target: str | None) -> str:
    """The column named, else the file's declared output, else its last that is no stored index."""
    if target is not None:
        return target
    names = [name for name in table.frame.columns if name not in table.index]
    if not names:
        raise InputError("the table has no column but its index; --target names the target")
    last = "the last column besides the index" if table.index else "the last column"
    origin = "the file's declared output" if table.target else last
    target = table.target or names[-1]
    notify(f"the target is {target!r}, {origin}; --target picks another")
    return target


def split_target(
    data: str, table: TableFile, target: str, columns: Mapping[str, Any], learning: bool = True
) -> LabelledTable:
    """Leave out rows with no label. When `learning`, refuse a target that is a quantity."""
    with errors_in(data):
        labels = column_named(table.frame, target, "the target")
        if table.frame.width == 1:
            raise InputError("it has one column only; if that is wrong, name its --separator")
        is_categorical, markers = _target_declaration(target, columns.get(target, {}))
        table = _labelled_rows(table, _has_label(labels, markers, is_categorical), target)
        y = _as_labels(table.frame.get_column(target), is_categorical)
        if learning and not is_categorical:
            _refuse_quantity(y)
    if y.dtype.is_float() or y.dtype.is_temporal():
        y = y.cast(pl.String).str.strip_suffix(".0")  # 1 is one class with or without 2.5 beside it
    if is_categorical and y.dtype == pl.String:
        y = y.cast(pl.Categorical)
    with errors_in(data, table):
        classes = read_labels(y).classes.tolist()
    X = pl.DataFrame([column for column in table.frame if column.name != target])
    return LabelledTable(
        table,
        X,
        y,
        classes,
        input_declarations(table, target, columns),
        missing_labels_of(target, columns),
    )


def input_declarations(table: TableFile, target: str, columns: Mapping[str, Any]) -> dict[str, Any]:
    """What is declared of all but the target. An index of row numbers is ignored by default."""
    others = {
        name: declared for name, declared in table.declarations(columns).items() if name != target
    }
    for name in table.unmarked_row_numbers():
        if name != target and name not in others:
            others[name] = {"type": "ignore"}
            notify(f"the index {name!r} numbers the rows, and is left out; --numeric keeps it")
    return others


def split_for_model(data: str, table: TableFile, target: str | None, model: Any) -> LabelledTable:
    """The labelled rows in a fitted model's columns. The target is the model's, unless named."""
    target = choose_target(table, target or getattr(model, "target_name_", None))
    target = header_spellings([*model.schema_.names, target], table.frame.columns)[target]
    declared: dict[str, Any] = {target: {"missing": list(model.schema_.missing_labels)}}
    if isinstance(model.classes_[0], str) and _is_declared_target(model.classes_):
        declared[target] |= {"type": "categorical"}
    table = replace(table, index=())  # the model has settled which columns it reads
    rows = split_target(data, table, target, declared, learning=False)
    with errors_in(data):
        return rows._replace(
            X=match_columns(rows.X, model.schema_), classes=model.classes_.tolist()
        )


def _is_declared_target(classes: Array) -> bool:
    """Whether only a target that is declared categorical can have had these classes."""
    return any(label in _NO_LABEL or as_number(label) % 1 > 0 for label in classes)


def reading_declarations(schema: Schema, target: str | None = None) -> dict[str, Any]:
    """What a file's reader must know of a model, to lose nothing that it tells apart."""
    declared: dict[str, Any] = dict.fromkeys(
        set(schema.names) - {*schema.needed, schema.group}, "ignore"
    )
    for column in schema.inputs:
        if column.levels or column.dates or column.decimal == ",":
            declared[column.name] = "categorical" if column.holds == "values" else {"words": []}
    return declared | ({target: {"words": []}} if target else {})


def missing_labels_of(target: str, columns: Mapping[str, Any]) -> tuple[str | float, ...]:
    """The target's declared markers, as a model keeps them."""
    _, markers = _target_declaration(target, columns.get(target, {}))
    return tuple(marker if type(marker) in (int, float) else str(marker) for marker in markers)


def _target_declaration(target: str, declared: Any) -> tuple[bool, list[Any]]:
    """Whether the target is declared categorical, and the markers of a missing label."""
    facts = dict(declared) if isinstance(declared, Mapping) else {"type": declared}
    kind, markers = facts.pop("type", None), facts.pop("missing", [])
    if facts or kind not in (None, "categorical"):
        raise InputError(
            f"{target!r} is the target, so it can only be declared categorical or given missing "
            "markers; --target picks another"
        )
    return kind is not None, markers if isinstance(markers, list) else [markers]


def _has_label(labels: pl.Series, markers: list[Any], is_categorical: bool) -> pl.Series:
    text = labels.cast(pl.String)
    blank = text.is_null() | text.is_in([str(marker) for marker in markers])
    if labels.dtype == pl.Enum:
        return ~blank
    numbers = [float(marker) for marker in markers if isinstance(marker, int | float)]
    blank |= text.is_in(MISSING_MARKS) | text.cast(pl.Float64, strict=False).is_in(numbers)
    blank = blank.fill_null(False)
    words = [word for word in text.drop_nulls().unique() if word_form(word) == Form.MISSING]
    no_number = blank | text.is_in(words)
    if is_categorical:
        return ~blank
    is_numeric = as_plain_numbers(text.filter(~no_number)).dtype.is_numeric()
    return ~no_number if is_numeric else ~(blank | text.is_in(_NO_LABEL))


def _labelled_rows(table: TableFile, has_label: pl.Series, target: str) -> TableFile:
    unlabelled = table.lines[~has_label.to_numpy()]
    if len(unlabelled) == len(table.lines):
        raise NoRowsError(f"the target {target!r} is blank in every row; --target picks another")
    if len(unlabelled):
        notify(
            f"left out for having no label: {len(unlabelled):,} of {len(table.lines):,} rows, "
            f"the first on line {unlabelled[0]}"
        )
    return table.filter(has_label)


def _as_labels(column: pl.Series, is_categorical: bool) -> pl.Series:
    written, column = column, as_plain_numbers(column)
    if column.dtype.is_float() and column.cast(pl.Int64, strict=False).eq_missing(column).all():
        return column.cast(pl.Int64)
    column = written if is_categorical else column
    return tidy_levels(column) if column.dtype == pl.String else column


def _refuse_quantity(y: pl.Series) -> None:
    distinct = y.n_unique()
    if y.dtype.is_float() or y.dtype.is_temporal():
        evidence = "it holds dates" if y.dtype.is_temporal() else "its numbers are not all whole"
    elif y.dtype.is_integer() and distinct > max(_FEW_VALUES, len(y) / _ROWS_PER_CLASS):
        evidence = f"{distinct:,} different numbers in {len(y):,} rows"
    elif y.dtype != pl.String or not (evidence := quantity_evidence(y.unique().to_list(), len(y))):
        return
    raise InputError(
        f"the target {y.name!r} looks continuous ({evidence}), and mistwood is a classifier; "
        f"pick the class column with --target, or insist with --categorical {y.name!r}"
    )
