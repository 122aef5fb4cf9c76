"""A short ordered list of a forest's own nodes that answers much as the forest does."""

import numpy as np

from mistwood.cells.table import Cells, Shapes
from mistwood.insight.conditions import Place, evidence_of, places
from mistwood.insight.remeasuring import usual_values
from mistwood.learners.model import Model
from mistwood.trees.jit import Array

MOST_DEPTH = 5
MOST_CANDIDATES = 6000
LEAST_SUPPORT = 0.005
MADE_UP_ROWS = 2000
CONDITION_COST = 0.002  # of the rows, which a condition has to win to be worth its place


def candidates(model: Model) -> list[Place]:
    found: list[Place] = []
    for tree in model.forest.trees:
        found += places(model, tree, MOST_DEPTH, LEAST_SUPPORT)
        if len(found) > MOST_CANDIDATES:
            break
    return found


def made_up_rows(model: Model, found: list[Place], rng: np.random.Generator) -> Cells:
    """Rows like the training rows, as far as the trees describe those."""
    evidence, n_inputs = evidence_of(model).column, len(model.schema.inputs)
    values = np.empty((MADE_UP_ROWS, n_inputs + len(evidence)))
    for column, count in enumerate(np.pad(model.schema.n_levels, (0, len(evidence)))):
        shares = rng.random(MADE_UP_ROWS)
        values[:, column] = (
            np.floor(shares * count) if count else usual_values(model, column, shares)
        )
    pool, supports = (
        values.copy(),
        np.array([place.support * len(place.conditions) ** 2 + 1e-9 for place in found]),
    )
    for row, drawn in enumerate(rng.choice(len(found), MADE_UP_ROWS, p=supports / supports.sum())):
        for column, condition in found[drawn].conditions.items():
            fitting = pool[condition.holds(pool[:, column]), column]
            values[row, column] = fitting[row % len(fitting)] if len(fitting) else np.nan
    table, widths = values[:, :n_inputs], values[:, n_inputs:]
    rows, at = np.nonzero(widths < 0)
    table[rows, evidence[at]] = np.nan
    wide = (widths > 0) & ~np.isnan(table[:, evidence]) & (model.schema.n_levels[evidence] == 0)
    at, rows = np.nonzero(wide.T)
    corners = np.repeat(table[rows, evidence[at]][:, None], 4, axis=1)
    return Cells(table, Shapes(rows, evidence[at], corners, widths[rows, at]))


def covers(found: list[Place], values: Array) -> Array:
    """Places × rows."""
    covered, columns = np.ones((len(found), len(values)), bool), np.ascontiguousarray(values.T)
    for rows, place in zip(covered, found, strict=True):
        for column, condition in place.conditions.items():
            rows &= condition.holds(columns[column])
    return covered


def choose_rules(
    found: list[Place], values: Array, answers: Array, most: int
) -> tuple[list[Place], int]:
    """Greedily, the rules that correct the most answers, and the class for all other rows."""
    otherwise = int(np.bincount(answers).argmax())
    found = [place for place in found if place.conditions and place.shares.argmax() != otherwise]
    covered = covers(found, values)
    right = covered & (
        answers == np.array([place.shares.argmax() for place in found], int)[:, None]
    )
    spoilt = covered & (answers == otherwise)
    costs = CONDITION_COST * len(values) * np.array([len(place.conditions) for place in found])
    chosen: list[Place] = []
    while found and len(chosen) < most:
        # A row of a third class is wrong either way, but no later rule can then put it right.
        gains = 1.5 * right.sum(axis=1) - (covered.sum(axis=1) + spoilt.sum(axis=1)) / 2 - costs
        if gains.max() <= 0:
            break
        chosen.append(found[gains.argmax()])
        left = ~covered[gains.argmax()]
        covered, right, spoilt = covered[:, left], right[:, left], spoilt[:, left]
    return chosen, otherwise


def follow(chosen: list[Place], values: Array) -> Array:
    """Each row's first rule, or `len(chosen)` for none."""
    return np.vstack([covers(chosen, values), np.ones(len(values), bool)]).argmax(axis=0)
