"""A file as a batch: leaving out the rows that a model has learnt, and noting the others' ids."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from mistwood.cells.classes import among_known
from mistwood.cells.group_keys import hash_text
from mistwood.cells.labels import read_labels
from mistwood.cli.target import Labelled
from mistwood.errors import InputError
from mistwood.estimators.weights import read_weights
from mistwood.learners.ledger import NO_IDS
from mistwood.learners.recognition import IdsDigest, match_kept, recognise
from mistwood.learners.training import named_factors, weigh_rows
from mistwood.trees.jit import Array

_IDS_DIGESTS = 2**32 - 1


def counted_rows(model: Any, rows: Labelled) -> Array:
    """Mark the rows with a weight above 0, which are all that a ledger knows of."""
    counted: Array = read_weights(rows.table.weights, len(rows.y)) > 0
    if isinstance(class_weight := getattr(model, "class_weight", None), Mapping):
        labels = among_known(read_labels(rows.y), model.classes_)
        counted = weigh_rows(counted, labels, named_factors(class_weight, labels.classes) > 0) > 0
    return counted


def learnt_rows(model: Any, rows: Labelled, skip_matching: bool) -> Array:
    """Mark the rows that `model` has learnt before. Refuse a file that leaves it in doubt."""
    batch = model.read_batch(rows.X, rows.y, sample_weight=rows.table.weights)
    counted, hashes = counted_rows(model, rows), batch.new.row_hashes()
    known = recognise(model.model_.memory.ledger, hashes, _ids_digest(model, rows, counted))
    if not known.all():
        kept = batch.kept.training().row_hashes()
        matching, too_many = match_kept(hashes, known, kept)
        if skip_matching:
            known |= matching
        elif too_many:
            raise InputError(
                f"it holds {(known | matching).sum():,} rows that the model has learnt, but not in "
                "the batches that they came in; was it sorted or edited? --skip-matching learns "
                "only the other rows, and --learn-all learns every row again"
            )
    learnt = np.zeros(len(counted), bool)
    learnt[counted] = known
    return learnt


def note_ids(model: Any, rows: Labelled) -> None:
    """Add the ids of `rows`, which `model` has just learnt, to their receipt."""
    counted, memory = counted_rows(model, rows), model.model_.memory
    ledger = memory.ledger.with_ids(_ids_digest(model, rows, counted)(0, int(counted.sum())))
    model.model_ = replace(model.model_, memory=replace(memory, ledger=ledger))


def _ids_digest(model: Any, rows: Labelled, counted: Array) -> IdsDigest:
    """The ids are the model's columns that it does not read. A file may lack them."""
    frame, needed = rows.table.frame, set(model.schema_.needed)
    names = [name for name in model.schema_.names if name not in needed]
    if not names or not set(names) <= set(frame.columns):
        return lambda start, stop: NO_IDS
    ids = pl.DataFrame([frame.get_column(name).cast(pl.String) for name in names]).filter(counted)
    return lambda start, stop: 1 + hash_text(ids[start:stop].write_csv()) % _IDS_DIGESTS
