"""What the two fuzzy forests share: combiners, and out-of-bag scores."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any

import polars as pl

from mistwood.errors import notify
from mistwood.estimators.base import TableClassifier, accuracy
from mistwood.estimators.parameters import check_parameters
from mistwood.learners.model import Model
from mistwood.learners.out_of_bag import OutOfBag
from mistwood.learners.training import Run, Training
from mistwood.trees.jit import Array
from mistwood.voting.combiners import COMBINERS


class FuzzyForest(TableClassifier):
    combiner: str
    oob_score: bool

    @abstractmethod
    def _grow(self, training: Training, run: Run) -> OutOfBag: ...

    def _learn(self, training: Training, run: Run) -> tuple[Model, Array | None]:
        grown = self._grow(training, run)
        return grown.model, grown.probabilities() if self.oob_score else None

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
        scores = [accuracy(self.classes_[chosen], y) for chosen in answers]
        return pl.DataFrame({"combiner": names, "accuracy": scores})
