import os
import signal

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, SchedulerPlugin
from joblib import parallel_config

import mistwood
from mistwood import FuzzyForestClassifier, FuzzyID3ForestClassifier, InputError, InputNotice
from mistwood.dask import fit, predict, predict_proba, scan, sizes
from mistwood.dask.connection import local_cluster

SHARD = 300  # rows, a quarter of the wells


def forest(**options):
    return FuzzyForestClassifier(**{"n_estimators": 12, "random_state": 0, **options})


def inputs(table):
    return table.drop(columns="verdict")


def sharded(table, model=None, **options):
    frame = dd.from_pandas(table, npartitions=5)
    return fit(forest() if model is None else model, frame, "verdict", shard_rows=SHARD, **options)


@pytest.fixture
def tiny_sample(monkeypatch):
    monkeypatch.setattr(scan, "SAMPLE_CELLS", 150)


@pytest.mark.parametrize(
    "model",
    [
        forest(class_weight="balanced"),
        FuzzyID3ForestClassifier(7, combiner="MWLT1", random_state=0),
    ],
)
def test_one_shard_gives_the_local_model(client, wells, model):
    local = model.fit(inputs(wells), wells.verdict).predict_proba(inputs(wells))
    fit(model, dd.from_pandas(wells, npartitions=3), "verdict")
    np.testing.assert_allclose(model.predict_proba(inputs(wells)), local, atol=1e-6)


def test_every_tree_knows_every_class_of_sorted_rows(client, wells, tiny_sample, tmp_path):
    wells.loc[700, "soil"] = "chalk"
    mistwood.save(sharded(wells, forest(all_combiners=True)), tmp_path / "model")
    loaded = mistwood.load(tmp_path / "model")
    assert loaded.schema_.inputs[2].levels == ("chalk", "clay", "peat", "sand")
    assert loaded.schema_.inputs[1].highest == 90
    far_from_boundaries = [wells.index[wells.lead == lead][-1] for lead in ("<0.2", "1.8", "9")]
    model, rows = loaded.model_, wells.loc[far_from_boundaries]
    choices = model.output.choices(model.encode_batch(loaded.read(inputs(rows))))
    assert (model.classes[choices] == rows.verdict.to_numpy()).all()
    assert loaded.score_combiners(inputs(wells), wells.verdict)["accuracy"].min() > 0.9


@pytest.mark.parametrize("broadcast_bytes", [0, 10**9], ids=["shuffle", "broadcast"])
def test_workers_and_their_deaths_leave_the_model_alone(
    client, wells, monkeypatch, broadcast_bytes
):
    expected = sharded(wells).predict_proba(inputs(wells))
    monkeypatch.setattr(sizes, "BROADCAST_BYTES", broadcast_bytes)
    pids = client.run(os.getpid)
    with local_cluster(1) as single, Client(single) as other, other.as_current():
        alone = sharded(wells).predict_proba(inputs(wells))
    np.testing.assert_array_equal(alone, expected)

    class KillAfterFirstTrees(SchedulerPlugin):
        def transition(self, key, start, finish, *_, worker=None, **__):
            if finish == "memory" and str(key).startswith("grow_shard-") and len(pids) == 2:
                os.kill(pids.pop(worker), signal.SIGKILL)

    client.cluster.scheduler.add_plugin(KillAfterFirstTrees(), name="kill")
    survived = sharded(wells).predict_proba(inputs(wells))
    client.cluster.scheduler.remove_plugin("kill")
    assert len(pids) == 1
    np.testing.assert_array_equal(survived, expected)


def test_workers_that_are_too_small_are_named(client, wells, monkeypatch):
    model, frame = forest().fit(inputs(wells), wells.verdict), dd.from_pandas(wells, npartitions=2)
    limit = max(worker["memory_limit"] for worker in client.scheduler_info()["workers"].values())
    monkeypatch.setattr(sizes, "LIBRARY_BYTES", limit - 1000)
    with pytest.raises(InputError, match="too much for workers of"):
        predict(model, frame)
    with pytest.warns(InputNotice, match="Shards of 300 rows need workers of about"):
        sharded(wells)


def test_weights_and_empty_partitions(client, wells):
    frame = dd.from_pandas(wells.assign(w=1.0 * (wells.verdict != "toxic")), npartitions=5)
    model = fit(forest(), frame[frame.verdict != "safe"], "verdict", weight="w")
    assert set(model.predict(inputs(wells[wells.verdict == "toxic"]))) == {"unsafe"}


def test_predictions_are_lazy_and_equal_local_ones(client, wells):
    model, frame = forest().fit(inputs(wells), wells.verdict), dd.from_pandas(wells, npartitions=4)
    proba = predict_proba(model, frame)
    assert isinstance(proba, dd.DataFrame)
    expected = pd.DataFrame(model.predict_proba(inputs(wells)), columns=model.classes_.tolist())
    pd.testing.assert_frame_equal(proba.compute(), expected, atol=1e-6)
    assert predict(model, frame).compute().tolist() == model.predict(inputs(wells)).tolist()


@pytest.mark.parametrize("sample_cells", [150, 10**6])
def test_a_bad_cell_is_placed(client, wells, monkeypatch, sample_cells):
    monkeypatch.setattr(scan, "SAMPLE_CELLS", sample_cells)
    wells.loc[250, "lead"] = "[5, 1]"
    with pytest.raises(InputError, match=r"^a.csv, partition 1, row 11, column 'lead': '\[5, 1\]'"):
        sharded(wells.assign(path="a.csv"), origin="path")


@pytest.mark.parametrize(
    "model",
    [
        mistwood.RLID3Classifier(),
        mistwood.RLID3EnsembleClassifier(),
        mistwood.FuzzyID3Classifier(),
        forest(incremental=True),
    ],
)
def test_refusals_name_the_estimator(wells, model):
    with pytest.raises(InputError, match=f"^{type(model).__name__} .*cannot be trained"):
        sharded(wells, model)


def test_evaluate_under_joblib_equals_the_sequential_one(client, wells):
    expected = mistwood.evaluate(forest(), inputs(wells), wells.verdict, folds=2)
    with parallel_config(backend="dask"):
        found = mistwood.evaluate(forest(), inputs(wells), wells.verdict, folds=2)
    assert str(found) == str(expected)


@pytest.mark.filterwarnings("ignore::mistwood.errors.InputNotice")
@pytest.mark.parametrize("sample_cells", [20, 10**6])
def test_words_among_numbers_are_levels_even_if_the_first_sample_lacks_them(
    client, wells, monkeypatch, sample_cells
):
    monkeypatch.setattr(scan, "SAMPLE_CELLS", sample_cells)
    table = wells.copy()
    table.loc[len(table) - 24 :, ["lead", "depth", "soil"]] = ["spilt", 20.0, "clay"]
    frame = dd.from_pandas(inputs(table), npartitions=3)
    answers = predict(sharded(table), frame).compute()
    assert (answers[-24:] == "toxic").all()
    assert (answers == table["verdict"]).mean() > 0.95
