"""The default forest, as a scikit-learn estimator."""

from typing import Any

from mistwood.estimators.forest import FuzzyForest
from mistwood.learners.fuzzy_forest.heuristics import ForestParams
from mistwood.learners.fuzzy_forest.learner import RampLearner


class FuzzyForestClassifier(FuzzyForest):
    """A forest of soft trees for tables with blanks, limits, intervals, words and wrong labels.

    Parameters
    ----------
    n_estimators
        The number of trees.
    fuzziness
        The half-width of each split's ramp, in standard deviations of the node's rows. 0 gives
        crisp splits, and "auto" goes by the table.
    max_features
        About how many features compete at a node: "auto", "sqrt", "log2", a count, a share, or
        None for all.
    max_depth, min_weight_fraction_leaf
        Limits on the trees. By default neither binds: leaves are shrunk instead.
    oblique
        Whether two trees in three may also cut along weighted sums of columns.
    combiner
        "soft", or one of the 14 published methods that `FuzzyID3ForestClassifier` lists.
    all_combiners
        Whether to fit the weights of every combiner, for `score_combiners` or a later change of
        `combiner`.
    class_weight
        "balanced", or a weight for each class.
    oob_score
        Whether to set `oob_score_` and `oob_decision_function_`.
    incremental
        Keep the training rows, and offer `partial_fit`.
    window
        With `incremental`, keep only this many of the newest rows, and follow drift.
    columns
        Declarations that override how columns are read.
    unknown_levels
        Whether a level not seen in training is "missing" or an "error".
    n_jobs
        Threads; -1 uses every core that joblib's limits allow, and None follows its
        `parallel_config`. polars' own follow POLARS_MAX_THREADS. The result does not depend on it.
    random_state
        The seed.
    verbose
        1 shows a progress bar, with time left, for fits that take over a second.

    Examples
    --------
    >>> lead = [["<0.05"], ["0.1 ± 0.05"], ["0.2"], ["4-6"], [">10"], ["7.5"]] * 5
    >>> verdict = ["safe", "safe", "safe", "unsafe", "unsafe", "unsafe"] * 5
    >>> forest = FuzzyForestClassifier(random_state=0).fit(lead, verdict)
    >>> forest.predict([["<0.1"], ["5 to 9"]]).tolist()
    ['safe', 'unsafe']
    """

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        fuzziness: float | str = "auto",
        max_features: float | str | None = "auto",
        max_depth: int | None = None,
        min_weight_fraction_leaf: float = 0.0,
        oblique: bool = True,
        combiner: str = "soft",
        all_combiners: bool = False,
        class_weight: Any = None,
        oob_score: bool = False,
        incremental: bool = False,
        window: int | None = None,
        columns: Any = None,
        unknown_levels: str = "missing",
        n_jobs: int | None = -1,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self._store_params(locals())

    def _learner(self) -> RampLearner:
        return RampLearner(self._params(ForestParams))
