"""Every size and index of a model that was read from a file. Kernels check no bounds themselves."""

import numpy as np

from mistwood.cells.limits import MAX_CLASSES
from mistwood.cells.schema import DATE_STYLES, Schema
from mistwood.encoding.evidence import BLANK, Evidence
from mistwood.encoding.features import ScoreEncoder
from mistwood.encoding.memberships import SetEncoder
from mistwood.encoding.scores import KNOTS
from mistwood.learners.memory import Memory
from mistwood.learners.model import Model
from mistwood.learners.planting import Plan
from mistwood.learners.rare_levels import keeping_pooled
from mistwood.trees.jit import Array
from mistwood.trees.lanes import LANES, PACK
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


def check_model(model: Model) -> None:
    """Raises ValueError, naming the part, unless every kernel can safely run on `model`."""
    _check_schema(model.schema)
    classes, encoder, voting = model.classes, model.encoder, model.voting
    _need(
        classes.ndim == 1
        and 0 < len(classes) <= MAX_CLASSES
        and (classes[1:] > classes[:-1]).all(),
        "classes",
    )
    if isinstance(encoder, ScoreEncoder):
        _check_scores(encoder, model.schema)
        _need(model.plan, "plan")
    else:
        _check_sets(encoder, model.schema)
    count, n_features = len(model.forest.trees), len(encoder.n_levels)
    _check_forest(model.forest, encoder, len(classes))
    _array(voting.weights, "tree weights", "f4", (count,), 1e-12, 1e6)
    _array(
        voting.reliance, "reliance", "f4", (n_features * isinstance(encoder, ScoreEncoder),), 0, 1
    )
    _need(
        0 <= voting.floor <= 1 and 0 <= voting.shrinkage <= 1e6 and 1 <= voting.sharpening <= 7,
        "voting",
    )
    _need(1 <= model.design_effect < np.inf, "design effect")
    _need(voting.combiner in COMBINERS and voting.supports(voting.combiner), "combiner")
    if voting.pivots is not None:
        _array(voting.pivots, "pivots", "f4", (len(classes),), 0.01, 2)
    if voting.errors is not None:
        _array(voting.errors, "tree errors", "f8", (count,), -1e-9, 1 + 1e-9)
    if voting.error_trees is not None:
        _need(len(voting.error_trees.trees) == count, "error trees")
        _check_forest(voting.error_trees, encoder, 2)
    if model.plan is not None:
        _check_plan(model.plan, n_features)
    if model.memory is not None:
        _check_rows(model.memory, model)
        _check_memory(model.memory, model)


def _check_schema(schema: Schema) -> None:
    names = set(schema.names)
    _need(schema.inputs and len(names) == len(schema.names), "columns")
    parts = {column.name for column in schema.companions}
    for column in (*schema.inputs, *schema.companions):
        _need(column.kind in ("numeric", "categorical", "ordered"), "column kind")
        _need(column.style in ("number", "boolean", "duration", *DATE_STYLES), "column style")
        _need(bool(column.levels) == (column.kind != "numeric"), "levels")
        _need(not column.pooled or column.pooled in column.levels, "levels")
        _need(
            (column.bounds or column.name in names) and names.issuperset(column.companions),
            "columns",
        )
        _need(len(column.bounds) in (0, 2, 4) and len(column.error) <= 2, "companions")
        _need(parts.issuperset(column.bounds + column.error), "companions")


def _check_evidence(evidence: Evidence, n_inputs: int) -> None:
    size = evidence.column.shape
    _array(evidence.column, "evidence", "i8", (-1,), 0, n_inputs - 1)
    _array(evidence.is_width, "evidence", "b1", size)
    _array(np.nan_to_num(evidence.if_blank), "evidence", "f8", size, BLANK, 0)
    _array(np.nan_to_num(evidence.if_exact), "evidence", "f8", size, 0, 0)
    _array(evidence.limits, "evidence", "f8", (*size, 4), 0, np.inf)


def _check_scores(encoder: ScoreEncoder, schema: Schema) -> None:
    _array(encoder.column_levels, "levels", "i8", (len(schema.inputs),))
    _need((encoder.column_levels == schema.n_levels).all(), "levels")
    _check_evidence(encoder.evidence, len(schema.inputs))
    n_plain, knots = len(schema.inputs) + len(encoder.evidence.column), encoder.scales.knots
    _array(knots.count, "knots", "i8", (n_plain,), 0, KNOTS)
    _array(knots.value, "knots", "f8", (n_plain, KNOTS))
    _array(knots.score, "knots", "f8", (n_plain, KNOTS), -1e4, 1e4)
    _array(knots.at, "knots", "f8", (n_plain, KNOTS), 0, 1)
    _array(knots.after, "knots", "f8", (n_plain, KNOTS), 0, 1)
    _need(
        (
            (knots.value[:, 1:] > knots.value[:, :-1])
            | (np.arange(1, KNOTS) >= knots.count[:, None])
        ).all(),
        "knots",
    )
    factors, directions = encoder.factors, encoder.directions
    for part, what in ((factors, "factors"), (directions, "directions")):
        _array(part.feature, what, "i8", (-1,), 0, n_plain - 1)
        _array(part.first, what, "i8", (-1,), 0, len(part.feature))
        _need(len(part.first) and part.first[0] == 0 and (np.diff(part.first) >= 0).all(), what)
        _need(not encoder.n_levels[part.feature].any(), what)
    _need(directions.first[-1] == len(directions.feature), "directions")
    _array(directions.weight, "directions", "f4", directions.feature.shape, -1e6, 1e6)
    _array(factors.loadings, "factors", "f4", (len(factors.feature), PACK), -1, 1)
    _array(factors.own, "factors", "f4", factors.feature.shape, 0.01, 1)


def _check_sets(encoder: SetEncoder, schema: Schema) -> None:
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


def _check_forest(forest: Forest, encoder: ScoreEncoder | SetEncoder, n_classes: int) -> None:
    for _, tests, tallies, branches in forest.trees:
        _array(tallies["label"], "tallies", "i4", (-1,), 0, n_classes - 1)
        _array(tallies["weight"], "tallies", "f4", (-1,), 1e-45, 1e35)
        _array(tests["feature"], "tests", "i4", (-1,), 0, len(encoder.n_levels) - 1)
        n_levels = encoder.n_levels[tests["feature"]]
        kinds = np.where(n_levels, SUBSET, RAMP) if isinstance(encoder, ScoreEncoder) else MULTIWAY
        _need((tests["kind"] == kinds).all(), "tests")
        _array(tests["share"], "tests", "f4", (-1,), 0, 1.001)
        _array(tests["cut"], "tests", "f4", (-1,), -1e9, 2**MASK_LEVELS)
        _array(tests["half_width"], "tests", "f4", (-1,), 0, 2**MASK_LEVELS)
        _array(tests["scale"], "tests", "f4", (-1,), 0, 1e9)
        limits = np.repeat(n_levels, tests["stop_branch"] - tests["first_branch"])
        _need(((branches["level"] >= 0) & (branches["level"] < limits)).all(), "branches")


def _check_plan(plan: Plan, n_features: int) -> None:
    _array(plan.feature, "plan", "i8", (-1,), 0, n_features - 1)
    _array(plan.grove_seeds, "plan", "i8", (-1,))
    _need(len(plan.feature) == LANES * (plan.n_plain_blocks + 2 * len(plan.grove_seeds)), "plan")
    _need(0 < plan.n_column_blocks <= plan.n_plain_blocks, "plan")
    _need(0 <= plan.grove_share <= plan.bag_share and 0.1 <= plan.bag_share < 1, "plan")


def _check_rows(memory: Memory, model: Model) -> None:
    rows, n_levels = memory.rows, memory.rows.schema.n_levels
    _check_schema(rows.schema)
    _need(keeping_pooled(rows.schema, model.schema) == model.schema, "kept columns")
    _need(np.array_equal(n_levels > 0, model.schema.n_levels > 0), "kept columns")
    if rows.keys is not None:
        _array(rows.keys, "kept groups", "u8", (len(rows),))
    shapes, mixtures, labels, count = rows.shapes, rows.mixtures, rows.labels, len(rows)
    _array(rows.weights, "kept weights", "f8", (count,), 5e-324)
    _need(
        count
        and rows.levels.dtype.kind == "u"
        and rows.levels.shape == (count, (n_levels > 0).sum()),
        "kept rows",
    )
    _need(
        (rows.levels <= n_levels[n_levels > 0]).all() and not np.isinf(rows.numbers).any(),
        "kept rows",
    )
    _need(
        rows.numbers.dtype == "f8" and rows.numbers.shape == (count, (n_levels == 0).sum()),
        "kept rows",
    )
    for entries in (shapes, mixtures):
        _array(entries.row, "kept cells", "i8", (-1,), 0, count - 1)
        _array(entries.column, "kept cells", "i8", entries.row.shape, 0, len(n_levels) - 1)
        _need(
            (np.diff(entries.column * count + entries.row) >= (entries is shapes)).all(),
            "kept cells",
        )
    _array(shapes.corners, "kept cells", "f8", (len(shapes.row), 4), -np.inf, np.inf)
    _array(shapes.deviation, "kept cells", "f8", shapes.row.shape, 0)
    _need(
        not n_levels[shapes.column].any()
        and (shapes.corners[:, 1:] >= shapes.corners[:, :-1]).all(),
        "kept cells",
    )
    _array(mixtures.level, "kept cells", "i8", mixtures.row.shape, 0)
    _array(mixtures.share, "kept cells", "f8", mixtures.row.shape, 5e-324, 1)
    same_cell = np.diff(mixtures.column * count + mixtures.row) == 0
    _need(
        (mixtures.level < n_levels[mixtures.column]).all()
        and (np.diff(mixtures.level)[same_cell] > 0).all(),
        "kept cells",
    )
    _need(np.array_equal(labels.classes, model.classes), "kept labels")
    _array(labels.row, "kept labels", "i8", (-1,), 0, count - 1)
    _need(
        np.array_equal(np.unique(labels.row), np.arange(count))
        and (np.diff(labels.row) >= 0).all(),
        "kept labels",
    )
    _array(labels.codes, "kept labels", "i8", (count,), 0, len(model.classes) - 1)
    _array(labels.code, "kept labels", "i8", labels.row.shape, 0, len(model.classes) - 1)
    _array(labels.share, "kept labels", "f8", labels.row.shape, 5e-324, 1)


def _check_memory(memory: Memory, model: Model) -> None:
    count, n_rows, schedule = len(model.forest.trees), len(memory.rows), memory.schedule
    _array(memory.ledger.entries, "ledger", "u8", (-1, 3))
    _need(len(memory.ledger.entries) and 0 <= memory.seed < 2**32, "memory")
    if schedule is not None:
        _array(schedule.clocks, "schedule", "f8", (count,), 0, 1)
        _array(schedule.weights, "schedule", "f4", (count,), 1e-3, 1e3)
        _array(schedule.errors, "schedule", "f8", (count,), 0, 1.001)
        _array(schedule.history, "schedule", "f8", (-1, 2), 0, 1e15)
        return
    _array(memory.held_out, "held-out rows", "b1", (count, -1))
    assert memory.held_out is not None
    n_out = memory.held_out.sum(axis=1)
    _need(memory.held_out.shape[1] <= n_rows and n_out.max() < n_rows, "held-out rows")
    _need(n_out.all() or not n_out.any(), "held-out rows")
    # An update copies subtrees into room for its rows.
    for (nodes, tests, _, _), own in zip(model.forest.trees, n_out, strict=True):
        stops = tests["child"] + tests["stop_branch"] - tests["first_branch"]
        widths = nodes["first_tally"][stops] - nodes["first_tally"][tests["child"]]
        _need(
            widths.max(initial=0) <= len(memory.rows.labels.row) - own,
            "trees and rows",
        )
