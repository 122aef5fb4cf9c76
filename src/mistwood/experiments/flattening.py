"""Plain numbers for learners that cannot read imprecise cells, and which learners need them."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from mistwood.arrays import Floats, Indices
from mistwood.cells.table import Cells, Trapezoids
from mistwood.errors import InputError
from mistwood.parsing.columns.words import are_words
from mistwood.parsing.read import learn_cells, read_cells

FORMS = ("midpoints", "bounds")


class Flatten(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Turn any table that mistwood reads into a float array.

    A category becomes its level's number, a blank NaN, a limit the limit itself, and any other
    imprecise cell its centre. A column of numbers and words gives one more, for its words.

    Parameters
    ----------
    form
        `"midpoints"` gives one column for each input. `"bounds"` goes on with the lows and then
        the highs of the columns that had intervals or error bars in training, and then a flag for
        each column that had limits: -1 for below, 1 for above, otherwise 0. On a table of exact
        cells the two forms are the same.
    columns
        Declarations, as the estimators take them.

    Examples
    --------
    >>> import polars as pl
    >>> Flatten("bounds").fit_transform(pl.DataFrame({"lead": ["[1, 3]", "<0.5"]})).tolist()
    [[2.0, 1.0, 3.0, 0.0], [0.5, 0.5, 0.5, -1.0]]
    """

    def __init__(self, form: str = "midpoints", columns: Any = None) -> None:
        self.form = form
        self.columns = columns

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn how to read the table, and which columns need bounds or flags."""
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Floats:
        """Fit and transform, reading the table once."""
        if self.form not in FORMS:
            raise InputError(f"form must be one of {', '.join(FORMS)}, not {self.form!r}")
        self.schema_, cells = learn_cells(X, self.columns)
        is_word = are_words(cells, self.schema_)
        self.inputs_ = is_word.any(axis=0) | np.array(
            [c.holds != "spellings" for c in self.schema_.inputs]
        )
        trapezoids = cells.trapezoids if self.form == "bounds" else Trapezoids()
        is_limit = _open_side(trapezoids) != 0
        self.bounded_ = np.unique(trapezoids.column[~is_limit])
        self.flagged_ = np.unique(trapezoids.column[is_limit])
        return self._flatten(cells)

    def transform(self, X: Any) -> Floats:
        """Read new rows as the training rows were read."""
        check_is_fitted(self)
        return self._flatten(read_cells(X, self.schema_))

    def _flatten(self, cells: Cells) -> Floats:
        values, trapezoids = cells.values, cells.trapezoids
        side, where = _open_side(trapezoids), (trapezoids.row, trapezoids.column)
        low, high, flag = values.copy(), values.copy(), np.zeros_like(values)
        low[where] = np.where(side, values[where], trapezoids.corners[:, 0] - trapezoids.deviation)
        high[where] = np.where(side, values[where], trapezoids.corners[:, 3] + trapezoids.deviation)
        flag[where] = side
        extras = low[:, self.bounded_], high[:, self.bounded_], flag[:, self.flagged_]
        return np.hstack([values[:, self.inputs_], *extras])


def _open_side(trapezoids: Trapezoids) -> Indices:
    """-1 for a cell below a limit, 1 for one above a limit, 0 for the rest."""
    unbounded = np.isinf(trapezoids.corners).astype(np.int64)
    return unbounded[:, 3] - unbounded[:, 0]


def table_reader(model: Any) -> Any:
    """The estimator of ours that is handed the table as it stands, if there is one."""
    return next((step for step in _entrances(model) if hasattr(step, "columns")), None)


def with_columns(model: Any, columns: Any) -> Any:
    """A copy of `model` that reads its table under `columns`, unless it has its own."""
    if columns is None or table_reader(model) is None:
        return model
    copy = clone(model)
    if (reader := table_reader(copy)).columns is None:
        reader.set_params(columns=columns)
    return copy


def preparation_for(model: Any) -> Any:
    """The transformer that gives `model` a table it can read, or None if it needs none."""
    picks_columns = any(isinstance(step, ColumnTransformer) for step in _entrances(model))
    if picks_columns or table_reader(model) is not None:
        return None
    if _takes_blanks(model):
        return Flatten()
    return make_pipeline(Flatten(), SimpleImputer(strategy="median", keep_empty_features=True))


def _entrances(model: Any) -> list[Any]:
    """`model` and, outermost first, the estimators inside it that get its input untouched."""
    if model is None:
        return []
    inner = model.steps[0][1] if isinstance(model, Pipeline) else getattr(model, "estimator", None)
    return [model, *_entrances(inner)]


def _takes_blanks(model: Any) -> bool:
    if isinstance(model, Pipeline):
        steps = [step for _, step in model.steps if step not in (None, "passthrough")]
        imputes = any(type(step).__name__.endswith("Imputer") for step in steps)
        return imputes or all(map(_takes_blanks, steps))
    if hasattr(model, "cv") and hasattr(model, "estimator"):  # a search hides its estimator's tags
        return _takes_blanks(model.estimator)
    return hasattr(model, "__sklearn_tags__") and bool(get_tags(model).input_tags.allow_nan)
