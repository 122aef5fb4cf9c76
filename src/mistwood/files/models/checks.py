"""Every size and index of a model that was read from a file. Kernels check no bounds themselves."""

from typing import Any

import numpy as np

from mistwood.arrays import Array
from mistwood.cells.limits import MAX_CLASSES
from mistwood.cells.schema import DATE_STYLES, Schema
from mistwood.constants import FOREST
from mistwood.encoding.indicators import BLANK, Indicators
from mistwood.encoding.partitions.encoder import PartitionEncoder
from mistwood.encoding.scores.encoder import ScoreEncoder
from mistwood.encoding.scores.plan import FeaturePlan
from mistwood.kernels.simd import FEATURE_LANES, ROW_LANES
from mistwood.model.incremental import IncrementalState
from mistwood.model.model import ForestModel
from mistwood.model.rare_levels import keeping_pooled
from mistwood.trees.layout import MASK_LEVELS, MULTIWAY, RAMP, SUBSET, Forest
from mistwood.voting.combiners import COMBINERS

_LARGEST = float(np.finfo(np.float64).max)


def _need(condition: object, what: str) -> None:
    if not condition:
        raise ValueError(what)


def _array(
    array: Array,
    what: str,
    dtype: str,
    shape: tuple[int, ...],
    low: float = -_LARGEST,
    high: float = _LARGEST,
) -> None:
    """A size of -1 may be any. NaN is outside every range."""
    sizes = len(shape) == array.ndim and all(
        own in (-1, size) for own, size in zip(shape, array.shape, strict=True)
    )
    _need(array.dtype == dtype and sizes, what)
    _need(not array.size or (low <= array.min().item() and array.max().item() <= high), what)


def check_model(model: ForestModel) -> None:
    """Raises ValueError, naming the part, unless every kernel can safely run on `model`."""
    _check_schema(model.schema)
    classes, encoder, voting = model.classes, model.encoder, model.output
    _need(classes.ndim == 1, "classes")
    _need(0 < len(classes) <= MAX_CLASSES, "classes")
    _need((classes[1:] > classes[:-1]).all(), "classes")
    kinds, n_used = _ENCODER_CHECKS[type(encoder)](encoder, model.schema)
    count = len(model.ensemble.trees)
    _check_forest(model.ensemble, encoder.n_levels, kinds, len(classes))
    _array(voting.weights, "tree weights", "f4", (count,), 1e-12, 1e6)
    _array(voting.feature_usage, "feature usage", "f4", (n_used,), 0, 1)
    _need(0 <= voting.min_row_weight <= 1, "voting")
    _need(0 <= voting.shrinkage <= 1e6, "voting")
    _need(1 <= voting.sharpening <= 7, "voting")
    _need(1 <= model.design_effect < np.inf, "design effect")
    _need(voting.combiner in COMBINERS and voting.supports(voting.combiner), "combiner")
    if voting.class_priors is not None:
        _array(voting.class_priors, "class priors", "f4", (len(classes),), 0.01, 2)
    if voting.errors is not None:
        _array(voting.errors, "tree errors", "f8", (count,), -1e-9, 1 + 1e-9)
    if voting.error_trees is not None:
        _need(len(voting.error_trees.trees) == count, "error trees")
        _check_forest(voting.error_trees, encoder.n_levels, kinds, 2)
    if model.state is not None:
        _check_rows(model.state, model)
        _check_state(model.state, model)


def _check_schema(schema: Schema) -> None:
    names = set(schema.names)
    _need(schema.inputs and len(names) == len(schema.names), "columns")
    parts, n_columns = {column.name for column in schema.companions}, len(schema.columns)
    for words, at in zip(schema.inputs[n_columns:], schema.owners[n_columns:], strict=True):
        _need(words.holds in ("words", "spellings") and words.kind == "categorical", "words")
        _need(at < n_columns and schema.inputs[at].kind == "numeric", "words")
    for column in (*schema.inputs, *schema.companions):
        _need(column.kind in ("numeric", "categorical", "ordered"), "column kind")
        _need(column.style in ("number", "boolean", "duration", *DATE_STYLES), "column style")
        _need(bool(column.levels) == (column.kind != "numeric"), "levels")
        _need(not column.pooled or column.pooled in column.levels, "levels")
        _need(column.bounds or column.name in names, "columns")
        _need(names.issuperset(column.companions), "columns")
        _need(len(column.bounds) in (0, 2, 4) and len(column.error) <= 2, "companions")
        _need(parts.issuperset(column.bounds + column.error), "companions")


def _check_indicators(indicators: Indicators, n_inputs: int) -> None:
    size = indicators.column.shape
    _array(indicators.column, "indicators", "i8", (-1,), 0, n_inputs - 1)
    _array(indicators.is_width, "indicators", "b1", size)
    _array(np.nan_to_num(indicators.if_blank), "indicators", "f8", size, BLANK, 0)
    _array(np.nan_to_num(indicators.if_exact), "indicators", "f8", size, 0, 0)
    _array(indicators.limits, "indicators", "f8", (*size, 4), 0, np.inf)


def _check_scores(encoder: ScoreEncoder, schema: Schema) -> tuple[Array, int]:
    """Returns the kind of split on each feature, and for how many the voting has a usage."""
    _array(encoder.column_levels, "levels", "i8", (len(schema.inputs),))
    _need((encoder.column_levels == schema.n_levels).all(), "levels")
    _check_indicators(encoder.indicators, len(schema.inputs))
    n_plain, knots = len(schema.inputs) + len(encoder.indicators.column), encoder.scales.knots
    _array(knots.used, "knots", "i8", (n_plain,), 0, FOREST.n_knots)
    _array(knots.value, "knots", "f8", (n_plain, FOREST.n_knots))
    _array(knots.score, "knots", "f8", (n_plain, FOREST.n_knots), -1e4, 1e4)
    _array(knots.at, "knots", "f8", (n_plain, FOREST.n_knots), 0, 1)
    _array(knots.after, "knots", "f8", (n_plain, FOREST.n_knots), 0, 1)
    unused = np.arange(1, FOREST.n_knots) >= knots.used[:, None]
    _need(((knots.value[:, 1:] > knots.value[:, :-1]) | unused).all(), "knots")
    factors, projections = encoder.factors, encoder.projections
    for part, what in ((factors, "factors"), (projections, "projections")):
        _array(part.feature, what, "i8", (-1,), 0, n_plain - 1)
        _array(part.first, what, "i8", (-1,), 0, len(part.feature))
        _need(len(part.first) and part.first[0] == 0 and (np.diff(part.first) >= 0).all(), what)
        _need(not encoder.n_levels[part.feature].any(), what)
    _need(projections.first[-1] == len(projections.feature), "projections")
    _array(projections.weight, "projections", "f4", projections.feature.shape, -1e6, 1e6)
    _array(factors.loadings, "factors", "f4", (len(factors.feature), ROW_LANES), -1, 1)
    _array(factors.uniqueness, "factors", "f4", factors.feature.shape, 0.01, 1)
    _check_plan(encoder.plan, len(encoder.n_levels))
    return np.where(encoder.n_levels, SUBSET, RAMP), len(encoder.n_levels)


def _check_sets(encoder: PartitionEncoder, schema: Schema) -> tuple[Array, int]:
    _array(encoder.n_sets, "sets", "i8", (len(schema.inputs),), 1)
    if encoder.blank_as is not None:
        _array(encoder.blank_as, "sets", "i8", encoder.n_sets.shape, 0)
        _need((encoder.blank_as <= encoder.n_sets).all(), "sets")
    for partition, n_sets, n_levels in zip(
        encoder.partitions, encoder.n_sets, schema.n_levels, strict=True
    ):
        if partition is None:
            _need(n_sets == n_levels, "sets")
            continue
        corners = np.ravel(partition.ramps)
        _need(not n_levels and n_sets == len(partition.names) == len(partition.ramps) + 1, "sets")
        _need((corners[1:] >= corners[:-1]).all() and np.isfinite(corners).all(), "sets")
    return np.full(len(encoder.n_sets), MULTIWAY), 0


_ENCODER_CHECKS: dict[type, Any] = {ScoreEncoder: _check_scores, PartitionEncoder: _check_sets}


def _check_forest(forest: Forest, feature_levels: Array, kinds: Array, n_classes: int) -> None:
    for _, splits, class_counts, branches in forest.trees:
        _array(class_counts["label"], "class counts", "i4", (-1,), 0, n_classes - 1)
        _array(class_counts["weight"], "class counts", "f4", (-1,), 1e-45, 1e35)
        _array(splits["feature"], "splits", "i4", (-1,), 0, len(kinds) - 1)
        n_levels = feature_levels[splits["feature"]]
        _need((splits["kind"] == kinds[splits["feature"]]).all(), "splits")
        _array(splits["share"], "splits", "f4", (-1,), 0, 1.001)
        _array(splits["cut"], "splits", "f4", (-1,), -1e9, 2**MASK_LEVELS)
        _array(splits["half_width"], "splits", "f4", (-1,), 0, 2**MASK_LEVELS)
        _array(splits["scale"], "splits", "f4", (-1,), 0, 1e9)
        limits = np.repeat(n_levels, splits["stop_branch"] - splits["first_branch"])
        _need(((branches["level"] >= 0) & (branches["level"] < limits)).all(), "branches")


def _check_plan(plan: FeaturePlan, n_features: int) -> None:
    _array(plan.feature, "plan", "i8", (-1,), 0, n_features - 1)
    _array(plan.block_seeds, "plan", "i8", (-1,))
    _need(
        len(plan.feature) == FEATURE_LANES * (plan.n_plain_blocks + 2 * len(plan.block_seeds)),
        "plan",
    )
    _need(0 < plan.n_column_blocks <= plan.n_plain_blocks, "plan")
    _need(0 <= plan.required_share <= plan.bag_share and 0.1 <= plan.bag_share < 1, "plan")


def _check_rows(state: IncrementalState, model: ForestModel) -> None:
    rows, n_levels = state.rows, state.rows.schema.n_levels
    _check_schema(rows.schema)
    _need(keeping_pooled(rows.schema, model.schema) == model.schema, "kept columns")
    _need(np.array_equal(n_levels > 0, model.schema.n_levels > 0), "kept columns")
    if rows.keys is not None:
        _array(rows.keys, "kept groups", "u8", (len(rows),))
    trapezoids, mixtures, labels, count = rows.trapezoids, rows.mixtures, rows.labels, len(rows)
    _array(rows.weights, "kept weights", "f8", (count,), 5e-324)
    _need(count, "kept rows")
    _need(rows.levels.dtype.kind == "u", "kept rows")
    _need(rows.levels.shape == (count, (n_levels > 0).sum()), "kept rows")
    _need((rows.levels <= n_levels[n_levels > 0]).all(), "kept rows")
    _need(not np.isinf(rows.numbers).any(), "kept rows")
    _need(rows.numbers.dtype == "f8", "kept rows")
    _need(rows.numbers.shape == (count, (n_levels == 0).sum()), "kept rows")
    for entries in (trapezoids, mixtures):
        _array(entries.row, "kept cells", "i8", (-1,), 0, count - 1)
        _array(entries.column, "kept cells", "i8", entries.row.shape, 0, len(n_levels) - 1)
        _need(
            (np.diff(entries.column * count + entries.row) >= (entries is trapezoids)).all(),
            "kept cells",
        )
    _array(trapezoids.corners, "kept cells", "f8", (len(trapezoids.row), 4), -np.inf, np.inf)
    _array(trapezoids.deviation, "kept cells", "f8", trapezoids.row.shape, 0)
    _need(not n_levels[trapezoids.column].any(), "kept cells")
    _need((trapezoids.corners[:, 1:] >= trapezoids.corners[:, :-1]).all(), "kept cells")
    _array(mixtures.level, "kept cells", "i8", mixtures.row.shape, 0)
    _array(mixtures.share, "kept cells", "f8", mixtures.row.shape, 5e-324, 1)
    same_cell = np.diff(mixtures.column * count + mixtures.row) == 0
    _need((mixtures.level < n_levels[mixtures.column]).all(), "kept cells")
    _need((np.diff(mixtures.level)[same_cell] > 0).all(), "kept cells")
    _need(np.array_equal(labels.classes, model.classes), "kept labels")
    _array(labels.row, "kept labels", "i8", (-1,), 0, count - 1)
    _need(np.array_equal(np.unique(labels.row), np.arange(count)), "kept labels")
    _need((np.diff(labels.row) >= 0).all(), "kept labels")
    _array(labels.codes, "kept labels", "i8", (count,), 0, len(model.classes) - 1)
    _array(labels.code, "kept labels", "i8", labels.row.shape, 0, len(model.classes) - 1)
    _array(labels.share, "kept labels", "f8", labels.row.shape, 5e-324, 1)


def _check_state(state: IncrementalState, model: ForestModel) -> None:
    count, n_rows, schedule = len(model.ensemble.trees), len(state.rows), state.schedule
    _array(state.ledger.entries, "ledger", "u8", (-1, 3))
    _need(len(state.ledger.entries) and 0 <= state.seed < 2**32, "incremental state")
    if schedule is not None:
        _array(schedule.clocks, "schedule", "f8", (count,), 0, 1)
        _array(schedule.weights, "schedule", "f4", (count,), 1e-3, 1e3)
        _array(schedule.errors, "schedule", "f8", (count,), 0, 1.001)
        _array(schedule.history, "schedule", "f8", (-1, 2), 0, 1e15)
        return
    if state.held_out is None:
        raise ValueError("held-out rows")
    _array(state.held_out, "held-out rows", "b1", (count, -1))
    n_out = state.held_out.sum(axis=1)
    _need(state.held_out.shape[1] <= n_rows and n_out.max() < n_rows, "held-out rows")
    _need(n_out.all() or not n_out.any(), "held-out rows")
    # An update copies subtrees into buffers sized by its rows.
    for (nodes, splits, _, _), own in zip(model.ensemble.trees, n_out, strict=True):
        stops = splits["child"] + splits["stop_branch"] - splits["first_branch"]
        widths = nodes["first_count"][stops] - nodes["first_count"][splits["child"]]
        _need(widths.max(initial=0) <= len(state.rows.labels.row) - own, "trees and rows")
