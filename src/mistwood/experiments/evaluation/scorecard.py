"""The result of an evaluation, as text, a frame or plain data."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from mistwood.arrays import Bools, Floats
from mistwood.errors import printable
from mistwood.experiments.evaluation import metrics
from mistwood.experiments.evaluation.outcomes import Outcomes

TITLES = {
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "roc_auc": "ROC AUC",
    "log_loss": "Log loss",
    "brier": "Brier score",
}
_REPEATS = ("repeated_rows", "unrepeated_accuracy")


@dataclass(frozen=True, eq=False, repr=False)
class Scorecard:
    """Scores over all tested rows together. A score that is undefined is NaN.

    `precision`, `recall` and both sides of `confusion` follow `classes`. The confusion matrix has
    true classes down and predictions across, and counts each row once however many repeats ran.
    `accuracy_interval` is a 95% interval that takes rows to be independent.

    `repeated_rows` counts the tested rows that had an equal among their fold's training rows, and
    `unrepeated_accuracy` is the accuracy on the rest. Without folds they are None and NaN.
    `outcomes` holds the answer for each tested row, and is left out of `to_dict`.
    """

    method: str
    n_rows: int
    classes: list[Any]
    accuracy: float
    accuracy_interval: tuple[float, float]
    balanced_accuracy: float
    roc_auc: float
    log_loss: float
    brier: float
    precision: Floats  # (n_classes,)
    recall: Floats  # (n_classes,)
    confusion: Floats  # (n_classes, n_classes)
    notes: list[str]
    repeated_rows: int | None = None
    unrepeated_accuracy: float = math.nan
    outcomes: Outcomes | None = None

    def to_dict(self) -> dict[str, Any]:
        """Plain data that is ready for JSON, with None for undefined scores."""
        return {name: _plain(value) for name, value in vars(self).items() if name != "outcomes"}

    def to_json(self) -> str:
        """`to_dict` as JSON."""
        return json.dumps(self.to_dict(), indent=2)

    def to_frame(self) -> pl.DataFrame:
        """A row for each figure: `metric`, `class`, `predicted` (for confusion) and `value`."""
        names = [str(label) for label in self.classes]
        overall = {name: getattr(self, name) for name in (*TITLES, *_REPEATS)}
        overall["accuracy_low"], overall["accuracy_high"] = self.accuracy_interval
        rows: list[tuple[Any, ...]] = [(name, None, None, value) for name, value in overall.items()]
        for metric, values in (("precision", self.precision), ("recall", self.recall)):
            rows += [(metric, name, None, values[code]) for code, name in enumerate(names)]
        for (true, predicted), count in np.ndenumerate(self.confusion):
            rows.append(("confusion", names[true], names[predicted], count))
        schema = {"metric": str, "class": str, "predicted": str, "value": float}
        return pl.DataFrame(rows, schema=schema, orient="row").fill_nan(None)

    def __repr__(self) -> str:
        heading = f"{self.method}, {self.n_rows:,} rows"
        blocks = [heading, self._overall(), self._per_class(), self._matrix()]
        return "\n\n".join([*blocks, *map(printable, self.notes)])

    def _overall(self) -> str:
        lines = align(
            [[title, format_score(getattr(self, name))] for name, title in TITLES.items()]
        )
        low, high = self.accuracy_interval
        lines[0] += (
            f"  ({metrics.CONFIDENCE:.0%} interval {format_score(low)} to {format_score(high)})"
        )
        if self.repeated_rows:
            lines.insert(
                1,
                f"  on unrepeated rows: {format_score(self.unrepeated_accuracy)} "
                f"({self.repeated_rows:,} of the tested rows had a copy in training)",
            )
        return "\n".join(lines)

    def _per_class(self) -> str:
        columns = self.classes, self.confusion.sum(axis=1), self.precision, self.recall
        rows = [
            [str(label), _count(count), format_score(precision), format_score(recall)]
            for label, count, precision, recall in zip(*columns, strict=True)
        ]
        return "\n".join(align([["Class", "Rows", "Precision", "Recall"], *rows]))

    def _matrix(self) -> str:
        names = [str(label) for label in self.classes]
        rows = [[name, *map(_count, self.confusion[code])] for code, name in enumerate(names)]
        return "\n".join(align([["True \\ predicted", *names], *rows]))


def score(
    outcomes: Outcomes, classes: list[Any], method: str, notes: list[str], repeats: int = 1
) -> Scorecard:
    """Work out every score of `outcomes`, in which each row was tested `repeats` times."""
    row_weights = np.bincount(outcomes.row, outcomes.weight).astype(np.float64)
    accuracy = metrics.accuracy(outcomes)
    precision, recall = metrics.precision_and_recall(outcomes, len(classes))
    return Scorecard(
        method=method,
        n_rows=len(np.unique(outcomes.row)),
        classes=classes,
        accuracy=accuracy,
        accuracy_interval=metrics.accuracy_interval(accuracy, row_weights),
        balanced_accuracy=float(np.nanmean(recall)),
        roc_auc=metrics.roc_auc(outcomes),
        log_loss=metrics.log_loss(outcomes),
        brier=metrics.brier(outcomes),
        precision=precision,
        recall=recall,
        confusion=metrics.confusion(outcomes, len(classes)) / repeats,
        notes=notes,
        outcomes=outcomes,
    )


def with_repeats(card: Scorecard, outcomes: Outcomes, seen: Bools | None) -> Scorecard:
    """`card` with the figures on repeated rows, which `seen` marks among `outcomes`."""
    if seen is None:
        return card
    fresh = outcomes._replace(weight=outcomes.weight * ~seen)
    return replace(
        card,
        repeated_rows=len(np.unique(outcomes.row[seen])),
        unrepeated_accuracy=metrics.accuracy(fresh) if fresh.weight.any() else math.nan,
    )


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return None if math.isnan(value) else float(value)
    return value if isinstance(value, str | int | None) else str(value)


def format_score(value: float) -> str:
    """Three decimals, or a dash for an undefined score."""
    return "-" if math.isnan(value) else f"{value:.3f}"


def _count(value: float) -> str:
    return f"{value:,.1f}".removesuffix(".0")


def align(rows: Sequence[Sequence[str]]) -> list[str]:
    """Names to the left, figures to the right."""
    rows = [[printable(cell) for cell in row] for row in rows]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return ["  ".join([name.ljust(first), *map(str.rjust, rest, widths)]) for name, *rest in rows]
