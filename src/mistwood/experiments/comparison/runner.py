"""Score several methods on the same tables, folds and damage."""

import time
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from sklearn.utils.parallel import Parallel, delayed

from mistwood.arrays import Array
from mistwood.cells.labels import Labels
from mistwood.errors import InputNotice
from mistwood.estimators.classifier import TableClassifier
from mistwood.experiments.comparison import Condition, Contender
from mistwood.experiments.comparison.cache import Result, ResultCache, fingerprint
from mistwood.experiments.damage.degrade import degrade
from mistwood.experiments.evaluation import metrics
from mistwood.experiments.evaluation.folds import Fold, make_folds, table_groups
from mistwood.experiments.evaluation.outcomes import learnable, seeded_clone, try_model
from mistwood.experiments.flattening import with_columns
from mistwood.parsing.frames.frame import as_frame
from mistwood.parsing.read import learn_cells
from mistwood.parsing.targets.read import read_labels
from mistwood.progress import meter

RESULT_SCHEMA = {
    **dict.fromkeys(("table", "condition", "contender"), pl.String()),
    **dict.fromkeys(("seed", "fold"), pl.Int64()),
    **dict.fromkeys(("accuracy", "brier", "seconds"), pl.Float64()),
}


def score_contenders(
    contenders: Mapping[str, Contender],
    tables: Mapping[str, tuple[Any, Any]],
    conditions: Mapping[str, Condition],
    *,
    folds: int = 5,
    seeds: Sequence[int] = (0,),
    columns: Mapping[str, Any] | None = None,
    cache: str | Path | None = None,
    progress: bool = False,
) -> pl.DataFrame:
    """Return a row for each table, condition, contender, seed and fold.

    A seed draws the folds and the damage, and seeds each model whose `random_state` is None.
    `seconds` is the time that the model took to fit and answer, without its preparation. Results
    are kept in the folder `cache`, and reused for the same data and parameters. `columns` holds
    declarations by table name, and rows of a declared group stay in one fold.
    """
    results, rows = ResultCache(cache), []
    runs = list(product(conditions, tables, seeds))
    total = len(runs) * folds * len(contenders)

    def jobs() -> Iterator[Any]:
        for condition, table, seed in runs:
            declared = (columns or {}).get(table)
            declared_contenders = {
                name: _declare(each, declared) for name, each in contenders.items()
            }
            damaged_folds = _damaged_folds(
                *tables[table], conditions[condition], folds, seed, declared
            )
            for fold, damaged_fold in enumerate(damaged_folds):
                place = {"table": table, "condition": condition, "seed": seed, "fold": fold}
                yield delayed(_score_fold)(damaged_fold, declared_contenders, results, place)

    with warnings.catch_warnings(), meter(total, "Comparing", progress) as report:
        warnings.simplefilter("ignore", InputNotice)  # each fold would repeat them
        for scored in Parallel(return_as="generator")(jobs()):
            rows.extend(scored)
            report(len(rows))
    return pl.DataFrame(rows, schema=RESULT_SCHEMA)


def _score_fold(
    damaged_fold: "_DamagedFold",
    declared_contenders: Mapping[str, Contender],
    results: ResultCache,
    place: dict[str, Any],
) -> list[dict[str, Any]]:
    return [
        {**place, "contender": name, **damaged_fold.score(contender, results)}
        for name, contender in declared_contenders.items()
    ]


def _declare(contender: Contender, columns: Any) -> Contender:
    if contender.preparation is None:
        return Contender(with_columns(contender.model, columns))
    return Contender(contender.model, with_columns(contender.preparation, columns))


@dataclass
class _DamagedFold:
    """One fold of one damaged table."""

    train: Any
    test: Any
    train_labels: Array  # (n_train,), in the labels' own dtype
    truth: Array  # (n_rows,), likewise
    labels: Labels
    fold: Fold
    seed: int
    prepared: dict[str, "_DamagedFold"] = field(default_factory=dict)

    @cached_property
    def key(self) -> str:
        return fingerprint(self.train, self.test, self.train_labels, self.truth, self.fold)

    def score(self, contender: Contender, results: ResultCache) -> Result:
        """Look under the table as it is, then under its prepared form, and only then fit."""
        model, preparation = seeded_clone(contender.model, self.seed), contender.preparation

        def compute() -> Result:
            if preparation is None:
                return self._fit(model)
            return self._prepare(preparation).score(Contender(model), results)

        return results.fetch(fingerprint(self.key, model, preparation), compute)

    def _prepare(self, preparation: Any) -> "_DamagedFold":
        name = fingerprint(preparation)
        if name not in self.prepared:
            steps = seeded_clone(preparation, self.seed)
            train = steps.fit_transform(self.train, self.train_labels)
            test = steps.transform(self.test)
            self.prepared[name] = replace(self, train=train, test=test, prepared={})
        return self.prepared[name]

    def _fit(self, model: Any) -> Result:
        classes = self.labels.classes.tolist()
        began = time.perf_counter()
        given: Any = learnable(model, self.train_labels)
        if isinstance(model, TableClassifier) and isinstance(given[0], str):
            given = pl.Series(
                given.tolist(), dtype=pl.Categorical
            )  # `compare` has judged the target
        model.fit(self.train, given)
        outcomes = try_model(model, self.test, self.fold.test, self.labels, classes)
        seconds = time.perf_counter() - began
        accuracy, brier = metrics.accuracy(outcomes), metrics.brier(outcomes)
        return {"accuracy": accuracy, "brier": brier, "seconds": seconds}


def _damaged_folds(
    X: Any, y: Any, condition: Condition, folds: int, seed: int, columns: Any = None
) -> Iterator[_DamagedFold]:
    labels, truth = read_labels(y), np.asarray(y)
    groups, _ = table_groups(X, labels, learn_cells(X, columns))
    damaged, given = degrade(X, y, seed=seed, columns=columns, **condition.damage)
    source, source_labels = (as_frame(X), truth) if condition.test_rows_only else (damaged, given)
    test_source = as_frame(X) if condition.train_rows_only else damaged
    for fold in make_folds(labels.codes, folds, seed, groups):
        train, test = source[fold.train], test_source[fold.test]
        yield _DamagedFold(train, test, source_labels[fold.train], truth, labels, fold, seed)
