"""The three experiments of the RLID3 patent application, CN105843971A, on a folder of tables.

The patent tests on one tenth of a table. Here each tenth takes its turn, as ten folds.
"""

from itertools import pairwise
from typing import Any, Self

import numpy as np
import polars as pl
import studies
from markdown_tables import print_table
from sklearn.base import BaseEstimator, clone
from studies import Finding

from mistwood import RLID3Classifier, RLID3EnsembleClassifier
from mistwood.experiments.comparison import CONDITIONS, Contender
from mistwood.experiments.comparison.runner import score_contenders
from mistwood.experiments.comparison.significance import paired_result

STAGES = {"40%": 4 / 9, "+30%": 7 / 9, "+20%": 1.0}  # each one's end, in the training rows
MEMBERS = ["member 1", "member 2", "member 3"]
AT_ONCE = "at once"


class Staged(BaseEstimator):
    """Learns the shuffled training rows in the first `stages` of the patent's batches."""

    def __init__(self, model: Any, stages: int, random_state: int | None = None) -> None:
        self.model, self.stages, self.random_state = model, stages, random_state

    def fit(self, X: pl.DataFrame, y: np.ndarray) -> Self:
        order = np.random.default_rng(self.random_state).permutation(len(y))
        batches = np.split(order, [round(end * len(y)) for end in STAGES.values()])
        self.model_ = clone(self.model).set_params(incremental=True)
        for rows in batches[: self.stages]:
            self.model_.partial_fit(X[rows], y[rows])
        return self

    def predict(self, X: pl.DataFrame) -> np.ndarray:
        return self.model_.predict(X)


class Member(BaseEstimator):
    """Answers as one member of an ensemble does."""

    def __init__(self, model: Any, member: int) -> None:
        self.model, self.member = model, member

    def fit(self, X: pl.DataFrame, y: np.ndarray) -> Self:
        self.model_ = clone(self.model).fit(X, y)
        return self

    def predict(self, X: pl.DataFrame) -> np.ndarray:
        return self.model_.classes_[self.model_.weight_matrix(X)[:, self.member].argmax(axis=1)]


def in_stages(model: Any) -> dict[str, Any]:
    return {name: Staged(model, at + 1) for at, name in enumerate(STAGES)} | {AT_ONCE: model}


def by_split(results: pl.DataFrame) -> pl.DataFrame:
    return results.pivot("contender", index=["table", "seed", "fold"], values="accuracy")


def stage_findings(learner: str, results: pl.DataFrame) -> list[Finding]:
    splits, means = by_split(results), studies.by_table(results)
    steps = pl.concat(splits[after] > splits[before] for before, after in pairwise(STAGES))
    ahead = {stage: (means[stage] > means[AT_ONCE]).sum() for stage in STAGES}
    counts = ", ".join(f"{stage} on {tables}" for stage, tables in ahead.items())
    return [
        (
            f"{learner}: an increment does not always raise accuracy",
            f"{steps.sum()} of {len(steps)} increments raised it",
            not steps.all(),
        ),
        (
            f"{learner}: no stage always beats training at once",
            f"Of {len(means)} tables, ahead: {counts}",
            max(ahead.values()) < len(means),
        ),
    ]


def ensemble_finding(results: pl.DataFrame) -> Finding:
    is_worse = pl.col("ensemble") < pl.max_horizontal(MEMBERS)
    splits, means = by_split(results), studies.by_table(results)
    worse = len(splits.filter(is_worse))
    paired = [paired_result(results, "clean", "ensemble", member) for member in MEMBERS]
    leads = ", ".join(f"{100 * each.mean_lead:+.2f} (p = {each.p_value:.2g})" for each in paired)
    figures = (
        f"Behind its best member in {worse} of {len(splits)} splits and in the mean of "
        f"{len(means.filter(is_worse))} of {len(means)} tables. Lead over each in points: {leads}"
    )
    return "The ensemble is never worse than its members", figures, not worse


def main() -> None:
    arguments = studies.make_parser(__doc__).parse_args()
    tables = studies.load_tables(arguments)

    def run(title: str, models: dict[str, Any]) -> pl.DataFrame:
        results = score_contenders(
            {name: Contender(model) for name, model in models.items()},
            tables,
            {"clean": CONDITIONS["clean"]},
            folds=arguments.folds or 10,
            seeds=range(arguments.repeats or 1),
            cache=arguments.cache,
            progress=True,
        )
        means = studies.by_table(results)
        rows = [[name, *(f"{value:.1%}" for value in values)] for name, *values in means.rows()]
        print_table(title, ["Table", *models], rows)
        return results

    ensemble = RLID3EnsembleClassifier(len(MEMBERS), n_jobs=1)
    members = {name: Member(ensemble, at) for at, name in enumerate(MEMBERS)}
    findings = [
        *stage_findings("One tree", run("1. One tree in stages", in_stages(RLID3Classifier()))),
        ensemble_finding(run("2. Members and their ensemble", members | {"ensemble": ensemble})),
        *stage_findings("Ensemble", run("3. The ensemble in stages", in_stages(ensemble))),
    ]
    studies.print_findings(findings)


if __name__ == "__main__":
    main()
