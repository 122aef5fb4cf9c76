"""Accuracy against damage."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import polars as pl

from mistwood.errors import InputError
from mistwood.experiments.comparison import Condition

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_accuracy(
    means: pl.DataFrame, conditions: Mapping[str, Condition], damage: str | None, ax: "Axes | None"
) -> "Axes":
    """A line for each contender along one kind of damage, or else a point for each condition."""
    kinds = sorted({kind for condition in conditions.values() for kind in _shares(condition)})
    if damage is not None and damage not in kinds:
        raise InputError(f"this comparison has no damage named {damage!r}")
    kind = damage or (kinds[0] if len(kinds) == 1 else None)
    places = _places(conditions, kind)
    ax = _new_axes() if ax is None else ax
    for (name,), rows in means.group_by("contender", maintain_order=True):
        accuracy = dict(rows.select("condition", "accuracy").rows())
        heights = [100 * accuracy[condition] for condition in places]
        ax.plot(list(places.values()), heights, "o-" if kind else "o", label=name)
    if kind is None:
        ax.set_xticks(list(places.values()), list(places), rotation=30, ha="right")
    ax.set_xlabel(f"{kind.replace('_', ' ').capitalize()} (%)" if kind else "Condition")
    ax.set_ylabel("Accuracy (%)")
    ax.legend()
    return ax


def _shares(condition: Condition) -> dict[str, float]:
    return {kind: share for kind, share in condition.damage.items() if kind != "outlier_severity"}


def _places(conditions: Mapping[str, Condition], kind: str | None) -> dict[str, float]:
    """Where each condition that is drawn stands on the horizontal axis, from left to right."""
    if kind is None:
        return {name: at for at, name in enumerate(conditions)}
    alone = {name: each for name, each in conditions.items() if _shares(each).keys() <= {kind}}
    places = {name: 100 * each.damage.get(kind, 0) for name, each in alone.items()}
    return dict(sorted(places.items(), key=lambda item: item[1]))


def _new_axes() -> "Axes":
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained")[1]
