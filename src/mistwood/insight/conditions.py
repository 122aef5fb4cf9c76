"""The path to a node, as one condition for each column on it."""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from mistwood.cells.schema import Column
from mistwood.cells.table import Cells
from mistwood.encoding.evidence import BLANK, Evidence
from mistwood.encoding.features import ScoreEncoder
from mistwood.learners.model import Model
from mistwood.trees.jit import Array
from mistwood.trees.layout import LEAF, RAMP, Tree


class Condition(NamedTuple):
    """One of `levels` if there are any, else `low < value <= high`, or else a blank."""

    low: float = -math.inf
    high: float = math.inf
    levels: frozenset[int] | None = None
    name: str = ""  # of the fuzzy set that this range stands for
    blank: bool = False

    def meet(self, other: "Condition") -> "Condition":
        if self.levels is not None and other.levels is not None:
            return Condition(levels=self.levels & other.levels)
        return other._replace(
            low=max(self.low, other.low),
            high=min(self.high, other.high),
            blank=self.blank or other.blank,
        )

    def holds(self, values: Array) -> Array:
        if self.blank:
            return np.isnan(values)
        if self.levels is not None:
            return np.isin(values, list(self.levels))
        return (values > self.low) & (values <= self.high)

    def text(self, column: Column, digits: int) -> str:
        if self.blank or self.name:
            return f"{column.name} is {self.name or 'blank'}"
        if column.levels:
            chosen = self.holds(np.arange(len(column.levels), dtype=float))
            inverse = chosen.sum() > max(3, len(chosen) / 2) and not chosen.all()
            names = [
                level for level, own in zip(column.levels, chosen, strict=True) if own != inverse
            ]
            return f"{column.name} is {'not ' * bool(inverse)}{' or '.join(names)}"
        low, high = (column.show(bound, digits) for bound in (self.low, self.high))
        if self.low == -math.inf:
            return f"{column.name} ≤ {high}" if self.high < math.inf else f"{column.name} is known"
        return (
            f"{column.name} > {low}" if self.high == math.inf else f"{low} < {column.name} ≤ {high}"
        )


class Place(NamedTuple):
    """A node of a tree."""

    conditions: Mapping[int, Condition]  # by place in `subjects`
    support: float  # its share of the tree's training weight
    shares: Array  # of the classes
    is_leaf: bool


def evidence_of(model: Model) -> Evidence:
    return model.encoder.evidence if isinstance(model.encoder, ScoreEncoder) else Evidence()


def subjects(model: Model) -> list[Column]:
    """What a condition can be about: the inputs, and then the uncertainty of some of them."""
    inputs = model.schema.inputs
    named = (f"uncertainty of {inputs[at].name}" for at in evidence_of(model).column)
    return [*inputs, *map(Column, named)]


def subject_values(model: Model, cells: Cells) -> Array:
    """Rows × subjects. An uncertainty is a deviation or a half-width, and -1 for a blank."""
    return np.hstack([cells.values, evidence_of(model).of(cells)])


def branches(model: Model, tree: Tree, node: int) -> tuple[int, list[Condition]] | None:
    """A node's column and the condition of each child; None if it tests a direction."""
    test, encoder = tree.test_of(node), model.encoder
    column, listed = int(test["feature"]), tree.branches[test["first_branch"] : test["stop_branch"]]
    if not isinstance(encoder, ScoreEncoder):
        return column, [_set_condition(model, column, level) for level in listed["level"].tolist()]
    if test["kind"] != RAMP:
        sides = (listed["level"][listed["child"] == child].tolist() for child in range(2))
        return column, [Condition(levels=frozenset(levels)) for levels in sides]
    is_flag = column in encoder.flags and encoder.scales.knots.value[column, 0] == BLANK
    if column < len(encoder.scales.knots.count) and not is_flag:
        cut = float(encoder.scales.in_units(column, test["cut"]))
        return column, [Condition(high=cut), Condition(low=cut)]
    if is_flag:
        return int(encoder.evidence.column[column - len(model.schema.inputs)]), [
            Condition(blank=True),
            Condition(),
        ]
    return None


def _set_condition(model: Model, column: int, level: int) -> Condition:
    encoder = model.encoder
    assert not isinstance(encoder, ScoreEncoder)
    if level == encoder.n_sets[column]:
        return Condition(blank=True)
    partition = encoder.partitions[column]
    if partition is None:
        return Condition(levels=frozenset([level]))
    a, b, c, d = partition.sets[partition.names[level]]
    named = partition.column.sets or (not encoder.crisp and not partition.column.cuts)
    return Condition(a / 2 + b / 2, c / 2 + d / 2, name=partition.names[level] if named else "")


def places(
    model: Model, tree: Tree, most_depth: float = math.inf, least_support: float = 0
) -> Iterator[Place]:
    """The nodes of a tree, depth first, as far as they can be put in the user's columns."""
    pending: list[tuple[int, dict[int, Condition]]] = [(0, {})]
    while pending:
        at, conditions = pending.pop()
        node, shares = tree.nodes[at], tree.class_weights(at, len(model.classes))
        support = float(node["weight"] / tree.nodes["weight"][0])
        if support < least_support:
            continue
        yield Place(conditions, support, shares / shares.sum(), node["test"] == LEAF)
        if (
            node["test"] != LEAF
            and node["depth"] < most_depth
            and (found := branches(model, tree, at))
        ):
            column, children = found
            first = tree.children(at).start
            for child, condition in reversed(list(enumerate(children))):
                merged = conditions[column].meet(condition) if column in conditions else condition
                pending.append((first + child, conditions | {column: merged}))
