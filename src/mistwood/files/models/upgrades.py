"""From the parts of a model in an earlier format to those of today."""

from dataclasses import replace
from typing import Any

import numpy as np

from mistwood.cells.schema import Schema
from mistwood.encoding.indicators import BLANK, Indicators
from mistwood.files.models.codec import Upgrades

Fields = dict[str, Any]


def _score_encoder_1(fields: Fields) -> Fields:
    """One feature held both a column's blanks and its widths. Its knots show which it met."""
    columns, knots = fields["evidence"], fields["scales"].knots
    own = slice(len(fields["column_levels"]), None)
    values = knots.value[own]
    used = np.arange(values.shape[1]) < knots.used[own, None]
    is_width = (used & (values > 0)).any(axis=1)
    indicators = Indicators(
        columns,
        is_width,
        np.where(values[:, 0] == BLANK, BLANK, np.nan),
        np.where((used & (values <= 0)).any(axis=1), 0.0, np.nan),
        np.tile([0, np.inf, 0, np.inf], (len(columns), 1)),
    )
    return fields | {"evidence": indicators}


def _voting_1(fields: Fields) -> Fields:
    """The classes were the model's, and `_model_1` hands them over."""
    return fields | {"classes": np.empty(0)}


def _row_store_1(fields: Fields) -> Fields:
    """Kept rows had the model's schema, which `_model_1` gives them."""
    return fields | {"schema": Schema((), ())}


def _memory_1(fields: Fields) -> Fields:
    """Held-out rows were listed by number, and were a tenth of the first rows."""
    if (listed := fields["held_out"]) is None:
        return fields
    n_first = max(10 * listed.shape[1], listed.max(initial=-1) + 1)
    held_out = np.zeros((len(listed), len(fields["rows"])), bool)
    np.put_along_axis(held_out, listed, True, axis=1)
    return fields | {"held_out": held_out[:, :n_first]}


def _model_1(fields: Fields) -> Fields:
    """Bags took no heed of groups, and kept rows have no keys."""
    schema, memory = fields["schema"], fields["memory"]
    if memory is not None:
        keys = None if schema.group is None else np.zeros(len(memory.rows), np.uint64)
        memory = replace(memory, rows=replace(memory.rows, schema=schema, keys=keys))
    voting = replace(fields["voting"], classes=np.asarray(fields.pop("classes")))
    plan = fields.pop("plan")
    encoder = fields["encoder"] if plan is None else replace(fields["encoder"], plan=plan)
    changed = {"memory": memory, "voting": voting, "encoder": encoder}
    return fields | changed | {"holds_out_groups": schema.group is None}


UPGRADES: dict[int, Upgrades] = {
    1: {
        "ScoreEncoder": _score_encoder_1,
        "Voting": _voting_1,
        "RowStore": _row_store_1,
        "Memory": _memory_1,
        "Model": _model_1,
    }
}
