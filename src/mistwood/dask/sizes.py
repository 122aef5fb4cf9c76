"""The sizes by which Dask decides what to move, and what to spill to disk."""

from dask.sizeof import sizeof

from mistwood.dask.parts import Part
from mistwood.learners.model import Model
from mistwood.learners.training import Training


def training_size(training: Training) -> int:
    cells, labels = training.cells, training.labels
    arrays = cells.values, *cells.shapes, *cells.mixtures, labels.row, labels.code, labels.share
    return sum(array.nbytes for array in arrays)


def _part_size(part: Part) -> int:
    return 8 * len(part) * (int(part.X.shape[1]) + 2)


def _model_size(model: Model) -> int:
    return sum(array.nbytes for tree in model.forest.trees for array in tree)


sizeof.register(Training, training_size)
sizeof.register(Part, _part_size)
sizeof.register(Model, _model_size)
