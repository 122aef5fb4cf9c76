"""The result of a comparison, as text, frames, plain data or a plot."""

import json
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import polars as pl

from mistwood.experiments import significance
from mistwood.experiments.comparison import Condition
from mistwood.experiments.plotting import plot_accuracy
from mistwood.experiments.scorecard import align, format_score
from mistwood.experiments.standings import overall_means
from mistwood.experiments.verdict import verdict

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_TEST_SCHEMA = {
    **dict.fromkeys(("condition", "contender", "rival"), pl.String()),
    "lead": pl.Float64(),
    **dict.fromkeys(("wins", "losses"), pl.Int64()),
    **dict.fromkeys(("p_value", "p_adjusted", "p_ranks"), pl.Float64()),
}


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Every fold's scores, and what follows from them. Printed, it gives a verdict."""

    scores: pl.DataFrame
    conditions: dict[str, Condition]
    folds: int
    n_rows: int | None = None
    """The rows of the table, if there is only one."""

    def to_frame(self) -> pl.DataFrame:
        """A row for each table, condition, contender, seed and fold."""
        return self.scores

    def ranks(self) -> pl.DataFrame:
        """Mean accuracy, rank, Brier score and seconds for each condition and contender."""
        return significance.ranking(self.scores)

    def tests(self) -> pl.DataFrame:
        """A row for each condition and pair of contenders, the more accurate first.

        `p_value` is Wilcoxon's across tables, or the corrected t-test's on one table, and
        `p_adjusted` is that after Benjamini-Hochberg over the condition's pairs. `p_ranks` is
        Friedman's post-hoc test, adjusted likewise. `wins` and `losses` count tables.
        """
        rows = [(name, *gap) for name in self.conditions for gap in self._gaps(name)]
        return pl.DataFrame(rows, schema=_TEST_SCHEMA, orient="row")

    def friedman(self) -> dict[str, float | None]:
        """Friedman's p-value by condition, or None without three contenders and two tables."""
        return {name: significance.friedman(self._under(name)) for name in self.conditions}

    def verdicts(self) -> dict[str, str]:
        """Who did best under each condition, and whether it could be luck."""
        leaders = self.ranks().unique("condition", keep="first", maintain_order=True)
        return {
            name: verdict(best, accuracy, self._gaps(name), self._count("table"))
            for name, best, accuracy in leaders.select("condition", "contender", "accuracy").rows()
        }

    def to_dict(self) -> dict[str, Any]:
        """Plain data that is ready for JSON, with None for undefined scores."""
        frames = {"ranks": self.ranks(), "tests": self.tests(), "scores": self.scores}
        facts = {"method": self._method(), "verdicts": self.verdicts(), "friedman": self.friedman()}
        return facts | {name: frame.fill_nan(None).to_dicts() for name, frame in frames.items()}

    def to_json(self) -> str:
        """`to_dict` as JSON."""
        return json.dumps(self.to_dict(), indent=2)

    def plot(self, ax: "Axes | None" = None, damage: str | None = None) -> "Axes":
        """Draw accuracy against damage on `ax`, or on a new figure. `damage` picks one kind."""
        return plot_accuracy(overall_means(self.scores), self.conditions, damage, ax)

    def __repr__(self) -> str:
        blocks, ranks, friedman = [self._method()], self.ranks(), self.friedman()
        for name, words in self.verdicts().items():
            blocks += [_standings(name, ranks.filter(condition=name)), words]
            if friedman[name] is not None:
                blocks.append(f"Friedman's test that all rank alike: p = {friedman[name]:.2g}")
        return "\n\n".join(blocks)

    def _under(self, condition: str) -> pl.DataFrame:
        return self.scores.filter(condition=condition)

    def _gaps(self, condition: str) -> list[significance.Gap]:
        return significance.gaps(self._under(condition), self.folds, self.n_rows)

    def _count(self, column: str) -> int:
        return self.scores[column].n_unique()

    def _method(self) -> str:
        repeats, n_tables = self._count("seed"), self._count("table")
        times = f", repeated {repeats} times" if repeats > 1 else ""
        tables = f", on {n_tables} tables" if n_tables > 1 else ""
        return f"{self.folds}-fold cross-validation{times}{tables}, with the same folds for all"


def _standings(condition: str, ranks: pl.DataFrame) -> str:
    rows = [
        [name, f"{accuracy:.1%}", f"{rank:.3g}", format_score(brier), f"{seconds:.2f}"]
        for name, accuracy, rank, brier, seconds in ranks.drop("condition").rows()
    ]
    return "\n".join(align([[f"[{condition}]", "Accuracy", "Rank", "Brier", "Seconds"], *rows]))
