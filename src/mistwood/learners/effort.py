"""How much work the default forest spends on a table."""

import math
from dataclasses import dataclass

import numpy as np

from mistwood.learners.training import Stem
from mistwood.trees.jit import Array, f32
from mistwood.trees.lanes import LANES
from mistwood.trees.split_search import Effort

# Softness pays most on small tables, where time matters least. Settings move from their first
# value to their second between these numbers of rows.
SMALL, LARGE = 1_000, 12_000
MANY_BLANKS = 0.25  # of the cells
COUNTED_CELLS = 20_000
MOST_PARTS = 100  # of a row of the mean weight, which a few rows may lift far above the typical 1


@dataclass(frozen=True)
class Wishes:
    """The parameters of FuzzyForestClassifier."""

    n_estimators: int
    fuzziness: float | str
    max_features: float | str | None
    max_depth: int | None
    min_weight_fraction_leaf: float
    oblique: bool = True
    combiner: str = "soft"
    all_combiners: bool = False


def by_size(n_rows: int, small: float, large: float) -> float:
    along = math.log(min(max(n_rows, SMALL), LARGE) / SMALL) / math.log(LARGE / SMALL)
    return small + along * (large - small)


def count_features(max_features: float | str | None, n_features: int) -> float:
    """How many features `max_features` means, as scikit-learn reads it."""
    if max_features is None:
        return n_features
    if isinstance(max_features, str):
        return max(1, int({"sqrt": math.sqrt, "log2": math.log2}[max_features](n_features)))
    whole = isinstance(max_features, int | np.integer)
    return min(max_features, n_features) if whole else max(1, int(max_features * n_features))


def blank_share(values: Array) -> float:
    return float(np.isnan(values[:: values.size // COUNTED_CELLS + 1]).mean())


def choose_effort(
    wishes: Wishes,
    whole: Stem,
    n_features: int,
    mean_weight: float,
    least_candidates: int = 0,
    blanks: float = 0,
) -> Effort:
    """Rows that pass by a blank blur a node, so with many `blanks` a tree grows further.

    Narrower ramps and a higher floor pay for that.
    """
    n_rows = whole.n_rows

    def by_blanks(none: float, many: float) -> float:
        return none + min(blanks / MANY_BLANKS, 1) * (many - none)

    if wishes.max_features == "auto":
        candidates = max(
            by_size(n_rows, 5, 16), by_size(n_rows, 1, 2) * math.sqrt(n_features), least_candidates
        )
        chance = min(
            0.75 if least_candidates > 16 else 0.5, candidates / 2 / LANES
        )  # two blocks at least
    else:
        candidates = count_features(wishes.max_features, n_features)
        chance = min(1, max(0.5 * (candidates > 8), candidates / max(LANES, n_features)))
    usual = by_size(n_rows, 0.35, by_blanks(0.15, 0.08))
    return Effort(
        fuzziness=f32(usual if wishes.fuzziness == "auto" else wishes.fuzziness),
        floor=f32(max(by_size(n_rows, 0.1, by_blanks(0.25, 0.33)), mean_weight / MOST_PARTS)),
        least_minority=f32(by_size(n_rows, 0.15, by_blanks(0.8, 0.3))),
        least_split=f32(by_size(n_rows, 0.8, by_blanks(2.5, 1.1))),
        least_leaf=f32(max(1e-3, wishes.min_weight_fraction_leaf * whole.weight)),
        max_depth=int(wishes.max_depth or 2**31) - len(whole.tested),
        candidates=f32(candidates),
        lane_chance=f32(chance),
        search_rows=4000 if whole.is_for_trunk else round(by_blanks(160, 320)),
        refine_rows=32,
    )
