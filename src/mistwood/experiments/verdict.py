"""What the tests mean, in words for a reader who is no statistician."""

from collections.abc import Sequence

from mistwood.errors import printable
from mistwood.experiments.significance import Gap

LEVEL = 0.05
FEWEST_TABLES = 6  # with fewer, Wilcoxon's test cannot reach LEVEL


def verdict(best: str, accuracy: float, gaps: Sequence[Gap], n_tables: int) -> str:
    """How the most accurate contender stands against each of the others."""
    average = " on average" if n_tables > 1 else ""
    right = f"{accuracy:.1%} of unseen rows right{average}"
    if not gaps:
        return printable(f"{best} got {right}.")
    own = [gap for gap in gaps if gap.contender == best]
    lines = [f"{best} did best, with {right}.", *(_sentence(gap, n_tables) for gap in own)]
    if 1 < n_tables < FEWEST_TABLES:
        lines.append(f"It takes at least {FEWEST_TABLES} tables to rule out luck across tables.")
    return "\n".join(map(printable, lines))


def _sentence(gap: Gap, n_tables: int) -> str:
    if not gap.wins and not gap.losses:
        return f"It tied with {gap.rival}."
    size = f"{100 * gap.lead:.1f} more rows in 100"
    tally = f", ahead on {gap.wins} of {n_tables} tables" if n_tables > 1 else ""
    if gap.p_adjusted < LEVEL:
        return f"It is better than {gap.rival}: {size}{tally}, which is unlikely to be luck."
    return f"It is too close to call against {gap.rival}: {size}{tally}, which could be luck."
