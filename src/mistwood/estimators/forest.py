"""What the two fuzzy forests share: combiners, out-of-bag scores and updates."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from mistwood.cells.classes import read_labels_for
from mistwood.errors import InputError, notify
from mistwood.estimators.base import accuracy
from mistwood.estimators.incremental import IncrementalClassifier
from mistwood.estimators.parameters import check_parameters
from mistwood.learners.ledger import Ledger
from mistwood.learners.memory import Batch, Memory
from mistwood.learners.model import Model
from mistwood.learners.out_of_bag import OutOfBag
from mistwood.learners.rare_levels import without_unused_levels
from mistwood.learners.recipe import Recipe, learn_forest
from mistwood.learners.renewal import Renewal
from mistwood.learners.training import Run, Training
from mistwood.voting.combiners import COMBINERS


class FuzzyForest(IncrementalClassifier):
    combiner: str
    oob_score: bool
    window: int | None
    class_weight: Any

    @abstractmethod
    def _recipe(self) -> Recipe: ...

    def _renewal(self) -> Renewal:
        if self.window is not None and not self.incremental:
            raise InputError("window needs incremental=True.")
        return Renewal(self._recipe(), self.window, self.class_weight)

    def _learn(self, training: Training, run: Run) -> tuple[Model, OutOfBag | None]:
        renewal, kept = self._renewal(), training.newest(self.window)
        kept = without_unused_levels(kept) if self.incremental else kept
        grown = learn_forest(renewal.recipe, kept, run)
        model = grown.model
        if self.incremental:
            model = renewal.start(model, kept, Ledger().after(training), run)
        return model, grown if self.oob_score else None

    def _update(self, memory: Memory, batch: Batch, run: Run) -> Model:
        return self._renewal().update(self.current_model(), memory, batch, run)

    def _afresh(self, memory: Memory, run: Run) -> Model:
        return self._renewal().afresh(
            self.model_, replace(memory, rows=memory.rows.newest(self.window)), run
        )

    @property
    def history_(self) -> pl.DataFrame:
        """Each batch passed with `score=True`: its rows, and their accuracy before learning."""
        memory = self.model_.memory
        if memory is None or memory.schedule is None:
            raise AttributeError("Only a forest fitted with incremental=True has a history_.")
        rows, accuracies = memory.schedule.history.T
        return pl.DataFrame({"rows": rows.astype(np.int64), "accuracy": accuracies})

    def current_model(self) -> Model:
        """The combiner may be changed after fitting, since it changes no tree."""
        model = super().current_model()
        if self.combiner == model.voting.combiner:
            return model
        check_parameters({"combiner": self.combiner})
        return replace(model, voting=model.voting.using(self.combiner))

    def score_combiners(self, X: Any, y: Any) -> pl.DataFrame:
        """The accuracy on `X` under each combiner that this forest has the weights for.

        Fit with `all_combiners=True` to have them all.
        """
        cells, model = self.read(X), self.model_
        names = [name for name in COMBINERS if model.voting.supports(name)]
        if len(names) < len(COMBINERS):
            left_out = ", ".join(name for name in COMBINERS if name not in names)
            notify(f"Fit with all_combiners=True to score {left_out} too.")
        models = (replace(model, voting=model.voting.using(name)) for name in names)
        answers = (each.probabilities(cells, self._threads()).argmax(axis=1) for each in models)
        labels = read_labels_for(y, self.classes_)
        scores = [accuracy(chosen, labels) for chosen in answers]
        return pl.DataFrame({"combiner": names, "accuracy": scores})


def stored_accuracy(model: Any) -> float | None:
    """The out-of-bag accuracy of the fit, unless rows of one group vouched for each other."""
    score = float(getattr(model, "oob_score_", np.nan))
    return None if np.isnan(score) or not model.model_.holds_out_groups else score
