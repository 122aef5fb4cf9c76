"""How much work the default forest spends on a table."""

import math
from dataclasses import dataclass

import numpy as np

from mistwood.trees.jit import f32
from mistwood.trees.split_search import Effort

# Softness pays most on small tables, where time matters least. Settings move from their first
# value to their second between these numbers of rows.
SMALL, LARGE = 1_000, 12_000
BAG_SHARE = 0.7


@dataclass(frozen=True)
class Wishes:
    """The parameters of FuzzyForestClassifier."""

    n_estimators: int
    fuzziness: float | str
    max_features: float | str | None
    max_depth: int | None
    min_weight_fraction_leaf: float
    combiner: str = "soft"
    all_combiners: bool = False


def by_size(n_rows: int, small: float, large: float) -> float:
    return float(np.interp(math.log(n_rows), np.log([SMALL, LARGE]), [small, large]))


def count_features(max_features: float | str | None, n_features: int) -> float:
    """How many features `max_features` means, as scikit-learn reads it."""
    if max_features is None:
        return n_features
    if isinstance(max_features, str):
        return max(1, int({"sqrt": math.sqrt, "log2": math.log2}[max_features](n_features)))
    whole = isinstance(max_features, int | np.integer)
    return min(max_features, n_features) if whole else max(1, int(max_features * n_features))


def choose_effort(wishes: Wishes, n_rows: int, n_features: int, total_weight: float) -> Effort:
    if wishes.max_features == "auto":
        candidates = max(by_size(n_rows, 6, 16), 2 * math.sqrt(n_features))
        chance = by_size(n_rows, 0.35, 0.5)
    else:
        candidates = count_features(wishes.max_features, n_features)
        chance = min(1, max(0.5 * (candidates > 8), candidates / max(16, n_features)))
    fuzziness = by_size(n_rows, 0.4, 0.2) if wishes.fuzziness == "auto" else wishes.fuzziness
    return Effort(
        fuzziness=f32(fuzziness),
        floor=f32(by_size(n_rows, 0.1, 0.2)),
        least_minority=f32(by_size(n_rows, 0.15, 0.6)),
        least_split=f32(by_size(n_rows, 0.8, 2)),
        least_leaf=f32(max(1e-3, wishes.min_weight_fraction_leaf * BAG_SHARE * total_weight)),
        max_depth=int(wishes.max_depth or 2**31),
        candidates=f32(candidates),
        lane_chance=f32(chance),
        search_rows=256,
        refine_rows=32,
    )
