"""What each part of the page shows."""

from collections import Counter
from typing import Any

import polars as pl

from mistwood import plot
from mistwood.experiments.evaluation.scorecard import TITLES
from mistwood.insight.explanation import explain
from mistwood.parsing.frames.frame import take_rows
from mistwood.parsing.inference.columns_file import declarations_of
from mistwood.parsing.inspection import inspect
from mistwood.plot.bars import MAX_BARS
from mistwood.plot.quality import MAX_CLASSES
from mistwood.reporting.figures import image_address
from mistwood.reporting.quality import Quality

_CELLS_SHOWN = 3


def reading_section(model: Any, X: Any) -> dict[str, Any]:
    """How the model reads each column of `X`, and how many cells there are of each kind."""
    inspection = inspect(X, declarations_of(model.schema_, model.columns))
    kinds = sum((Counter(column.counts) for column in inspection.columns), Counter[str]())
    return {"inspection": inspection, "kinds": kinds.most_common(), "cells": kinds.total()}


def quality_section(quality: Quality) -> dict[str, Any]:
    card = quality.card
    side = 2.4 + 0.2 * min(len(card.classes), MAX_CLASSES)
    per_class = card.classes, card.confusion.sum(axis=1), card.precision, card.recall
    return {
        "card": card,
        "basis": quality.basis,
        "scores": {title: getattr(card, name) for name, title in TITLES.items()},
        "commonest": card.confusion.sum(axis=1).max() / card.confusion.sum(),
        "classes": list(zip(*per_class, strict=True)),
        "confusion": image_address(plot.confusion, card, side, side),
        "calibration": image_address(plot.calibration, card, 4.2, 3.6),
    }


def importance_image(model: Any) -> str:
    bars = min(len(model.model_.explained_names), MAX_BARS)
    return image_address(plot.importance, model, 4.5, 1 + 0.22 * bars)


def doubts_section(model: Any, X: Any, doubts: pl.DataFrame, lines: Any) -> list[dict[str, Any]]:
    """Each doubted row, with its place and the cells that count most in the model's answer."""
    if doubts.is_empty():
        return []
    explanation = explain(model, take_rows(X, doubts["row"].to_numpy()))
    return [
        {
            **doubt,
            "place": doubt["row"] if lines is None else lines[doubt["row"]],
            "cells": explanation.for_row(at).head(_CELLS_SHOWN).rows(),
        }
        for at, doubt in enumerate(doubts.iter_rows(named=True))
    ]
