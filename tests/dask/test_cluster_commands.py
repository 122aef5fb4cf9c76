import json

import pandas as pd
import pytest
from distributed.comm import get_tcp_server_address

from mistwood.cli import main
from mistwood.dask import connection


@pytest.fixture
def run(cluster, wells, tmp_path, monkeypatch, capsys):
    """Run a command beside three files of wells, on the cluster unless told otherwise."""
    monkeypatch.chdir(tmp_path)
    wells.to_csv("all.csv", index=False)
    for at in range(3):
        wells.iloc[400 * at : 400 * (at + 1)].to_csv(f"part{at}.csv", index=False)

    def run_command(line, scheduler=cluster.scheduler_address):
        with pytest.raises(SystemExit) as stop:
            main([*line.split(), *(["--scheduler", scheduler] if scheduler else [])])
        return stop.value.code, *capsys.readouterr()

    return run_command


def test_train_and_predict_on_a_pattern(run, wells):
    options = "--set n_estimators=8 --shard-rows 300 --class-weight toxic=2 --json"
    status, out, err = run(f"train part*.csv -o model {options}")
    assert status == 0, err
    facts = json.loads(out)
    assert (facts["rows"], facts["classes"]) == (1200, ["safe", "toxic", "unsafe"])
    assert facts["oob_accuracy"] > 0.9
    assert run("predict model part*.csv -o many.csv")[0] == 0
    assert run("predict model all.csv -o one.csv", scheduler=None)[0] == 0
    pd.testing.assert_frame_equal(pd.read_csv("many.csv"), pd.read_csv("one.csv"))
    assert (pd.read_csv("many.csv").prediction == wells.verdict).mean() > 0.95


def test_a_bad_cell_names_its_file_and_line(run, wells):
    wells.loc[410, "lead"] = "[5, 1]"
    wells.iloc[400:800].to_csv("part1.csv", index=False)
    status, _, err = run("train part*.csv -o model")
    assert status == 1
    assert "part1.csv, line 12, column 'lead': '[5, 1]'" in err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train part*.csv -o model --model rlid3", "RLID3Classifier cannot be trained"),
        ("train none*.csv -o model", "no file matches"),
        ("train part*.csv -o part1.csv", "is an input"),
        ("train - -o model", "standard input"),
    ],
)
def test_mistakes(run, line, message):
    status, _, err = run(line)
    assert status == 1
    assert message in err


def test_a_pattern_needs_a_scheduler(run):
    assert "needs --scheduler" in run("train part*.csv -o model", scheduler=None)[2]


def test_compare_runs_on_the_cluster(run, wells):
    wells.iloc[1:].to_csv("all.csv", index=False)
    status, out, err = run("compare all.csv --model tree --model majority --folds 2")
    assert status == 0, err
    assert "majority" in out


def test_local_starts_a_cluster_that_only_this_machine_reaches(run, monkeypatch):
    addresses, start = [], connection.local_cluster

    def start_and_look(n_workers):
        started = start(min(n_workers, 2))
        addresses.extend([started.scheduler_address, *started.scheduler.workers])
        addresses.extend(nanny.address for nanny in started.workers.values())
        addresses.append(
            "tcp://{}:{}".format(*get_tcp_server_address(started.scheduler.http_server))
        )
        return started

    monkeypatch.setattr(connection, "local_cluster", start_and_look)
    status, out, err = run("train part*.csv -o model --set n_estimators=3", scheduler="local")
    assert status == 0, err
    assert "1,200 rows" in out
    assert addresses
    assert all(address.startswith("tcp://127.0.0.1:") for address in addresses)


def test_files_without_labelled_rows_are_left_out(run, wells):
    wells.iloc[:0].to_csv("part.csv", index=False)
    wells.iloc[:5].assign(verdict=None).to_csv("part9.csv", index=False)
    status, out, err = run("train part*.csv -o model --set n_estimators=3")
    assert status == 0, err
    assert "1,200 rows" in out
    assert err.count("having no labelled row") == 2
    assert len(run("predict model part*.csv")[1].splitlines()) == 1 + 1205


def test_a_class_is_spelt_alike_beside_fractions(run, wells):
    for at, labels in enumerate(([1, 2], [1, 2], [1, 2.5])):
        wells.iloc[:40].assign(verdict=labels * 20).to_csv(f"part{at}.csv", index=False)
    out = run("train part*.csv -o model --categorical verdict --set n_estimators=3 --json")[1]
    assert json.loads(out)["classes"] == ["1", "2", "2.5"]


def test_files_may_spell_a_class_in_another_letter_case(run, wells):
    wells.iloc[:50].assign(verdict="SAFE").to_csv("part9.csv", index=False)
    _, out, err = run("train part*.csv -o model --set n_estimators=3 --shard-rows 300 --json")
    assert json.loads(out)["classes"] == ["safe", "toxic", "unsafe"]
    assert "read 'SAFE', 'safe' as 'safe'" in err
