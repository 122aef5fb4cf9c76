"""What each step of the default forest adds, and how honest its out-of-bag score is.

One step is switched off at a time, on the small suite, under the condition where it should matter.
Nothing is cached, since a cache cannot tell a patched forest from a whole one.
"""

import argparse
from collections.abc import Callable
from contextlib import nullcontext
from functools import cache, partial
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
import polars as pl
import suites
from markdown_tables import print_table
from threadpoolctl import threadpool_limits

import mistwood
from mistwood.encoding.scores import encoder
from mistwood.experiments.comparison import CONDITIONS
from mistwood.experiments.comparison.significance import overall_means, paired_result
from mistwood.learners.fuzzy_forest.learner import RampLearner

Tables = dict[str, suites.Table]
Forest = partial(mistwood.FuzzyForestClassifier, n_jobs=1)


class Step(NamedTuple):
    """Switched off by `settings` for the estimator, or inside the context that `bypass` makes."""

    condition: str
    settings: dict[str, Any] | None = None
    bypass: Callable[[], Any] = nullcontext


def untuned(_: RampLearner, oob: Any, __: Any) -> Any:
    return oob


STEPS = {
    "projections": Step("clean", {"oblique": False}),
    "ramps": Step("clean", {"fuzziness": 0}),
    "imputation": Step("missing", bypass=lambda: patch.object(encoder, "impute", lambda *_: None)),
    "tuning": Step(
        "wrong-labels", bypass=lambda: patch.object(RampLearner, "tune_voting", untuned)
    ),
}


def score(tables: Tables, name: str, step: Step) -> pl.DataFrame:
    models = {name: Forest(**step.settings or {})}
    conditions = {step.condition: CONDITIONS[step.condition]}
    with step.bypass():
        return mistwood.compare(models, tables, conditions=conditions, progress=True).to_frame()


def step_row(name: str, results: pl.DataFrame) -> list[str]:
    condition, means = STEPS[name].condition, overall_means(results)
    result = paired_result(results, condition, "with", "without")
    return [
        name,
        condition,
        *(f"{value:.2%}" for value in means["accuracy"]),
        f"{100 * result.mean_lead:+.2f}",
        f"{result.p_value:.2g}",
        *(f"{value:.4f}" for value in means["brier"]),
    ]


def report_out_of_bag(tables: Tables, clean: pl.DataFrame) -> None:
    validated = dict(clean.group_by("table").agg(pl.col("accuracy").mean()).rows())
    scores = {name: out_of_bag_score(*table) for name, table in tables.items()}
    gaps = 100 * np.array([scores[name] - validated[name] for name in tables])
    rng = np.random.default_rng(0)
    noise = [
        out_of_bag_score(rng.normal(size=(100, 200)), rng.permutation(100) % 2, n_estimators=5)
        for _ in range(50)
    ]
    rows = [
        ["Mean of oob_score_ less cross-validation, in points", f"{gaps.mean():+.2f}"],
        ["Mean absolute gap, in points", f"{np.abs(gaps).mean():.2f}"],
        ["Two random classes, 100 rows, 200 columns, 5 trees", f"{np.mean(noise):.1%}"],
    ]
    print_table("The out-of-bag score", ["", "Measured"], rows)


def out_of_bag_score(X: Any, y: Any, **settings: Any) -> float:
    return float(Forest(oob_score=True, random_state=0, **settings).fit(X, y).oob_score_)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    suites.add_arguments(parser)
    arguments = parser.parse_args()
    tables = dict(suites.load_suite(arguments.data, "small", arguments.tables))
    whole = cache(lambda condition: score(tables, "with", Step(condition)))
    with threadpool_limits(1):
        report_out_of_bag(tables, whole("clean"))
        rows = [
            step_row(name, pl.concat([whole(step.condition), score(tables, "without", step)]))
            for name, step in STEPS.items()
        ]
    header = ["Step", "Condition", "With", "Without", "Gain", "p", "Brier with", "Brier without"]
    print_table("What each step adds", header, rows)


if __name__ == "__main__":
    main()
