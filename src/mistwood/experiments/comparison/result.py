"""The result of a comparison, as text, frames, plain data or a plot."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import polars as pl

from mistwood.errors import InputError, printable
from mistwood.experiments.comparison import Condition, significance
from mistwood.experiments.comparison.significance import PairwiseTest, overall_means
from mistwood.experiments.evaluation.scorecard import align, format_score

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
    n_rows: int | None = None  # the rows of the table, if there is only one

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
        rows = [(name, *test) for name in self.conditions for test in self._tests(name)]
        return pl.DataFrame(rows, schema=_TEST_SCHEMA, orient="row")

    def friedman(self) -> dict[str, float | None]:
        """Friedman's p-value by condition, or None without three contenders and two tables."""
        return {name: significance.friedman(self._under(name)) for name in self.conditions}

    def verdicts(self) -> dict[str, str]:
        """Who did best under each condition, and whether it could be luck."""
        leaders = self.ranks().unique("condition", keep="first", maintain_order=True)
        return {
            name: verdict(best, accuracy, self._tests(name), self._count("table"))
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

    def _tests(self, condition: str) -> list[significance.PairwiseTest]:
        return significance.pairwise_tests(self._under(condition), self.folds, self.n_rows)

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


LEVEL = 0.05
MIN_TABLES = 6  # with fewer, Wilcoxon's test cannot reach LEVEL


def verdict(
    best: str, accuracy: float, pairwise_tests: Sequence[PairwiseTest], n_tables: int
) -> str:
    """How the most accurate contender stands against each of the others."""
    average = " on average" if n_tables > 1 else ""
    right = f"{accuracy:.1%} of unseen rows right{average}"
    if not pairwise_tests:
        return printable(f"{best} got {right}.")
    own = [test for test in pairwise_tests if test.contender == best]
    lines = [f"{best} did best, with {right}.", *(_sentence(test, n_tables) for test in own)]
    if 1 < n_tables < MIN_TABLES:
        lines.append(f"It takes at least {MIN_TABLES} tables to rule out luck across tables.")
    return "\n".join(map(printable, lines))


def _sentence(test: PairwiseTest, n_tables: int) -> str:
    if not test.wins and not test.losses:
        return f"It tied with {test.rival}."
    size = f"{100 * test.lead:.1f} more rows in 100"
    tally = f", ahead on {test.wins} of {n_tables} tables" if n_tables > 1 else ""
    if test.p_adjusted < LEVEL:
        return f"It is better than {test.rival}: {size}{tally}, which is unlikely to be luck."
    return f"It is too close to call against {test.rival}: {size}{tally}, which could be luck."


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
