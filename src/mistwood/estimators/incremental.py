"""`partial_fit` and `frozen`, for the estimators that can keep their rows."""

import copy
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.utils.metaestimators import available_if

from mistwood.cells.classes import read_more_labels
from mistwood.cells.group_keys import checked_keys, read_keys
from mistwood.cells.growth import grow_cells, recoding_needed
from mistwood.cells.retyping import in_doubt, retype
from mistwood.errors import InputError
from mistwood.estimators.base import TableClassifier
from mistwood.estimators.parameters import check_parameters
from mistwood.learners.memory import Batch, Memory
from mistwood.learners.model import Model
from mistwood.learners.row_store import RowStore
from mistwood.learners.training import Run
from mistwood.threads import using_threads


def _keeps_rows(estimator: "IncrementalClassifier") -> bool:
    if not estimator.incremental:
        raise AttributeError("partial_fit needs incremental=True, which keeps the training rows.")
    return True


class IncrementalClassifier(TableClassifier):
    incremental: bool

    @abstractmethod
    def _update(self, memory: Memory, batch: Batch, run: Run) -> Model: ...

    @abstractmethod
    def _afresh(self, memory: Memory, run: Run) -> Model: ...

    @available_if(_keeps_rows)  # type: ignore[untyped-decorator]
    def partial_fit(
        self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None, *, score: bool = False
    ) -> Self:
        """Learn more rows. They may bring new levels and classes, so `classes` is never needed.

        A batch that cannot be used raises an error and changes nothing. With `score`, a fuzzy
        forest first predicts the batch, and adds its accuracy to `history_`.
        """
        if not hasattr(self, "model_"):
            return self._fit(X, y, sample_weight, classes)
        check_parameters(vars(self))
        batch = self.read_batch(X, y, sample_weight, classes)._replace(scored=score)
        if len(batch.new):
            self._renew(lambda memory, run: self._update(memory, batch, run))
        return self

    def regrow(self) -> Self:
        """Learn everything again from the kept rows, as `fit` would with the first seed."""
        check_parameters(vars(self))
        self._renew(self._afresh)
        return self

    def _renew(self, make: Callable[[Memory, Run], Model]) -> None:
        memory = self._memory()
        model = make(memory, Run(memory.seed, self._threads(), bool(getattr(self, "verbose", 0))))
        self._adopt(model, hasattr(self, "feature_names_in_"), self.target_name_)

    def _memory(self) -> Memory:
        memory = self.current_model().memory
        if memory is None:
            raise InputError("This model kept no rows to update. Fit it with incremental=True.")
        return memory

    def read_batch(self, X: Any, y: Any, sample_weight: Any = None, classes: Any = None) -> Batch:
        """Read rows as `partial_fit` would, without learning them."""
        kept = self._memory().rows
        self._check_names(X)
        labels = read_more_labels(y, self.classes_, classes)
        known, before = labels.classes, kept.schema
        with using_threads(self._threads()):
            schema, cells = grow_cells(X, before, self.columns)
        recoded = recoding_needed(before, schema, kept.shapes) or len(known) > len(self.classes_)
        if recoded:
            old = kept.training().under(schema)
            kept = RowStore.of(replace(old, labels=old.labels.among(known)))
        keys = None
        if schema.group is not None:  # which a batch may leave blank throughout
            keys = (
                checked_keys(keys, schema.group) if (keys := read_keys(X, schema)).any() else keys
            )
        new = self._weighed(schema, cells, labels, sample_weight, keys)
        counted = np.flatnonzero(new.row_weights)
        batch = Batch(new.take(counted) if len(counted) < len(new) else new, kept, recoded)
        if len(counted) and (due := in_doubt(before, schema, len(kept))):
            rows = kept.extended(batch.new).training()
            if found := retype(X, schema, rows.cells, due, counted, self.columns):
                return batch._replace(retyped=replace(rows, schema=found[0], cells=found[1]))
        return batch

    def frozen(self) -> Self:
        """A copy that predicts the same, and holds none of the training rows."""
        frozen = copy.copy(self)
        frozen.incremental, frozen.model_ = False, replace(self.current_model(), memory=None)
        if hasattr(frozen, "window"):
            frozen.window = None
        return frozen
