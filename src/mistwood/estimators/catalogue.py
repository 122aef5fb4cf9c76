"""The estimators by the names that the command line and the model file know them by."""

from typing import Any

import mistwood

KINDS = {"fuzzy-forest": "FuzzyForestClassifier"}


def estimator_class(kind: str) -> Any:
    """Imported only now, since scikit-learn takes a second to load."""
    return getattr(mistwood, KINDS[kind])
