"""How good a model's answers were."""

import numpy as np
from scipy.stats import binomtest
from sklearn import metrics

from mistwood.arrays import Floats
from mistwood.experiments.evaluation.outcomes import Outcomes

CONFIDENCE = 0.95
_EPSILON = np.finfo(np.float64).eps


def accuracy(outcomes: Outcomes) -> float:
    """The share of answers that were right."""
    truth, predicted, weight = outcomes.truth, outcomes.predicted, outcomes.weight
    return float(metrics.accuracy_score(truth, predicted, sample_weight=weight))


def accuracy_interval(share_right: float, row_weights: Floats) -> tuple[float, float]:
    """Wilson's interval, on Kish's effective number of rows. Repeats add no rows."""
    scaled = row_weights / row_weights.max()
    n_rows = round(scaled.sum() ** 2 / (scaled**2).sum())
    test = binomtest(round(share_right * n_rows), n_rows)
    low, high = test.proportion_ci(CONFIDENCE, method="wilson")
    return min(float(low), share_right), max(float(high), share_right)


def confusion(outcomes: Outcomes, n_classes: int) -> Floats:
    """Weight by true class (down) and predicted class (across)."""
    matrix = metrics.confusion_matrix(
        outcomes.truth, outcomes.predicted, labels=range(n_classes), sample_weight=outcomes.weight
    )
    return np.asarray(matrix, dtype=np.float64)


def precision_and_recall(outcomes: Outcomes, n_classes: int) -> tuple[Floats, Floats]:
    """For each class. Precision is NaN if it was never predicted, and recall if it has no rows."""
    precision, recall, _, _ = metrics.precision_recall_fscore_support(
        outcomes.truth,
        outcomes.predicted,
        labels=range(n_classes),
        sample_weight=outcomes.weight,
        zero_division=np.nan,
    )
    return precision, recall


def roc_auc(outcomes: Outcomes) -> float:
    """The mean area of each class with rows against the rest."""
    truth, weight, probabilities = outcomes.truth, outcomes.weight, outcomes.probabilities
    present = np.unique(truth[weight > 0])
    if probabilities is None or len(present) < 2:
        return np.nan
    areas = [
        metrics.roc_auc_score(truth == code, probabilities[:, code], sample_weight=weight)
        for code in present
    ]
    return float(np.mean(areas))


def log_loss(outcomes: Outcomes) -> float:
    """The mean of −ln(probability given to the true class)."""
    if outcomes.probabilities is None or outcomes.probabilities.shape[1] < 2:
        return np.nan
    # scikit-learn's own makes several copies of rows × classes.
    given = _given_to_truth(outcomes) / outcomes.probabilities.sum(axis=1)
    losses = -np.log(np.clip(given, _EPSILON, 1 - _EPSILON))
    return float(np.average(losses, weights=outcomes.weight))


def brier(outcomes: Outcomes) -> float:
    """Squared error of the probabilities, summed over classes: 0 is perfect and 2 the worst."""
    if (probabilities := outcomes.probabilities) is None:
        return np.nan
    squares = np.einsum("rc,rc->r", probabilities, probabilities)
    return float(np.average(squares - 2 * _given_to_truth(outcomes) + 1, weights=outcomes.weight))


def _given_to_truth(outcomes: Outcomes) -> Floats:
    assert outcomes.probabilities is not None
    return outcomes.probabilities[np.arange(len(outcomes.truth)), outcomes.truth]
