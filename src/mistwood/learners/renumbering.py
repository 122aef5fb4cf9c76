"""The same model under a schema with more levels, and a longer list of classes."""

from dataclasses import replace

import numpy as np

from mistwood.cells.schema import Schema
from mistwood.encoding.features import ScoreEncoder
from mistwood.learners.model import Model
from mistwood.trees.jit import Array
from mistwood.trees.layout import SUBSET, Forest, Tree


def renumber(model: Model, schema: Schema, classes: Array) -> Model:
    """Levels and classes are kept sorted, so a new one shifts the numbers that trees hold."""
    old_counts = model.schema.n_levels
    pairs = zip(model.schema.inputs, schema.inputs, old_counts, strict=True)
    places = [
        np.array([new.level_index[level] for level in old.levels] if count else [], np.int32)
        for old, new, count in pairs
    ]
    first, level_now = np.cumsum(old_counts) - old_counts, np.concatenate(places)

    def renumbered(tree: Tree, class_now: Array) -> Tree:
        tallies, branches, tests = tree.tallies.copy(), tree.branches.copy(), tree.tests.copy()
        tests["cut"][tests["kind"] == SUBSET] = 0  # its bits are of the old levels
        tallies["label"] = class_now[tallies["label"]]
        feature = np.repeat(tests["feature"], tests["stop_branch"] - tests["first_branch"])
        own = old_counts[feature] > 0  # and not a numeric column's fuzzy sets
        branches["level"][own] = level_now[first[feature[own]] + branches["level"][own]]
        return tree._replace(tests=tests, tallies=tallies, branches=branches)

    def all_renumbered(forest: Forest, class_now: Array) -> Forest:
        return Forest(tuple(renumbered(tree, class_now) for tree in forest.trees))

    encoder, voting = model.encoder, model.voting
    if isinstance(encoder, ScoreEncoder):
        encoder = replace(encoder, column_levels=np.where(old_counts > 0, schema.n_levels, 0))
    else:
        encoder = replace(encoder, n_sets=np.where(old_counts > 0, schema.n_levels, encoder.n_sets))
    if voting.error_trees is not None:
        voting = replace(voting, error_trees=all_renumbered(voting.error_trees, np.arange(2)))
    class_now = np.searchsorted(classes, model.classes)
    if voting.pivots is not None:
        pivots = np.full(len(classes), voting.pivots.min())  # a new class starts as the rarest
        pivots[class_now] = voting.pivots
        voting = replace(voting, pivots=pivots)
    forest = all_renumbered(model.forest, class_now)
    return replace(
        model, schema=schema, classes=classes, encoder=encoder, forest=forest, voting=voting
    )
