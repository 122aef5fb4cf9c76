"""The table that `mistwood predict` writes, made from a model file without scikit-learn."""

import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from mistwood.cells.reading import read_cells
from mistwood.cells.table import Cells
from mistwood.cli.cutoff import read_cutoff
from mistwood.cli.data import column_named, columns_of, errors_in
from mistwood.cli.models import combiner_named
from mistwood.errors import InputError, notify
from mistwood.files.model_file import Stored
from mistwood.files.table_file import TableFile
from mistwood.threads import count_threads, using_threads
from mistwood.trees.jit import Array


class Answerer:
    """A stored model under the options of `predict`."""

    def __init__(
        self, stored: Stored, combiner: str | None, threshold: str | None, ids: Iterable[str]
    ) -> None:
        model, parameters = stored.model, stored.parameters
        if combiner is not None:
            combiner = combiner_named(combiner, parameters)
        combiner = combiner or parameters.get("combiner", model.voting.combiner)
        if combiner != model.voting.combiner:
            model = replace(model, voting=model.voting.using(combiner))
        self.model, self._unknown_levels = model, parameters["unknown_levels"]
        self._threads = count_threads(parameters.get("n_jobs"))
        self._cutoff = None if threshold is None else read_cutoff(threshold, model.classes.tolist())
        self._ids = list(dict.fromkeys(ids))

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
            yield self._table(self.model.probabilities(cells, self._threads), copied)
        for notice in notices:
            notify(f"{notice} More follow after line {last_line}." if is_partial else notice)

    def _read(self, piece: TableFile) -> Cells:
        schema, frame = self.model.schema, piece.frame
        with using_threads(self._threads):
            cells = read_cells(columns_of(schema, frame), schema, self._unknown_levels)
        if len(empty := np.flatnonzero(np.isnan(cells.values).all(axis=1))):
            notify(
                f"{len(empty):,} of the rows, the first on line {piece.lines[empty[0]]}, had "
                "no cell that the model reads, and got the answer for a blank row."
            )
        return cells

    def _table(self, probabilities: Array, copied: list[pl.Series]) -> pl.DataFrame:
        classes = self.model.classes
        if self._cutoff is None:
            predicted = classes[probabilities.argmax(axis=1)]
        else:
            predicted = self._cutoff.decide(classes, probabilities)
        columns = [*copied, pl.Series("prediction", predicted.tolist())]
        for at, label in enumerate(classes.tolist()):
            columns.append(pl.Series(f"p_{label}", probabilities[:, at]))
        name, count = Counter(column.name for column in columns).most_common(1)[0]
        if count > 1:
            raise InputError(f"--id {name!r} clashes with a column of the output; rename it")
        return pl.DataFrame(columns)
