"""Slow, obvious versions of the kernels, one row at a time. They import none of their code."""

import math

import numpy as np

RAMP, SUBSET = 0, 1


def levels_of(features, feature, row):
    """A categorical cell as {level: share}, or None if it is missing."""
    code, blends = int(features.centre[feature, row]), features.blends
    if code >= -1:
        return {code: 1.0} if code >= 0 else None
    items = range(blends.start[-2 - code], blends.start[-1 - code])
    return {int(blends.level[item]): float(blends.share[item]) for item in items}


def second_share(tree, test, features, row):
    """How much of a row belongs to the second child of a two-way test."""
    feature, cut, half_width = test["feature"], float(test["cut"]), float(test["half_width"])
    usual, scale = float(test["share"]), float(test["scale"])
    if test["kind"] == SUBSET:
        sides = dict(tree.branches[test["first_branch"] : test["stop_branch"]].tolist())
        levels = levels_of(features, feature, row) or {None: 1.0}
        return sum(share * sides.get(level, usual) for level, share in levels.items())
    centre, spread = float(features.centre[feature, row]), float(features.spread[feature, row])
    if spread == 1:
        return usual
    if spread > 0:  # the cell's evidence, times a normal prior that fits the node
        node_mean = cut + (2 * usual - 1) * 1.6 * scale
        precision = 1 / spread**2 - 1 + 1 / scale**2
        centre = (centre / spread**2 + node_mean / scale**2) / precision
        half_width = math.sqrt(half_width**2 + 1.6**2 / precision)
    if half_width == 0:
        return float(centre > cut)
    return float(np.interp(centre, [cut - half_width, cut + half_width], [0, 1]))


def class_shares(tree, node, n_classes):
    shares = np.zeros(n_classes)
    first, stop = tree.nodes["first_tally"][node : node + 2]
    for label, weight in tree.tallies[first:stop].tolist():
        shares[label] = weight
    return shares / shares.sum()


def paths(tree, features, row, path=(0,), degree=1.0):
    """Every (nodes from the root, degree) that a row reaches."""
    node = tree.nodes[path[-1]]
    if node["test"] < 0:
        return [(path, degree)]
    test = tree.tests[node["test"]]
    second = second_share(tree, test, features, row)
    return [
        reached
        for child, share in enumerate([1 - second, second])
        if share > 0
        for reached in paths(tree, features, row, (*path, test["child"] + child), degree * share)
    ]


def shrunk_shares(tree, path, n_classes, shrinkage):
    value = class_shares(tree, 0, n_classes)
    for parent, child in zip(path, path[1:], strict=False):  # noqa: RUF007
        size = float(tree.nodes["weight"][parent])
        if size <= 0.1 * shrinkage:
            break
        step = class_shares(tree, child, n_classes) - class_shares(tree, parent, n_classes)
        value = value + step * size / (size + shrinkage)
    return value


def soft_vote(trees, features, row, n_classes, shrinkage):
    return sum(
        degree * shrunk_shares(tree, path, n_classes, shrinkage)
        for tree in trees
        for path, degree in paths(tree, features, row)
    )


def gini_gain(second, labels, weights):
    """The fall in weighted Gini impurity when the rows marked `second` are set apart."""

    def impurity(rows):
        totals = np.bincount(labels[rows], weights[rows], 1)
        return totals.sum() * (1 - ((totals / max(totals.sum(), 1e-30)) ** 2).sum())

    return impurity(np.ones_like(second)) - impurity(second) - impurity(~second)
