"""`compare`: from a user's models, tables and damage to a Comparison."""

import inspect
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import (
    ExtraTreesClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from mistwood.errors import InputError
from mistwood.estimators.registry import KINDS, estimator_class
from mistwood.experiments.comparison import Condition, Contender
from mistwood.experiments.comparison.result import Comparison
from mistwood.experiments.comparison.runner import score_contenders
from mistwood.experiments.damage.degrade import degrade
from mistwood.experiments.evaluation.folds import check_lengths, require_count
from mistwood.experiments.flattening import preparation_for, table_reader
from mistwood.parsing.inference.columns_file import with_found_words
from mistwood.parsing.read import learn_cells
from mistwood.parsing.targets.quantities import refuse_quantity
from mistwood.parsing.targets.read import read_labels

ONE_TABLE = "table"
_NOT_SHARES = ("X", "y", "seed", "columns", "outlier_severity")


def compare(
    models: Mapping[str, Any] | Sequence[Any] | None,
    X: Any,
    y: Any = None,
    *,
    damage: Mapping[str, float | Sequence[float]] | None = None,
    conditions: Mapping[str, Condition] | None = None,
    columns: Any = None,
    folds: int = 5,
    repeats: int = 1,
    seed: int = 0,
    cache: str | Path | None = None,
    progress: bool = False,
) -> Comparison:
    """Cross-validate several classifiers on the same folds and damage, and say which is better.

    Parameters
    ----------
    models
        Estimators, `Contender`s or names such as `"rlid3"` and `"boosting"`, in a list or by the
        names to report. None means the fuzzy forest and scikit-learn's two forests. An estimator
        that does not read tables gets a flattened one, with medians for blanks if it needs them.
    X, y
        One table and its labels, or a mapping from names to `(X, y)` pairs and no `y`.
    damage
        Shares by `degrade`'s argument, such as `{"missing": [0.1, 0.3]}`. Each is tried alone,
        after the clean table. An `outlier_severity` applies to every share of `outliers`.
    conditions
        Named `Condition`s in place of `damage`, to mix kinds or to spare some rows.
    columns
        Declarations, as the estimators take them; for many tables, by table name. By default,
        those of the first model that has any. Rows of a declared group stay in one fold.
    folds, repeats, seed
        Stratified folds, how many times to draw them and the damage afresh, and the first seed.
    cache
        A folder that keeps each finished fit's scores, so that a run resumes where it stopped.
    progress
        Show a bar on standard error when the run takes a while.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> compare(["tree", "majority"], *load_iris(return_X_y=True)).ranks()["contender"][0]
    'tree'
    """
    require_count("repeats", repeats, least=1)
    require_count("seed", seed, least=0)
    if damage is not None and conditions is not None:
        raise InputError("pass damage or conditions, not both")
    contenders, tables = _contenders(models), _tables(X, y)
    declared = _declarations(columns, tables, contenders, many=y is None)
    for name, (table, labels) in tables.items():
        check_lengths(table, y=np.ravel(labels))
        refuse_quantity(labels, read_labels(labels))
        declared[name] = with_found_words(declared[name], learn_cells(table, declared[name])[0])
    chosen = dict(conditions or damage_conditions(damage or {}))
    for condition in chosen.values():  # a bad share must not surface an hour into the run
        degrade([[0.0], [1.0]], [0, 1], **condition.damage)
    scores = score_contenders(
        contenders,
        tables,
        chosen,
        folds=folds,
        seeds=range(seed, seed + repeats),
        columns=declared,
        cache=cache,
        progress=progress,
    )
    sizes = [len(labels) for _, labels in tables.values()]
    return Comparison(scores, chosen, folds, sizes[0] if len(sizes) == 1 else None)


def damage_conditions(damage: Mapping[str, Any]) -> dict[str, Condition]:
    """The clean table, and then a condition for each share of each kind of damage."""
    kinds = [name for name in inspect.signature(degrade).parameters if name not in _NOT_SHARES]
    severity = {name: value for name, value in damage.items() if name == "outlier_severity"}
    conditions = {"clean": Condition({})}
    for kind in (name for name in damage if name not in severity):
        if kind not in kinds:
            raise InputError(f"no damage is named {kind!r}; there are {', '.join(kinds)}")
        for share in np.ravel(damage[kind]).tolist():
            extra = severity if kind == "outliers" else {}
            conditions[f"{kind}={share}"] = Condition({kind: share, **extra})
    return conditions


def _contenders(models: Mapping[str, Any] | Sequence[Any] | None) -> dict[str, Contender]:
    models = DEFAULT_MODELS if models is None else models
    if not isinstance(models, Mapping | list | tuple) or not models:
        raise InputError("models must be a list or a mapping with at least one model in it")
    named = models if isinstance(models, Mapping) else {_name(model): model for model in models}
    if len(named) < len(models):
        raise InputError("two of the models have the same name")
    return {name: _contender(model) for name, model in named.items()}


def _name(model: Any) -> str:
    if isinstance(model, Contender):
        return _name(model.model)
    return model if isinstance(model, str) else type(model).__name__


def _contender(model: Any) -> Contender:
    if isinstance(model, Contender):
        return model
    model = model_named(model) if isinstance(model, str) else model
    return Contender(model, preparation_for(model))


def _tables(X: Any, y: Any) -> dict[str, tuple[Any, Any]]:
    if y is not None:
        return {ONE_TABLE: (X, y)}
    pairs = list(X.values()) if isinstance(X, Mapping) else []
    if not pairs or not all(isinstance(pair, tuple) and len(pair) == 2 for pair in pairs):
        raise InputError("pass a table and its labels, or a mapping from names to (X, y) pairs")
    return dict(X)


def _declarations(
    columns: Any, tables: Mapping[str, Any], contenders: Mapping[str, Contender], many: bool
) -> dict[str, Any]:
    readers = [table_reader(part) for contender in contenders.values() for part in contender]
    own = next((each.columns for each in readers if each is not None and each.columns), None)
    by_table = (columns or {}) if many else {ONE_TABLE: columns}
    if strangers := [name for name in by_table if name not in tables]:
        raise InputError(f"columns goes by table name, and no table is named {strangers[0]!r}")
    return {name: by_table.get(name) or own for name in tables}


BASELINES = {
    "random-forest": RandomForestClassifier,
    "extra-trees": ExtraTreesClassifier,
    "boosting": HistGradientBoostingClassifier,
    "tree": DecisionTreeClassifier,
    "logistic": lambda: make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)),
    "majority": DummyClassifier,
}
DEFAULT_MODELS = ("fuzzy-forest", "random-forest", "extra-trees")


def model_named(name: str) -> Any:
    """One of our learners or of scikit-learn's, with default settings."""
    if name in KINDS:
        return estimator_class(name)()
    if name not in BASELINES:
        raise InputError(f"no model is named {name!r}; there are {', '.join([*KINDS, *BASELINES])}")
    return BASELINES[name]()
