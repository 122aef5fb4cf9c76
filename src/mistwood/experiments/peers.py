"""The methods that a comparison knows by name."""

from typing import Any

from sklearn.dummy import DummyClassifier
from sklearn.ensemble import (
    ExtraTreesClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from mistwood.errors import InputError
from mistwood.estimators.catalogue import KINDS, estimator_class

PEERS = {
    "random-forest": RandomForestClassifier,
    "extra-trees": ExtraTreesClassifier,
    "boosting": HistGradientBoostingClassifier,
    "tree": DecisionTreeClassifier,
    "logistic": lambda: make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)),
    "majority": DummyClassifier,
}
DEFAULT_MODELS = ("fuzzy-forest", "random-forest", "extra-trees")


def model_named(name: str) -> Any:
    """One of our learners or of scikit-learn's, with default settings."""
    if name in KINDS:
        return estimator_class(name)()
    if name not in PEERS:
        raise InputError(f"no model is named {name!r}; there are {', '.join([*KINDS, *PEERS])}")
    return PEERS[name]()
