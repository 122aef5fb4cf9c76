"""Plain numbers, for learners that cannot read imprecise cells."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from mistwood.cells.reading import learn_cells, read_cells
from mistwood.cells.table import Cells, Shapes
from mistwood.errors import InputError

FORMS = ("midpoints", "bounds")


class Flatten(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Turn any table that mistwood reads into a float array.

    A category becomes its level's number, a blank NaN, a limit the limit itself, and any other
    imprecise cell its centre.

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

    def fit_transform(self, X: Any, y: Any = None) -> NDArray[np.float64]:
        """Fit and transform, reading the table once."""
        if self.form not in FORMS:
            raise InputError(f"form must be one of {', '.join(FORMS)}, not {self.form!r}")
        self.schema_, cells = learn_cells(X, self.columns)
        shapes = cells.shapes if self.form == "bounds" else Shapes()
        is_limit = _open_side(shapes) != 0
        self.bounded_ = np.unique(shapes.column[~is_limit])
        self.flagged_ = np.unique(shapes.column[is_limit])
        return self._flatten(cells)

    def transform(self, X: Any) -> NDArray[np.float64]:
        """Read new rows as the training rows were read."""
        check_is_fitted(self)
        return self._flatten(read_cells(X, self.schema_))

    def _flatten(self, cells: Cells) -> NDArray[np.float64]:
        values, shapes = cells.values, cells.shapes
        side, where = _open_side(shapes), (shapes.row, shapes.column)
        low, high, flag = values.copy(), values.copy(), np.zeros_like(values)
        low[where] = np.where(side, values[where], shapes.corners[:, 0] - shapes.deviation)
        high[where] = np.where(side, values[where], shapes.corners[:, 3] + shapes.deviation)
        flag[where] = side
        extras = low[:, self.bounded_], high[:, self.bounded_], flag[:, self.flagged_]
        return np.hstack([values, *extras])


def _open_side(shapes: Shapes) -> NDArray[np.int64]:
    """-1 for a cell below a limit, 1 for one above a limit, 0 for the rest."""
    unbounded = np.isinf(shapes.corners).astype(np.int64)
    return unbounded[:, 3] - unbounded[:, 0]
