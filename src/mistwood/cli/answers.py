"""The table that `mistwood predict` writes, made from a model file without scikit-learn."""

import warnings
from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

from mistwood.arrays import Array
from mistwood.cells.table import Cells
from mistwood.cli.models import combiner_named, read_threshold
from mistwood.errors import InputError, notify
from mistwood.files.models.archive import Stored
from mistwood.files.tables.labelled import reading_declarations
from mistwood.files.tables.source import errors_in
from mistwood.files.tables.table_file import TableFile
from mistwood.model.predictor import Predictor
from mistwood.parsing.frames.matching import column_named, match_columns


class FilePredictor:
    """A stored model under the options of `predict`."""

    def __init__(
        self, stored: Stored, combiner: str | None, threshold: str | None, ids: Iterable[str]
    ) -> None:
        model, parameters = stored.model, stored.parameters
        if combiner is not None:
            parameters = parameters | {"combiner": combiner_named(combiner, parameters)}
        self.model, self._predictor = model, Predictor.of(model, parameters)
        self._threshold = (
            None if threshold is None else read_threshold(threshold, model.classes.tolist())
        )
        self._ids = list(dict.fromkeys(ids))
        self.declared = reading_declarations(model.schema)
        self.declared |= {name: "ignore" for name in self._ids if name not in model.schema.needed}
        self.declared = {name: {"words": []} for name in self._ids} | self.declared

    def answers(self, data: str, pieces: Iterable[TableFile]) -> Iterator[pl.DataFrame]:
        """The output for each piece of DATA. Only the first piece with notices gives them."""
        notices: list[str] = []
        last_line, is_partial = 0, False
        for piece in pieces:
            with errors_in(data, piece), warnings.catch_warnings(record=True) as caught:
                copied = [column_named(piece.frame, name, "--id") for name in self._ids]
                cells = self._read(piece)
            if caught and notices:
                is_partial = True
            elif caught:
                notices, last_line = [str(each.message) for each in caught], piece.lines[-1]
            yield self._table(self._predictor.predict_proba(cells), copied)
        for notice in notices:
            notify(f"{notice} More follow after line {last_line}." if is_partial else notice)

    def _read(self, piece: TableFile) -> Cells:
        cells = self._predictor.read(match_columns(piece.frame, self.model.schema))
        if len(empty := np.flatnonzero(np.isnan(cells.values).all(axis=1))):
            notify(
                f"{len(empty):,} of the rows, the first on line {piece.lines[empty[0]]}, had "
                "no cell that the model reads, and got the answer for a blank row."
            )
        return cells

    def _table(self, probabilities: Array, copied: list[pl.Series]) -> pl.DataFrame:
        classes = self.model.classes
        if self._threshold is None:
            predicted = classes[probabilities.argmax(axis=1)]
        else:
            predicted = self._threshold.decide(classes, probabilities)
        columns = [*copied, pl.Series("prediction", predicted.tolist())]
        for at, label in enumerate(classes.tolist()):
            columns.append(pl.Series(f"p_{label}", probabilities[:, at]))
        name, count = Counter(column.name for column in columns).most_common(1)[0]
        if count > 1:
            raise InputError(f"--id {name!r} clashes with a column of the output; rename it")
        return pl.DataFrame(columns)
