"""What a tree's node asks and what its branches answer, in the user's words."""

from dataclasses import replace

import numpy as np

from mistwood.encoding.features import ScoreEncoder
from mistwood.insight.conditions import branches, subjects
from mistwood.learners.model import Model
from mistwood.plot.canvas import short
from mistwood.trees.layout import Tree

MOST_TERMS = 2
WIDTH = 24
DIGITS = 4


def question(model: Model, tree: Tree, node: int) -> tuple[str, list[str]]:
    """What a node tests, and the answer that leads to each child."""
    if found := branches(model, tree, node):
        column = subjects(model)[found[0]]
        unnamed = replace(column, name="")
        answers = [each.text(unnamed, DIGITS).replace("<  ≤", "to") for each in found[1]]
        return short(column.name, WIDTH), [
            short(answer.removeprefix(" is "), WIDTH) for answer in answers
        ]
    encoder, test = model.encoder, tree.test_of(node)
    assert isinstance(encoder, ScoreEncoder)
    direction = int(test["feature"]) - len(subjects(model))
    return _direction_name(model, encoder, direction), ["lower", "higher"]


def _direction_name(model: Model, encoder: ScoreEncoder, direction: int) -> str:
    """Its heaviest terms, one to a line."""
    first, features, weights = encoder.directions
    terms = np.arange(first[direction], first[direction + 1])
    lines = [
        f"{weights[term]:+.2f} {short(subjects(model)[features[term]].name, WIDTH - 5)}"
        for term in terms[np.argsort(-np.abs(weights[terms]))[:MOST_TERMS]]
    ]
    rest = len(terms) - len(lines)
    return "\n".join([*lines, f"and {rest} more"] if rest else lines)
