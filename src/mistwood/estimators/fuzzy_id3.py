"""The published fuzzy random forest and its single tree, as scikit-learn estimators."""

from typing import Any

from mistwood.estimators.classifier import Partitioned, TableClassifier
from mistwood.estimators.forest import FuzzyForest
from mistwood.learners.fuzzy_id3 import ID3Learner, ID3Params
from mistwood.model.model import ForestModel
from mistwood.model.training import FitOptions, TrainingSet


class FuzzyID3ForestClassifier(Partitioned, FuzzyForest):
    """The fuzzy random forest of Bonissone, Cadenas, Garrido and Díaz-Valladares (2010).

    "A fuzzy random forest", International Journal of Approximate Reasoning 51, 729-747. Parameters
    not listed here are as in `FuzzyID3Classifier` and `FuzzyForestClassifier`.

    Parameters
    ----------
    combiner
        "soft", or one of SM1, SM2, MWL1, MWL2, MWLT1, MWLT2, MWLFUS1, MWLFUS2, MWLF1, MWLF2, MWF1,
        MWF2, MIWLF1 and MIWF1.
    max_features
        How many of the m columns not yet used compete at a node. "auto" is ⌊log2(m + 1)⌋.

    Examples
    --------
    >>> heat = [["<5"], ["2-8"], ["7"], ["25 ± 2"], ["[22, 28, 30]"], [">30"]] * 5
    >>> season = ["winter", "winter", "{winter, summer}", "summer", "summer", "summer"] * 5
    >>> FuzzyID3ForestClassifier(random_state=0).fit(heat, season).predict([["20-26"]]).tolist()
    ['summer']
    """

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        combiner: str = "MWLF2",
        all_combiners: bool = False,
        partitions: str | int = "learnt",
        max_features: float | str | None = "auto",
        degree_floor: float = 0.25,
        max_depth: int | None = None,
        min_weight_fraction_leaf: float = 0.0,
        max_purity: float = 1.0,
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

    def _learner(self) -> ID3Learner:
        return ID3Learner(self._params(ID3Params))


class FuzzyID3Classifier(Partitioned, TableClassifier):
    """One fuzzy ID3 tree on all rows and columns: the base learner of `FuzzyID3ForestClassifier`.

    Parameters
    ----------
    partitions
        "learnt", by a tree's cuts and a genetic search, or a number of sets of equal frequency. A
        column that declares `sets` or `cuts` uses those.
    degree_floor
        The lightest part that a row is cut into. 0 gives the exact method, whose cost grows
        exponentially with depth.
    max_depth, max_purity
        A node is a leaf at this depth, or if one class has this share of it.
    min_weight_fraction_leaf
        A child with less than this share of the weight answers as its parent does.

    Examples
    --------
    >>> sets = {"cold": [0, 0, 10, 20], "warm": [10, 20, 40, 40]}
    >>> tree = FuzzyID3Classifier(columns={0: {"sets": sets}}).fit([[5], [25]], ["coat", "shirt"])
    >>> tree.predict_proba([[12.5]]).round(2).tolist()
    [[0.75, 0.25]]
    """

    def __init__(
        self,
        *,
        partitions: str | int = "learnt",
        degree_floor: float = 0.05,
        max_depth: int | None = None,
        min_weight_fraction_leaf: float = 0.0,
        max_purity: float = 1.0,
        class_weight: Any = None,
        columns: Any = None,
        unknown_levels: str = "missing",
        random_state: Any = 0,
    ) -> None:
        self._store_params(locals())

    def _learn(self, training: TrainingSet, options: FitOptions) -> tuple[ForestModel, None]:
        return ID3Learner(self._params(ID3Params)).fit_tree(training, options), None
