"""What every estimator shares: scikit-learn's conventions around a `Model`."""

from abc import ABCMeta
from dataclasses import replace
from numbers import Integral
from typing import Any, Self, TypeVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_random_state
from sklearn.utils.validation import validate_data

from mistwood.arrays import Hashes
from mistwood.cells.schema import Schema
from mistwood.cells.table import Cells
from mistwood.errors import InputError
from mistwood.model.predictor import Predictor
from mistwood.model.training import FitOptions
from mistwood.parsing.frames.frame import Frame, column_names
from mistwood.parsing.frames.series import is_pandas
from mistwood.parsing.group_keys import checked_keys, read_keys
from mistwood.parsing.read import learn_cells
from mistwood.threads import count_threads, using_threads

Params = TypeVar("Params")


class TableEstimator(BaseEstimator, metaclass=ABCMeta):  # type: ignore[misc]
    """An estimator that reads its own tables, whatever its target is."""

    columns: Any
    unknown_levels: str
    model_: Any  # a `Model`

    def read(self, X: Any) -> Cells:
        """The cells of `X`, read as the training table was."""
        self._check_names(X)
        return self._predictor().read(X)

    def current_model(self) -> Any:
        """The fitted model, under the parameters as they are now."""
        return self._predictor().model

    def set_missing_labels(self, markers: tuple[str | float, ...]) -> Self:
        """Record what marks a row with no label, for the files that the model meets later."""
        state = self.model_.state
        if state is not None:
            rows = replace(state.rows, schema=replace(state.rows.schema, missing_labels=markers))
            state = replace(state, rows=rows)
        self.schema_: Schema = replace(self.schema_, missing_labels=markers)
        self.model_ = replace(self.model_, schema=self.schema_, state=state)
        return self

    def _store_params(self, arguments: dict[str, Any]) -> None:
        """Store a constructor's arguments as they are, as scikit-learn requires."""
        for name in arguments.keys() - {"self"}:
            setattr(self, name, arguments[name])

    def _params(self, kind: type[Params]) -> Params:
        """The parameters that a learner's dataclass names."""
        return kind(
            **{name: getattr(self, name) for name in kind.__annotations__ if name in vars(self)}
        )

    def _fit_options(self) -> FitOptions:
        seed = getattr(self, "random_state", 0)
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31)
        return FitOptions(int(seed), self._threads(), bool(getattr(self, "verbose", 0)))

    def _threads(self) -> int:
        return count_threads(getattr(self, "n_jobs", None))

    def _check_fitted(self) -> None:
        if not hasattr(self, "model_"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")

    def _predictor(self) -> Predictor:
        self._check_fitted()
        return Predictor.of(self.model_, vars(self))

    def _read_training(self, X: Any) -> tuple[Schema, Cells, Hashes | None]:
        """The schema, the cells and the group keys of a first table."""
        with using_threads(self._threads()):
            schema, cells = learn_cells(X, self.columns)
        keys = None if schema.group is None else checked_keys(read_keys(X, schema), schema.group)
        return schema, cells, keys

    def _set_fitted(self, model: Any, named: bool, target_name: str | None) -> None:
        for stale in [name for name in vars(self) if name.endswith("_") and name[0] != "_"]:
            delattr(self, stale)
        self.model_, self.schema_ = model, model.schema
        self.n_features_in_, self.target_name_ = len(model.schema.names), target_name or None
        if named:
            self.feature_names_in_ = np.array(model.schema.names, object)

    def _check_names(self, X: Any) -> None:
        self._check_fitted()
        names = list(self.schema_.names) if hasattr(self, "feature_names_in_") else None
        if (given := column_names(X)) == names:
            return
        Frame(X)  # what is no table is refused as that, and not for its names
        if given and names and not is_pandas(X, "DataFrame"):
            raise _other_names(given, names)  # an older scikit-learn sees no names in these
        validate_data(self, X, reset=False, skip_check_array=True)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags


def _other_names(given: list[str], names: list[str]) -> InputError:
    lacking, extra = sorted({*names} - {*given}), sorted({*given} - {*names})
    problems = [
        f"{what}: {own[:5]}" for what, own in (("Missing", lacking), ("Unseen", extra)) if own
    ]
    problem = ". ".join(problems) or "They must be in the same order"
    return InputError(f"The feature names should match those passed during fit. {problem}.")
