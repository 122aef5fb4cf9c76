from importlib import import_module
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from mistwood import FuzzyID3ForestClassifier, RLID3Classifier

RANDOM = np.random.default_rng(0)
X = pl.DataFrame(RANDOM.normal(size=(90, 3)))
Y = np.where(X[:, 0].to_numpy() + RANDOM.normal(size=90) > 0, "yes", "no")


@pytest.fixture(autouse=True)
def _scripts(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")


def test_a_folder_gives_its_readable_tables(tmp_path, capsys):
    X.with_columns(label=Y).write_csv(tmp_path / "a.b.csv")
    (tmp_path / "book.xlsx").write_bytes(b"PK\x03\x04")
    studies = import_module("studies")
    tables = studies.load_tables(studies.make_parser("").parse_args([str(tmp_path), "--rows=20"]))
    assert {name: table.shape for name, (table, _) in tables.items()} == {"a.b": (20, 3)}
    assert "Skipped" in capsys.readouterr().err


def test_a_shared_forest_scores_as_score_combiners_does():
    study = import_module("study_fuzzy_forest")
    forest = FuzzyID3ForestClassifier(5, all_combiners=True, random_state=0)
    train, test = X[:50], X[50:]
    expected = dict(forest.fit(train, Y[:50]).score_combiners(test, Y[50:]).rows())
    for name in study.PUBLISHED:
        answers = study.SharedForest(forest, name).fit(train, Y[:50]).predict(test)
        assert np.mean(answers == Y[50:]) == pytest.approx(expected[name])


@pytest.mark.parametrize(("stages", "rows"), [(1, 40), (2, 70), (3, 90)])
def test_stages_take_the_patents_shares(stages, rows):
    staged = import_module("study_rlid3").Staged(RLID3Classifier(), stages, 0).fit(X, Y)
    assert len(staged.model_.model_.state.rows) == rows
