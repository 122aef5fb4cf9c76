"""A scorecard's confusion matrix and calibration."""

import numpy as np
from matplotlib.axes import Axes

from mistwood.errors import InputError
from mistwood.experiments.evaluation.scorecard import Scorecard
from mistwood.plot.canvas import BLUE, GREY, axes, finish, largest, name_ticks, short, top_note

MAX_CLASSES = 15
BINS = 10


def confusion(scorecard: Scorecard, ax: Axes | None = None) -> Axes:
    """Counts of true against predicted classes, shaded by their share of the true class."""
    totals = scorecard.confusion.sum(axis=1)
    kept = largest(totals, MAX_CLASSES)
    counts = scorecard.confusion[np.ix_(kept, kept)]
    shares = counts / np.maximum(totals[kept, None], 1e-12)
    ax = axes(ax, 4.5 + 0.22 * len(kept), 3.5 + 0.22 * len(kept))
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    size = "medium" if len(kept) <= 6 else "x-small"
    for true, said in np.argwhere(counts).tolist():
        count, colour = counts[true, said], "white" if shares[true, said] > 0.55 else "black"
        text = f"{count:,.0f}" if count >= 1 else f"{count:.1g}"
        ax.text(said, true, text, ha="center", va="center", color=colour, size=size)
    names = [scorecard.classes[at] for at in kept]
    name_ticks(ax, names)
    ax.set_yticks(range(len(names)), [short(name, 18) for name in names])
    ax.set(xlabel="Predicted", ylabel="True")
    return finish(ax, "Confusion" + top_note(len(kept), len(totals), "classes, by rows"))


def calibration(scorecard: Scorecard, ax: Axes | None = None) -> Axes:
    """Stated probability against what happened, in ten bins whose points grow with their rows.

    With two classes it follows the second, and with more each row's most probable class.
    """
    outcomes = scorecard.outcomes
    if outcomes is None or outcomes.probabilities is None:
        raise InputError("Calibration needs the scorecard of a model that gives probabilities.")
    proba, binary = outcomes.probabilities, len(scorecard.classes) == 2
    followed = np.ones(len(proba), int) if binary else proba.argmax(axis=1)
    stated = proba[np.arange(len(proba)), followed]
    bins = np.minimum((stated * BINS).astype(int), BINS - 1)
    weights = np.bincount(bins, outcomes.weight)
    filled = weights > 0
    said, seen = (
        np.bincount(bins, outcomes.weight * each)[filled] / weights[filled]
        for each in (stated, outcomes.truth == followed)
    )
    ax = axes(ax, 4.8, 4.4)
    ax.plot([0, 1], [0, 1], "--", color=GREY)
    ax.plot(said, seen, color=BLUE)
    ax.scatter(said, seen, 12 + 150 * weights[filled] / weights.max(), color=BLUE)
    subject = short(scorecard.classes[1]) if binary else "the likeliest class"
    ax.set(xlabel=f"Probability of {subject}", ylabel="Share of rows in that class")
    return finish(ax, "Calibration\n(larger points hold more rows)")
