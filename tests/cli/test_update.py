import json
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import mistwood
from mistwood.cli.commands.update import update
from mistwood.cli.options import Reading

pytestmark = pytest.mark.filterwarnings("ignore::mistwood.errors.InputNotice")
TRAIN = ("train", "first.csv", "-o", "m", "--ignore", "sample")


@pytest.fixture
def feed(run, wells):
    """Train on 40 wells. The function updates that model, and gives (learnt, skipped)."""
    wells[:40].write_csv("first.csv")
    assert run(*TRAIN, "--model", "rlid3", "--incremental").status == 0

    def feed_frame(frame, *options):
        frame.write_csv("batch.csv")
        outcome = run("update", "m", "batch.csv", "--json", *options)
        assert outcome.status == 0, outcome.err
        facts = json.loads(outcome.out)
        return facts["learnt"], facts["skipped"]

    return feed_frame


@pytest.mark.parametrize("kind", ["rlid3", "rlid3-ensemble"])
def test_update_agrees_with_python(run, wells, feed, kind):
    run(*TRAIN, "--model", kind, "--incremental")
    X, y = wells.drop("verdict"), wells["verdict"]
    expected = mistwood.load("m").partial_fit(X[40:], y[40:])
    shouted = wells[40:].with_columns(pl.col("verdict").str.to_uppercase())
    assert feed(shouted.select("verdict", "soil", "depth", "lead")) == (20, 0)
    np.testing.assert_array_equal(mistwood.load("m").predict_proba(X), expected.predict_proba(X))


def test_a_repeated_batch_and_a_grown_file_count_once(run, wells, feed):
    assert feed(wells[40:42]) == (2, 0)
    before = Path("m").read_bytes()
    assert feed(wells[40:42]) == (0, 2)
    assert Path("m").read_bytes() == before
    said = run("update", "m", "wells.csv").out
    assert "Skipped 42 rows" in said
    assert "Learnt 18 rows, starting on line 44" in said
    assert feed(wells) == (0, 60)
    assert feed(wells, "--learn-all") == (60, 0)


def test_a_short_repeat_with_new_ids_is_learnt(wells, feed):
    again = wells[40].with_columns(sample=pl.lit("0999"))
    assert [feed(wells[40]), feed(again), feed(again)] == [(1, 0), (1, 0), (0, 1)]


def test_a_sorted_file_needs_a_decision(run, wells, feed):
    wells.sort("depth").write_csv("sorted.csv")
    outcome = run("update", "m", "sorted.csv")
    assert outcome.status == 1
    assert all(word in outcome.err for word in ("sorted.csv", "--skip-matching", "--learn-all"))
    assert feed(wells.sort("depth"), "--skip-matching") == (20, 40)


def test_a_bad_batch_changes_nothing(run, feed):
    before = Path("m").read_bytes()
    Path("bad.csv").write_text("lead,depth,soil,verdict\n1,2,clay,safe\n1,2.5x,clay,safe\n")
    outcome = run("update", "m", "bad.csv")
    assert outcome.status == 1
    assert "bad.csv, line 3, column 'depth'" in outcome.err
    assert Path("m").read_bytes() == before


def test_two_updates_at_once_lose_neither_batch(wells, feed, monkeypatch):
    save = mistwood.save
    monkeypatch.setattr(mistwood, "save", lambda *given: (time.sleep(0.2), save(*given)))
    wells[40:50].write_csv("a.csv")
    wells[50:].write_csv("b.csv")
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(partial(update, reading=Reading()), [Path("m")] * 2, ["a.csv", "b.csv"]))
    assert len(mistwood.load("m").model_.state.rows) == 60


def test_what_a_model_cannot_do_is_refused_by_name(run, feed):
    assert "--incremental does not" in run(*TRAIN, "--model", "fuzzy-id3", "--incremental").err
    assert "--class-weight does" in run(*TRAIN, "--model", "rlid3", "--class-weight=balanced").err
    run(*TRAIN, "--model", "rlid3")
    assert "m is not incremental" in run("update", "m", "wells.csv").err


@pytest.mark.parametrize("kind", ["rlid3", "fuzzy-forest"])
def test_update_scores_a_batch_before_learning_it(run, wells, feed, kind):
    run(*TRAIN, "--model", kind, "--incremental")
    expected = mistwood.load("m").score(wells[40:50].drop("verdict"), wells[40:50]["verdict"])
    wells[40:50].write_csv("batch.csv")
    facts = json.loads(run("update", "m", "batch.csv", "--json").out)
    assert facts["accuracy"] == pytest.approx(expected)
    said = run("update", "m", "wells.csv").out
    assert "before learning it" in said
    assert (f"{expected:.1%} (10 rows)" in said) == (kind == "fuzzy-forest")


def test_full_gives_what_training_gives(run, wells, feed):
    assert run("update", "m").status == 2
    assert feed(wells[40:50], "--full") == (10, 0)
    assert feed(wells[50:]) == (10, 0)
    assert "Regrew the model from the 60 rows" in run("update", "m", "--full").out
    run("train", "wells.csv", "-o", "whole", "--ignore", "sample", "--model", "rlid3")
    assert run("predict", "m", "wells.csv").out == run("predict", "whole", "wells.csv").out
    assert feed(wells) == (0, 60)


def test_evaluate_predicts_then_learns(run, wells):
    command = ("evaluate", "wells.csv", "--ignore", "sample", "--batch-size", 20)
    outcome = run(*command, "--model", "rlid3", "--threshold", 0.4, "--json")
    assert json.loads(outcome.out)["n_rows"] == 40
    assert "excludes --folds" in run(*command, "--folds", 3).err
    assert "--batch-size does not apply" in run(*command, "--model", "fuzzy-id3").err
