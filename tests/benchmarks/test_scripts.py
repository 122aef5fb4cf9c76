from importlib import import_module
from pathlib import Path

import polars as pl
import pytest


@pytest.fixture(autouse=True)
def _scripts(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")


def test_suites_take_the_true_target_drop_ids_and_cap_rows(tmp_path):
    (tmp_path / "uci").mkdir()
    header = (
        "@relation r\n@attribute first {a,b}\n@attribute x real\n@attribute last {c,d}\n@data\n"
    )
    for name in ("wine", "zoo"):
        (tmp_path / "uci" / f"{name}.arff").write_text(header + "a,1,c\nb,2,d\n" * 500)
    suites = import_module("suites")
    ((_, (X, y)),) = suites.load_suite(tmp_path, "small", ["wine"])
    assert (X.columns, len(X), set(y)) == (["x", "last"], 900, {"a", "b"})
    ((name, (X, y)),) = suites.load_suite(tmp_path, "fresh")
    assert (name, X.columns, set(y)) == ("zoo", ["x"], {"c", "d"})


def test_the_accuracy_report_names_the_best_peer_and_the_tables_lost(capsys):
    scores = {"mistwood": (0.9, 0.7), "forest": (0.8, 0.6), "forest+bounds": (0.8, 0.75)}
    rows = [
        {"table": table, "contender": name, "accuracy": accuracy, "brier": 0.2, "seconds": 1.0}
        for name, pair in scores.items()
        for table, accuracy in zip(("iris", "wine"), pair, strict=True)
    ]
    import_module("accuracy").print_report(pl.DataFrame(rows).with_columns(condition=pl.lit("c")))
    report = capsys.readouterr().out
    assert "| mistwood | 80.00% |" in report
    assert "| c | forest | +10.00 | 2 | 0 | 0.5 |  |" in report
    assert "| c | forest+bounds | +2.50 | 1 | 1 | 1 | wine -5.0 |" in report
