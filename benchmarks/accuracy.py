"""Cross-validated accuracy of mistwood and its peers, on clean and damaged tables.

Everything runs on one thread with default settings, except CatBoost: 250 rounds and 32 bins.
A peer is named `learner` (NaN for blanks, midpoints), `learner+imputer` or `learner+bounds`.
"""

import argparse
import warnings
from pathlib import Path
from typing import Any

import polars as pl
import suites
from markdown_tables import print_table
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

import mistwood
from mistwood.estimators.catalogue import KINDS, estimator_class
from mistwood.experiments.comparison import CONDITIONS, Contender
from mistwood.experiments.flattening import Flatten
from mistwood.experiments.standings import Duel, duel, overall_means

OURS = "mistwood"
BASELINE = "forest"
CATBOOST_NOTE = "CatBoost runs 250 rounds with 32 bins, in place of its much slower defaults."


def lightgbm() -> Any:
    from lightgbm import LGBMClassifier

    return LGBMClassifier(n_jobs=1, verbose=-1)


def catboost() -> Any:
    from catboost import CatBoostClassifier

    quiet = {"verbose": False, "allow_writing_files": False}
    return CatBoostClassifier(iterations=250, border_count=32, thread_count=1, **quiet)


PEERS = {
    "forest": RandomForestClassifier,
    "extra-trees": ExtraTreesClassifier,
    "lightgbm": lightgbm,
    "catboost": catboost,
}
FORMS = {
    "": Flatten(),
    "+imputer": make_pipeline(Flatten(), IterativeImputer(keep_empty_features=True)),
    "+bounds": Flatten("bounds"),
}
CONTENDERS = [OURS, *(peer + form for peer in PEERS for form in FORMS)]


def make_contender(name: str) -> Contender:
    if name == OURS:
        return Contender(mistwood.FuzzyForestClassifier(n_jobs=1))
    if name in KINDS:
        return Contender(estimator_class(name)())
    peer, plus, form = name.partition("+")
    return Contender(PEERS[peer](), FORMS[plus + form])


def print_means(means: pl.DataFrame, title: str, metric: str, style: str) -> None:
    wide = means.pivot("condition", index="contender", values=metric)
    rows = [[name, *(format(value, style) for value in values)] for name, *values in wide.rows()]
    print_table(title, ["", *wide.columns[1:]], rows)


def best_peers(means: pl.DataFrame) -> dict[str, str]:
    """For each condition, the peer and form with the highest mean. The plainest form wins ties."""
    peers = means.filter(pl.col("contender") != OURS).group_by("condition", maintain_order=True)
    return dict(peers.agg(pl.col("contender").get(pl.col("accuracy").arg_max())).rows())


def print_duels(results: pl.DataFrame, title: str, rivals: dict[str, str]) -> None:
    header = ["Condition", "Against", "Lead", "Wins", "Losses", "Wilcoxon p", "Tables lost"]
    rows = [
        [condition, rival, *duel_cells(duel(results, condition, OURS, rival))]
        for condition, rival in rivals.items()
    ]
    print_table(title, header, rows)


def duel_cells(result: Duel) -> list[str]:
    lost = sorted((lead, table) for table, lead in result.leads.items() if lead < 0)
    tables = ", ".join(f"{table} {100 * lead:.1f}" for lead, table in lost)
    lead = f"{100 * result.mean_lead:+.2f}"
    return [lead, str(result.wins), str(result.losses), f"{result.p_value:.2g}", tables]


def print_report(results: pl.DataFrame) -> None:
    means, names = overall_means(results), set(results["contender"])
    print_means(means, "Accuracy", "accuracy", ".2%")
    print_means(means, "Brier score (lower is better)", "brier", ".4f")
    if {OURS, BASELINE} <= names:
        rivals = dict.fromkeys(means["condition"], BASELINE)
        print_duels(results, "Lead over scikit-learn's plain forest, in points", rivals)
    if OURS in names and names - {OURS, BASELINE}:
        print_duels(results, "Lead over the best peer, in points", best_peers(means))
    if any(name.startswith("catboost") for name in names):
        print(CATBOOST_NOTE)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    suites.add_arguments(parser)
    parser.add_argument("--suite", choices=suites.SUITES, default="small")
    parser.add_argument("--conditions", nargs="+", choices=CONDITIONS, default=list(CONDITIONS))
    parser.add_argument(
        "--contenders", nargs="+", choices=[*CONTENDERS, *KINDS], default=CONTENDERS
    )
    parser.add_argument("--seeds", type=int, default=3, help="how many (default: 3)")
    parser.add_argument("--folds", type=int, default=5)
    parser.add_argument("--cache", type=Path, default=Path(".accuracy_cache"), metavar="FOLDER")
    parser.add_argument("--csv", type=Path, metavar="FILE", help="also write every fold's scores")
    arguments = parser.parse_args()
    if arguments.seeds < 1:
        parser.error("--seeds must be at least 1")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    warnings.simplefilter("ignore", ConvergenceWarning)  # the imputer stops at its default rounds
    warnings.filterwarnings("ignore", "X does not have valid feature names")  # LightGBM's own
    contenders = {name: make_contender(name) for name in arguments.contenders}
    tables = dict(suites.load_suite(arguments.data, arguments.suite, arguments.tables))
    with threadpool_limits(1):
        results = mistwood.compare(
            contenders,
            tables,
            conditions={name: CONDITIONS[name] for name in arguments.conditions},
            folds=arguments.folds,
            repeats=arguments.seeds,
            cache=arguments.cache,
            progress=True,
        ).to_frame()
    if arguments.csv:
        results.write_csv(arguments.csv)
    sizes = f"tables: {len(tables)}, folds: {arguments.folds}, seeds: {arguments.seeds}"
    print(f"## The {arguments.suite} suite ({sizes})\n")
    print_report(results)


if __name__ == "__main__":
    main()
