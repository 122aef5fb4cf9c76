"""A model that runs for months must hold no more than it did at the start."""

import gc
import tracemalloc

import numpy as np
import pytest
from example_tables import lab_table

from mistwood import FuzzyForestClassifier, FuzzyID3ForestClassifier

ARRAYS = tracemalloc.DomainFilter(True, np.lib.tracemalloc_domain)


@pytest.mark.parametrize("kind", [FuzzyForestClassifier, FuzzyID3ForestClassifier])
def test_predictions_and_windowed_updates_do_not_grow_memory(kind, monkeypatch):
    monkeypatch.setattr("mistwood.model.ledger.RECENT_BATCHES", 20)
    X, y = lab_table(200)
    model = kind(3, incremental=True, window=100, n_jobs=1, random_state=0).fit(X, y)

    def held_after(rounds):
        for start in [*range(0, 200, 10)] * rounds:
            rows = X[start : start + 10]
            model.partial_fit(rows, y[start : start + 10]).predict_proba(rows)
        gc.collect()
        arrays = tracemalloc.take_snapshot().filter_traces([ARRAYS]).traces
        return np.array([sum(trace.size for trace in arrays), len(gc.get_objects())])

    model.partial_fit(X, y).predict_proba(X)  # compiles
    tracemalloc.start()
    try:
        early, late = held_after(2), held_after(10)
    finally:
        tracemalloc.stop()
    assert (late - early < [10_000, 100]).all()  # bytes and objects, over 200 calls of each kind
