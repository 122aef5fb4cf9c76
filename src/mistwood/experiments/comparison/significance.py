"""Ranks from `score_contenders`' frame, and whether the gaps between contenders could be luck."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import stats
from scipy.stats import wilcoxon

from mistwood.arrays import Floats

TIE_DIGITS = 9  # means that differ only by the order of their sums are ties


class PairedResult(NamedTuple):
    """One contender against another. `leads` holds the difference in accuracy on each table."""

    leads: dict[str, float]
    mean_lead: float
    wins: int
    losses: int
    p_value: float


def table_means(results: pl.DataFrame) -> pl.DataFrame:
    """Scores averaged over seeds and folds."""
    groups = results.group_by("condition", "contender", "table", maintain_order=True)
    return groups.agg(pl.col("accuracy", "brier", "seconds").mean())


def overall_means(results: pl.DataFrame) -> pl.DataFrame:
    """Scores for each condition and contender, with every table counting the same."""
    groups = table_means(results).group_by("condition", "contender", maintain_order=True)
    return groups.agg(pl.col("accuracy", "brier", "seconds").mean())


def paired_result(
    results: pl.DataFrame, condition: str, contender: str, rival: str
) -> PairedResult:
    """Compare two contenders table by table, with Wilcoxon's two-sided signed-rank test."""
    means = table_means(results.filter(condition=condition))
    pairs = means.filter(contender=contender).join(
        means.filter(contender=rival), on="table", suffix="_rival", maintain_order="left"
    )
    leads = (pairs["accuracy"] - pairs["accuracy_rival"]).round(TIE_DIGITS).to_numpy()
    return PairedResult(
        leads=dict(zip(pairs["table"], leads.tolist(), strict=True)),
        mean_lead=float(leads.mean()),
        wins=int(np.sum(leads > 0)),
        losses=int(np.sum(leads < 0)),
        p_value=float(wilcoxon(leads[leads != 0]).pvalue) if leads.any() else 1.0,
    )


class PairwiseTest(NamedTuple):
    """Two contenders, the more accurate first. The last two p-values allow for all the pairs."""

    contender: str
    rival: str
    lead: float
    wins: int
    losses: int
    p_value: float
    p_adjusted: float
    p_ranks: float | None


def ranking(scores: pl.DataFrame) -> pl.DataFrame:
    """Means over tables, by condition and most accurate first. Rank 1 is the best on a table."""
    rank = pl.col("accuracy").round(TIE_DIGITS).rank(descending=True).over("condition", "table")
    ranked = table_means(scores).with_columns(rank=rank)
    groups = ranked.group_by("condition", "contender", maintain_order=True)
    means = groups.agg(pl.col("accuracy", "rank", "brier", "seconds").mean())
    parts = means.partition_by("condition")
    return pl.concat(part.sort("accuracy", descending=True, maintain_order=True) for part in parts)


def friedman(scores: pl.DataFrame) -> float | None:
    """The p-value of "all rank alike". It needs three contenders and two tables."""
    wide = table_means(scores).pivot("table", index="contender", values="accuracy")
    accuracies = wide[:, 1:].to_numpy().round(TIE_DIGITS)
    if accuracies.shape[0] < 3 or accuracies.shape[1] < 2:
        return None
    if (accuracies == accuracies[0]).all():
        return 1.0
    return float(stats.friedmanchisquare(*accuracies).pvalue)


def pairwise_tests(
    scores: pl.DataFrame, folds: int, n_rows: int | None = None
) -> list[PairwiseTest]:
    """Test every pair: across tables by Wilcoxon's test, and on one by the corrected t-test."""
    ranks = dict(ranking(scores).select("contender", "rank").rows())
    pairs, n_tables = list(combinations(ranks, 2)), scores["table"].n_unique()
    if not pairs:
        return []
    paired = [paired_result(scores, scores["condition"][0], *pair) for pair in pairs]
    if n_tables > 1:
        p_values = [each.p_value for each in paired]
        rank_gaps = np.array([ranks[one] - ranks[other] for one, other in pairs])
        by_rank = stats.false_discovery_control(_post_hoc(rank_gaps, len(ranks), n_tables)).tolist()
    else:
        p_values = [corrected_t_test(_fold_leads(scores, *pair), folds, n_rows) for pair in pairs]
        by_rank = [None] * len(pairs)
    adjusted = stats.false_discovery_control(p_values).tolist()
    return [
        PairwiseTest(
            *pair, each.mean_lead, each.wins, each.losses, p_values[at], adjusted[at], by_rank[at]
        )
        for at, (pair, each) in enumerate(zip(pairs, paired, strict=True))
    ]


def corrected_t_test(leads: Floats, folds: int, n_rows: int | None = None) -> float:
    """Nadeau and Bengio's two-sided test, which widens the error as folds share training rows.

    Leads are counts of rows, so they can agree by chance. Given the table's `n_rows`, their
    variance is at least that of such a count. Where they show no variance, a sign test stands in.
    """
    if len(leads) < 2 or not leads.round(TIE_DIGITS).any():
        return 1.0
    lead = abs(leads.mean())
    variance = max(leads.var(ddof=1), lead * (1 - lead) * folds / n_rows if n_rows else 0)
    if not round(np.sqrt(variance), TIE_DIGITS):
        return 2.0 ** (1 - folds)  # repeats test the same rows again, so only the folds count
    error = np.sqrt(variance * (1 / len(leads) + 1 / (folds - 1)))
    return float(2 * stats.t.sf(lead / error, len(leads) - 1))


def _fold_leads(scores: pl.DataFrame, contender: str, rival: str) -> Floats:
    own, other = (
        scores.filter(contender=name).sort("seed", "fold")["accuracy"]
        for name in (contender, rival)
    )
    return (own - other).to_numpy()


def _post_hoc(rank_gaps: Floats, n_contenders: int, n_tables: int) -> Floats:
    """The z-tests on differences in mean rank that follow Friedman's test."""
    error = np.sqrt(n_contenders * (n_contenders + 1) / (6 * n_tables))
    return np.asarray(2 * stats.norm.sf(np.abs(rank_gaps) / error))
