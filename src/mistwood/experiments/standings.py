"""Who won, from the frame that `score_contenders` returns."""

from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.stats import wilcoxon

TIE_DIGITS = 9  # means that differ only by the order of their sums are ties


class Duel(NamedTuple):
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


def duel(results: pl.DataFrame, condition: str, contender: str, rival: str) -> Duel:
    """Compare two contenders table by table, with Wilcoxon's two-sided signed-rank test."""
    means = table_means(results.filter(condition=condition))
    pairs = means.filter(contender=contender).join(
        means.filter(contender=rival), on="table", suffix="_rival", maintain_order="left"
    )
    leads = (pairs["accuracy"] - pairs["accuracy_rival"]).round(TIE_DIGITS).to_numpy()
    return Duel(
        leads=dict(zip(pairs["table"], leads.tolist(), strict=True)),
        mean_lead=float(leads.mean()),
        wins=int(np.sum(leads > 0)),
        losses=int(np.sum(leads < 0)),
        p_value=float(wilcoxon(leads[leads != 0]).pvalue) if leads.any() else 1.0,
    )
