"""A short ordered list of a forest's own nodes that answers much as the forest does."""

import numpy as np

from mistwood.arrays import Array
from mistwood.cells.table import Cells, Trapezoids
from mistwood.insight.paths import TreePath, subjects, tree_paths
from mistwood.model.model import ForestModel

MAX_DEPTH = 5
MAX_CANDIDATES = 6000
MIN_SUPPORT = 0.005
MADE_UP_ROWS = 2000
CONDITION_COST = 0.002  # of the rows, which a condition has to win to be worth its place


def candidates(model: ForestModel) -> list[TreePath]:
    found: list[TreePath] = []
    for tree in model.ensemble.trees:
        found += tree_paths(model, tree, MAX_DEPTH, MIN_SUPPORT)
        if len(found) > MAX_CANDIDATES:
            break
    return found


def made_up_rows(model: ForestModel, found: list[TreePath], rng: np.random.Generator) -> Cells:
    """Rows like the training rows, as far as the trees describe those."""
    indicated, n_inputs = model.encoder.derived.column, len(model.schema.inputs)
    columns = subjects(model)
    values = np.empty((MADE_UP_ROWS, n_inputs + len(indicated)))
    for column, count in enumerate(np.pad(model.schema.n_levels, (0, len(indicated)))):
        shares = rng.random(MADE_UP_ROWS)
        values[:, column] = (
            np.floor(shares * count)
            if count
            else model.encoder.quantiles(column, columns[column], shares)
        )
    pool = values.copy()
    supports = np.array([path.support * len(path.conditions) ** 2 + 1e-9 for path in found])
    for row, drawn in enumerate(rng.choice(len(found), MADE_UP_ROWS, p=supports / supports.sum())):
        for column, condition in found[drawn].conditions.items():
            fitting = pool[condition.holds(pool[:, column]), column]
            values[row, column] = fitting[row % len(fitting)] if len(fitting) else np.nan
    table, widths = values[:, :n_inputs], values[:, n_inputs:]
    rows, at = np.nonzero(widths < 0)
    table[rows, indicated[at]] = np.nan
    wide = (widths > 0) & ~np.isnan(table[:, indicated]) & (model.schema.n_levels[indicated] == 0)
    at, rows = np.nonzero(wide.T)
    corners = np.repeat(table[rows, indicated[at]][:, None], 4, axis=1)
    return Cells(table, Trapezoids(rows, indicated[at], corners, widths[rows, at]))


def covers(found: list[TreePath], values: Array) -> Array:
    """Places × rows."""
    covered, columns = np.ones((len(found), len(values)), bool), np.ascontiguousarray(values.T)
    for rows, path in zip(covered, found, strict=True):
        for column, condition in path.conditions.items():
            rows &= condition.holds(columns[column])
    return covered


def choose_rules(
    found: list[TreePath], values: Array, answers: Array, most: int
) -> tuple[list[TreePath], int]:
    """Greedily, the rules that correct the most answers, and the class for all other rows."""
    otherwise = int(np.bincount(answers).argmax())
    found = [path for path in found if path.conditions and path.shares.argmax() != otherwise]
    covered = covers(found, values)
    right = covered & (answers == np.array([path.shares.argmax() for path in found], int)[:, None])
    spoilt = covered & (answers == otherwise)
    costs = CONDITION_COST * len(values) * np.array([len(path.conditions) for path in found])
    chosen: list[TreePath] = []
    while found and len(chosen) < most:
        # A row of a third class is wrong either way, but no later rule can then put it right.
        gains = 1.5 * right.sum(axis=1) - (covered.sum(axis=1) + spoilt.sum(axis=1)) / 2 - costs
        if gains.max() <= 0:
            break
        chosen.append(found[gains.argmax()])
        left = ~covered[gains.argmax()]
        covered, right, spoilt = covered[:, left], right[:, left], spoilt[:, left]
    return chosen, otherwise


def follow(chosen: list[TreePath], values: Array) -> Array:
    """Each row's first rule, or `len(chosen)` for none."""
    return np.vstack([covers(chosen, values), np.ones(len(values), bool)]).argmax(axis=0)
