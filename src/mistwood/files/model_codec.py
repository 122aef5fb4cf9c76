"""A model's parts as JSON and plain arrays, and back. Only the types listed here can be built."""

from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from mistwood.cells.labels import Labels
from mistwood.cells.schema import Column, Schema
from mistwood.cells.table import Mixtures, Shapes
from mistwood.encoding.completion import Factors
from mistwood.encoding.directions import Directions
from mistwood.encoding.features import ScoreEncoder
from mistwood.encoding.memberships import SetEncoder
from mistwood.encoding.partitions import Partition
from mistwood.encoding.scores import Knots, Scales
from mistwood.errors import InputError
from mistwood.learners.ledger import Ledger
from mistwood.learners.memory import Memory, Schedule
from mistwood.learners.model import Model
from mistwood.learners.planting import Plan
from mistwood.learners.row_store import RowStore
from mistwood.trees.jit import Array
from mistwood.trees.layout import Forest, Tree
from mistwood.voting.voting import Voting

PARTS: dict[str, Any] = {
    part.__name__: part
    for part in (
        Column,
        Forest,
        Knots,
        Schedule,
        Directions,
        Factors,
        Plan,
        Labels,
        Ledger,
        Memory,
        Mixtures,
        RowStore,
        Shapes,
        Model,
        Partition,
        SetEncoder,
        Scales,
        Schema,
        ScoreEncoder,
        Tree,
        Voting,
    )
}


def encode(value: Any, arrays: list[Array]) -> Any:
    """`value` as JSON. Arrays of numbers are appended to `arrays`, and named by their place."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    name = type(value).__name__
    if PARTS.get(name) is type(value):
        names = [field.name for field in fields(value)] if is_dataclass(value) else value._fields
        return {name: {field: encode(getattr(value, field), arrays) for field in names}}
    if isinstance(value, np.ndarray):
        if value.dtype.kind in "OT":
            return {"objects": [encode(item, arrays) for item in value]}
        arrays.append(value)
        return {"array": len(arrays) - 1}
    if isinstance(value, dict):
        return {"dict": [encode(list(pair), arrays) for pair in value.items()]}
    if isinstance(value, tuple | list):
        items = [encode(item, arrays) for item in value]
        return {"tuple": items} if isinstance(value, tuple) else items
    raise InputError(f"A model file holds only plain data, and cannot hold {value!r}.")


def decode(data: Any, arrays: list[Array]) -> Any:
    if isinstance(data, list):
        return [decode(item, arrays) for item in data]
    if not isinstance(data, dict):
        return data
    ((tag, content),) = data.items()
    if tag == "array":
        return arrays[content]
    if tag in PARTS:
        return PARTS[tag](**{name: decode(part, arrays) for name, part in content.items()})
    builders: dict[str, Any] = {
        "dict": dict,
        "tuple": tuple,
        "objects": lambda items: np.array(items, object),
    }
    return builders[tag](decode(content, arrays))
