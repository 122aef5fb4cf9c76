"""A bar for each column: its importance, or its contribution to one answer."""

from typing import Any

import polars as pl
from matplotlib.axes import Axes

from mistwood.errors import InputError
from mistwood.insight.explanation import Explanation, fitted_model
from mistwood.model.importance import column_importances
from mistwood.plot.canvas import BLUE, ORANGE, axes, finish, short, top_note

MAX_BARS = 15


def _bars(ax: Axes | None, names: list[str], values: list[float], **style: Any) -> Axes:
    ax = axes(ax, height=1.5 + 0.27 * len(names))
    ax.barh(range(len(names)), values, **style)
    ax.set_yticks(range(len(names)), names)
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.locator_params(axis="x", nbins=5)
    ax.axvline(0, color="black", linewidth=0.8)
    return ax


def importance(source: Any, ax: Axes | None = None) -> Axes:
    """A fitted model's importances, or the frame from `permutation_importance` with its spread."""
    if isinstance(source, pl.DataFrame):
        if not {"column", "importance", "spread"} <= set(source.columns):
            raise InputError("This takes a model, or the frame from permutation_importance.")
        frame, measure = source, "Rise in Brier score when shuffled"
    else:
        model, measure = fitted_model(source), "Share of the gain beyond chance"
        frame = pl.DataFrame(
            {"column": model.explained_names, "importance": column_importances(model)}
        )
    top = frame.sort("importance", descending=True, maintain_order=True).head(MAX_BARS)
    spread = top["spread"].to_list() if "spread" in top.columns else None
    labels = [short(name) for name in top["column"]]
    ax = _bars(ax, labels, top["importance"].to_list(), color=BLUE, xerr=spread)
    ax.set_xlabel(measure)
    return finish(ax, "Importance" + top_note(len(top), len(frame), "columns"))


def contributions(
    explanation: Explanation, row: int = 0, label: Any = None, ax: Axes | None = None
) -> Axes:
    """What each cell of a row adds to the probability of a class, by default the predicted one."""
    if not -len(explanation.values) <= row < len(explanation.values):
        raise InputError(f"There is no row {row}: {len(explanation.values):,} were explained.")
    frame, at = explanation.for_row(row, label), explanation.class_index(label, row)
    top, rest = frame[:MAX_BARS], frame["contribution"][MAX_BARS:]
    names = [f"{short(name, 22)} = {short(cell, 16)}" for name, cell, _ in top.rows()]
    values = top["contribution"].to_list()
    if len(rest):
        names.append(f"the other {len(rest):,} of {len(frame):,} columns")
        values.append(float(rest.sum()))
    ax = _bars(ax, names, values, color=[BLUE if value >= 0 else ORANGE for value in values])
    ax.set_xlabel("Contribution to the probability")
    start, end = explanation.base[at], explanation.probabilities[row, at]
    return finish(ax, f"{short(explanation.classes[at])}\nfrom a base of {start:.1%} to {end:.1%}")
