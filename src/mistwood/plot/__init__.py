"""Plots of models, explanations and scores. Each takes `ax=None` and returns the Axes."""

from mistwood.plot.bars import contributions, importance
from mistwood.plot.columns import partial_dependence, partitions
from mistwood.plot.diagram import tree
from mistwood.plot.quality import calibration, confusion

__all__ = [
    "calibration",
    "confusion",
    "contributions",
    "importance",
    "partial_dependence",
    "partitions",
    "tree",
]
