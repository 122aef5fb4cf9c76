"""The six experiments of Bonissone and others, "A fuzzy random forest", on a folder of tables."""

import argparse
import warnings
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl
import studies
from markdown_tables import print_table
from sklearn.base import BaseEstimator
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier, RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from studies import Finding
from threadpoolctl import threadpool_limits

from mistwood import FuzzyID3Classifier, FuzzyID3ForestClassifier
from mistwood.experiments.comparison import Condition, Contender
from mistwood.experiments.comparison.runner import score_contenders
from mistwood.experiments.comparison.significance import (
    TIE_DIGITS,
    friedman,
    paired_result,
    pairwise_tests,
    ranking,
    table_means,
)
from mistwood.experiments.flattening import Flatten
from mistwood.voting.combiners import COMBINERS, MEMBERSHIP

OURS = FuzzyID3ForestClassifier().combiner
PUBLISHED = [name for name in COMBINERS if name != "soft"]
UNWEIGHTED = ["SM1", "SM2"]
USING_MU = [name for name in PUBLISHED if COMBINERS[name].weighting == MEMBERSHIP]
LEVEL = 0.05

CLEAN = {"clean": Condition({})}
IMPERFECT = {
    f"{kind} {share:.0%}": Condition(damage)
    for share in (0.05, 0.15, 0.3)
    for kind, damage in {
        "missing": {"missing": share},
        "fuzzy": {"fuzzy_sets": share},
        # Blanks fall on fuzzy cells too, so more are made than stay.
        "both": {"missing": share / 2, "fuzzy_sets": share / (2 - share)},
    }.items()
}
OUTLIERS = {
    f"outliers k={k}": Condition({"outliers": 0.01, "outlier_severity": k}, train_rows_only=True)
    for k in (1.5, 3, 6)
}
WRONG_LABELS = {"wrong labels": Condition({"wrong_labels": 0.1}, train_rows_only=True)}
NUMBERS = make_pipeline(Flatten(), SimpleImputer(strategy="median"), StandardScaler())


class SharedForest(BaseEstimator):
    """One combiner of a forest that is grown once for all the combiners of a fold."""

    latest: ClassVar[dict[str, Any]] = {}

    def __init__(self, forest: Any, combiner: str) -> None:
        self.forest, self.combiner = forest, combiner

    def fit(self, X: pl.DataFrame, y: np.ndarray) -> Self:
        if self.latest.get("X") is not X:
            self.latest.update(X=X, forest=self.forest.fit(X, y))
        self.forest_ = self.latest["forest"]
        return self

    def predict(self, X: pl.DataFrame) -> np.ndarray:
        return self.forest_.set_params(combiner=self.combiner).predict(X)


def rivals(trees: int) -> list[tuple[str, tuple[int, int], dict[str, Contender]]]:
    """Experiments 4 to 6: the title, the repeats and folds, and whom the forest meets."""
    pruned = DecisionTreeClassifier(ccp_alpha=0.01)
    forest, boosting = RandomForestClassifier(trees), AdaBoostClassifier(pruned, n_estimators=trees)
    longer = round(2.5 * trees)
    bagging = FuzzyID3ForestClassifier(trees, combiner="SM1", max_features=None, n_jobs=1)
    same_base = {
        "fuzzy tree": Contender(FuzzyID3Classifier()),
        "bagged fuzzy trees": Contender(bagging),
    } | _on_numbers(
        {
            "boosted fuzzy trees": AdaBoostClassifier(FuzzyID3Classifier(), n_estimators=trees),
            "random forest": forest,
        }
    )
    classifiers = {
        "CART": DecisionTreeClassifier(),
        "naive Bayes": GaussianNB(),
        "perceptron": MLPClassifier(),
        "nearest neighbours": KNeighborsClassifier(),
        f"boosting {trees}": boosting,
    }
    ensembles = {
        "pruned CART": pruned,
        "bagging": BaggingClassifier(n_estimators=trees),
        "random forest": forest,
        f"boosting {trees}": boosting,
        f"boosting {longer}": AdaBoostClassifier(pruned, n_estimators=longer),
    }
    return [
        ("4. The same base learner", (4, 5), same_base),
        ("5. Other classifiers", (10, 10), _on_numbers(classifiers)),
        ("6. Other ensembles", (1, 10), _on_numbers(ensembles)),
    ]


def _on_numbers(models: dict[str, Any]) -> dict[str, Contender]:
    return {name: Contender(model, NUMBERS) for name, model in models.items()}


def against_clean(results: pl.DataFrame, title: str) -> pl.DataFrame:
    """Print and return what each condition costs the default combiner."""
    own = results.filter(contender=OURS)
    own = own.with_columns(contender=pl.col("condition"), condition=pl.lit("all"))
    means, rows = studies.by_table(own), []
    for name in means.columns[2:]:
        clean, damaged = means["clean"], means[name]
        loss, rise = (1 - damaged / clean).mean(), (1 - damaged.mean()) / (1 - clean).mean() - 1
        rows.append(
            (name, damaged.mean(), loss, rise, paired_result(own, "all", name, "clean").p_value)
        )
    header = ["Damage", "Accuracy", "Relative loss", "Relative rise in error", "Wilcoxon p"]
    lines = [[n, f"{a:.2%}", f"{lo:.1%}", f"{r:+.1%}", f"{p:.2g}"] for n, a, lo, r, p in rows]
    print_table(f"{title} (clean: {means['clean'].mean():.2%})", header, lines)
    return pl.DataFrame(rows, ["condition", "accuracy", "loss", "rise", "p"], orient="row")


def falls_slowly(costs: pl.DataFrame) -> Finding:
    """Slowly is taken to mean that the relative loss is under half the share of damaged cells."""
    shares = pl.Series([int(name.split()[-1][:-1]) / 100 for name in costs["condition"]])
    slow = costs["loss"] < shares / 2
    figures = (
        f"The loss is under half the damaged share in {slow.sum()} of {len(slow)} conditions, "
        f"and at most {costs['loss'].max():.1%}"
    )
    return "Accuracy falls slowly under imperfect cells", figures, slow.all()


def outliers_are_harmless(costs: pl.DataFrame, n_tables: int) -> Finding:
    figures = "Wilcoxon p = " + ", ".join(f"{p:.2g}" for p in costs["p"])
    could_differ = 2 / 2**n_tables < LEVEL
    held = costs["p"].min() >= LEVEL if could_differ else None
    return "Outliers make no significant difference", figures, held


def best_under_wrong_labels(results: pl.DataFrame) -> Finding:
    noisy = results.filter(condition="wrong labels")
    ranks = ranking(noisy)
    own, best = ranks.filter(contender="MWLFUS2").row(0, named=True), ranks.row(0, named=True)
    place = 1 + (ranks["accuracy"].round(TIE_DIGITS) > round(own["accuracy"], TIE_DIGITS)).sum()
    figures = (
        f"Place {place} of {len(ranks)} with {own['accuracy']:.2%}; {best['contender']} has "
        f"{best['accuracy']:.2%}. Friedman p = {_p(friedman(noisy))}"
    )
    return "MWLFUS2 does best under wrong labels", figures, place == 1


def combiner_findings(results: pl.DataFrame) -> list[Finding]:
    """Over all conditions of experiments 1 to 3. Combiners that tie for a win share it."""
    family = pl.when(pl.col("contender").is_in(UNWEIGHTED)).then(pl.lit("unweighted"))
    pooled = results.with_columns(
        contender=family.otherwise(pl.lit("weighted")), condition=pl.lit("all")
    )
    lead = paired_result(pooled, "all", "weighted", "unweighted")
    accuracy, case = pl.col("accuracy").round(TIE_DIGITS), ["condition", "table"]
    winners = table_means(results).filter(accuracy == accuracy.max().over(case))
    wins = winners.group_by(case).agg(pl.col("contender").is_in(USING_MU).mean())["contender"]
    return [
        (
            "Weighted combiners beat unweighted ones",
            f"{100 * lead.mean_lead:+.2f} points, ahead on {lead.wins} of {len(lead.leads)} "
            f"tables, Wilcoxon p = {lead.p_value:.2g}",
            lead.mean_lead > 0 and lead.p_value < LEVEL,
        ),
        (
            "Combiners that use μ win most cases (65%)",
            f"{wins.mean():.0%} of {len(wins)} cases; they are {len(USING_MU)} of {len(PUBLISHED)}",
            wins.mean() > 0.5,
        ),
    ]


def beats_rivals(results: pl.DataFrame, title: str, folds: int) -> Finding:
    """It holds if the forest has the best mean rank and Friedman's test is significant."""
    ranks, p_value = ranking(results), friedman(results)
    pairs = [gap for gap in pairwise_tests(results, folds) if OURS in (gap.contender, gap.rival)]
    adjusted = {gap.rival if gap.contender == OURS else gap.contender: gap.p_ranks for gap in pairs}
    rows = [
        [name, f"{accuracy:.2%}", f"{rank:.2f}", _p(adjusted.get(name))]
        for name, accuracy, rank in ranks.select("contender", "accuracy", "rank").rows()
    ]
    print_table(title, ["", "Accuracy", "Mean rank", f"Adjusted p against {OURS}"], rows)
    place = 1 + (ranks["rank"] < ranks.filter(contender=OURS)["rank"].item()).sum()
    figures = f"Place {place} of {len(ranks)} by mean rank, Friedman p = {_p(p_value)}"
    held = None if p_value is None else place == 1 and p_value < LEVEL
    return f"The forest wins experiment {title[0]}", figures, held


def _p(value: float | None) -> str:
    return "–" if value is None else f"{value:.2g}"


def run_study(arguments: argparse.Namespace) -> list[Finding]:
    tables = studies.load_tables(arguments)

    def run(contenders: dict[str, Contender], damage: dict, repeats: int, folds: int) -> Any:
        protocol = {"folds": arguments.folds or folds, "seeds": range(arguments.repeats or repeats)}
        return score_contenders(
            contenders, tables, CLEAN | damage, **protocol, cache=arguments.cache, progress=True
        )

    shared = FuzzyID3ForestClassifier(arguments.trees, all_combiners=True, n_jobs=1)
    combiners = {name: Contender(SharedForest(shared, name)) for name in PUBLISHED}
    imperfect = run(combiners, IMPERFECT, 5, 10)
    outliers = run(combiners, OUTLIERS, 4, 5)
    noisy = run(combiners, WRONG_LABELS, 1, 10)
    findings = [
        falls_slowly(against_clean(imperfect, "1. Imperfect cells")),
        outliers_are_harmless(against_clean(outliers, "2. Outliers"), len(tables)),
        best_under_wrong_labels(noisy),
        *combiner_findings(pl.concat([imperfect, outliers, noisy])),
    ]
    against_clean(noisy, "3. Wrong labels")
    forest = {OURS: Contender(FuzzyID3ForestClassifier(arguments.trees, n_jobs=1))}
    for title, (repeats, folds), others in rivals(arguments.trees):
        results = run(forest | others, {}, repeats, folds)
        findings.append(beats_rivals(results, title, arguments.folds or folds))
    return findings


def main() -> None:
    parser = studies.make_parser(__doc__)
    parser.add_argument("--trees", type=studies.count, default=100, help="(default: 100)")
    warnings.simplefilter("ignore", ConvergenceWarning)  # the perceptron keeps its default rounds
    with threadpool_limits(1):
        studies.print_findings(run_study(parser.parse_args()))


if __name__ == "__main__":
    main()
