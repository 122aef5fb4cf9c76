"""What the estimators share: scikit-learn's conventions around a Model."""

from abc import ABCMeta, abstractmethod
from numbers import Integral
from typing import Any, Self, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_random_state
from sklearn.utils.validation import validate_data

from mistwood.cells.classes import read_labels_for
from mistwood.cells.frames import Frame, column_names
from mistwood.cells.group_keys import checked_keys, read_keys
from mistwood.cells.labels import Labels, join_classes, read_labels
from mistwood.cells.reading import learn_cells, read_cells
from mistwood.cells.schema import Schema
from mistwood.cells.series import is_pandas
from mistwood.cells.table import Cells
from mistwood.errors import InputError, notify
from mistwood.estimators.parameters import check_parameters
from mistwood.estimators.weights import NO_WEIGHT, check_class_weight, read_weights
from mistwood.learners.model import Model
from mistwood.learners.out_of_bag import OutOfBag
from mistwood.learners.reliance import column_importances
from mistwood.learners.training import Run, Training
from mistwood.threads import count_threads, using_threads
from mistwood.trees.jit import Array

Wishes = TypeVar("Wishes")


def accuracy(chosen: Array, labels: Labels, sample_weight: Any = None) -> float:
    """`Labels.accuracy`, for labels and weights that a user gave."""
    _check_lengths(len(chosen), labels)
    return labels.accuracy(chosen, read_weights(sample_weight, len(labels)))


def _check_lengths(n_rows: int, labels: Labels) -> None:
    if len(labels) != n_rows:
        raise InputError(
            f"X and y have inconsistent numbers of samples: {n_rows} and {len(labels)}."
        )


def _other_names(given: list[str], names: list[str]) -> InputError:
    lacking, extra = sorted({*names} - {*given}), sorted({*given} - {*names})
    problems = [
        f"{what}: {own[:5]}" for what, own in (("Missing", lacking), ("Unseen", extra)) if own
    ]
    problem = ". ".join(problems) or "They must be in the same order"
    return InputError(f"The feature names should match those passed during fit. {problem}.")


class TableClassifier(ClassifierMixin, BaseEstimator, metaclass=ABCMeta):  # type: ignore[misc]
    """A classifier that reads its own tables. A fit that fails leaves it as it was."""

    columns: Any
    unknown_levels: str
    model_: Model

    @abstractmethod
    def _learn(self, training: Training, run: Run) -> tuple[Model, OutOfBag | None]:
        """The model, and what scores it out of bag if that was asked for."""

    def _keep(self, arguments: dict[str, Any]) -> None:
        """Store a constructor's arguments as they are, as scikit-learn requires."""
        for name in arguments.keys() - {"self"}:
            setattr(self, name, arguments[name])

    def _wishes(self, kind: type[Wishes]) -> Wishes:
        """The parameters that a learner's dataclass names."""
        return kind(
            **{name: getattr(self, name) for name in kind.__annotations__ if name in vars(self)}
        )

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from the table `X` and its labels `y`. A row of weight 0 counts as absent."""
        return self._fit(X, y, sample_weight)

    def _fit(
        self, X: Any, y: Any, sample_weight: Any, classes: Any = None, score_only: bool = False
    ) -> Self:
        """With `score_only`, there is no `oob_decision_function_`, which may be large."""
        check_parameters(self.get_params(deep=False))
        labels = read_labels(y)
        if classes is not None:
            labels = labels.among(join_classes(labels.classes, labels.classes, classes))
        with using_threads(self._threads()):
            schema, cells = learn_cells(X, self.columns)
        keys = None if schema.group is None else checked_keys(read_keys(X, schema), schema.group)
        training = self._weighed(schema, cells, labels, sample_weight, keys)
        counted = np.flatnonzero(training.row_weights)
        if not len(counted):
            raise InputError(NO_WEIGHT)
        if len(counted) < len(training):
            training = training.take(counted)
        model, out_of_bag = self._learn(training, self._run())
        name = getattr(y, "name", None)
        self._adopt(model, column_names(X) is not None, name if isinstance(name, str) else None)
        if out_of_bag is not None and score_only:
            self._score_out_of_bag(out_of_bag)
        elif out_of_bag is not None:
            chances = np.empty((len(out_of_bag.training), training.n_classes))
            self._score_out_of_bag(out_of_bag, chances)
            self.oob_decision_function_ = chances
            if len(chances) < len(cells):  # rows have no weight, or are outside the window
                self.oob_decision_function_ = np.full((len(cells), chances.shape[1]), np.nan)
                self.oob_decision_function_[counted[-len(chances) :]] = chances
        return self

    def _weighed(
        self, schema: Schema, cells: Cells, labels: Labels, sample_weight: Any, keys: Array | None
    ) -> Training:
        _check_lengths(len(cells), labels)
        weights = read_weights(sample_weight, len(cells))
        class_weight = getattr(self, "class_weight", None)
        if not getattr(self, "incremental", False):  # or else the class may be yet to come
            check_class_weight(class_weight, labels.classes.tolist())
        return Training(schema, cells, labels, weights, class_weight, keys=keys)

    def _run(self) -> Run:
        seed = getattr(self, "random_state", 0)
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31)
        return Run(int(seed), self._threads(), bool(getattr(self, "verbose", 0)))

    def _threads(self) -> int:
        return count_threads(getattr(self, "n_jobs", None))

    def _adopt(self, model: Model, named: bool, target_name: str | None) -> None:
        for stale in [name for name in vars(self) if name.endswith("_") and name[0] != "_"]:
            delattr(self, stale)
        self.model_, self.schema_, self.classes_ = model, model.schema, model.classes
        self.n_features_in_, self.target_name_ = len(model.schema.names), target_name or None
        if named:
            self.feature_names_in_ = np.array(model.schema.names, object)

    def _score_out_of_bag(self, out_of_bag: OutOfBag, chances: Array | None = None) -> None:
        """Set `oob_score_`, and fill `chances` with the probabilities behind it."""
        winners = out_of_bag.winners(chances)
        if n_unvoted := np.count_nonzero(winners < 0):
            notify(f"{n_unvoted} rows were out of no tree's bag, and have no score.")
        if not self.model_.holds_out_groups:
            notify(
                "The groups cannot be held out, since one holds nearly all the rows or each class "
                "has only one. Out-of-bag scores say nothing of new groups."
            )
        self.oob_score_ = out_of_bag.accuracy(winners)

    def current_model(self) -> Model:
        """The fitted model that answers for this estimator."""
        if not hasattr(self, "model_"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self.model_

    @property
    def feature_importances_(self) -> Array:
        """For each column of the table, its share of what the splits gain beyond chance."""
        model = self.current_model()
        schema, importances = model.schema, np.zeros(len(model.schema.names))
        columns = [*schema.inputs, *(schema.inputs[at] for at in model.blank_evidence)]
        for column, importance in zip(columns, column_importances(model), strict=True):
            sources = [column.name] if column.name in schema.positions else column.bounds
            importances[[schema.positions[name] for name in sources]] += importance / len(sources)
        return importances

    def get_n_leaves(self) -> int:
        """The number of leaves that hold training rows, in all trees together."""
        return sum(tree.n_leaves for tree in self.current_model().forest.trees)

    def read(self, X: Any) -> Cells:
        """The cells of `X`, read as the training table was."""
        self._check_names(X)
        with using_threads(self._threads()):
            return read_cells(X, self.schema_, self.unknown_levels)

    def _check_names(self, X: Any) -> None:
        schema = self.current_model().schema
        names = list(schema.names) if hasattr(self, "feature_names_in_") else None
        if (given := column_names(X)) == names:
            return
        Frame(X)  # what is no table is refused as that, and not for its names
        if given and names and not is_pandas(X, "DataFrame"):
            raise _other_names(given, names)  # an older scikit-learn sees no names in these
        validate_data(self, X, reset=False, skip_check_array=True)

    def predict_proba(self, X: Any) -> Array:
        """The probability of each of `classes_`, for each row."""
        return self.current_model().probabilities(self.read(X), self._threads())

    def predict(self, X: Any) -> Array:
        """The most probable class of each row."""
        return self.current_model().predictions(self.read(X), self._threads())

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy. A prediction earns the share that its label gives it, if that is a set."""
        chosen = np.searchsorted(self.current_model().classes, self.predict(X))
        return accuracy(chosen, read_labels_for(y, self.classes_), sample_weight)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
