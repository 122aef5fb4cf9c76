"""A model's parts as JSON and plain arrays, and back. Only the types listed here can be built."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import fields, is_dataclass
from datetime import date, datetime, time
from functools import cache
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np

from mistwood.cells.labels import Labels
from mistwood.cells.schema import Column, Schema
from mistwood.cells.table import Mixtures, Shapes
from mistwood.encoding.completion import Factors
from mistwood.encoding.directions import Directions
from mistwood.encoding.evidence import Evidence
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
from mistwood.trees.layout import Forest
from mistwood.trees.packing import PackedForest, pack, unpack
from mistwood.voting.voting import Voting

# These names and their fields are the format. Changing one needs a new version and a migration.
PARTS: dict[str, Any] = {
    part.__name__: part
    for layer in (
        (Column, Schema, Labels, Mixtures, Shapes),
        (Directions, Evidence, Factors, Knots, Partition, Scales, ScoreEncoder, SetEncoder),
        (Ledger, Memory, Model, PackedForest, Plan, RowStore, Schedule, Voting),
    )
    for part in layer
}

# By tag, from a part's fields in an earlier format to those of today.
Upgrades = Mapping[str, Callable[[dict[str, Any]], dict[str, Any]]]

_MOMENTS: dict[str, Any] = {"datetime": datetime, "date": date, "time": time}  # narrowest first

_hints = cache(get_type_hints)


def encode(value: Any, blobs: list[bytes]) -> Any:
    """`value` as JSON. The bytes of arrays are appended to `blobs`, and named by their place."""
    value = value.item() if isinstance(value, np.generic) else value
    value = pack(value) if isinstance(value, Forest) else value
    if value is None or isinstance(value, str | int | float):
        return value
    name = type(value).__name__
    if PARTS.get(name) is type(value):
        names = [field.name for field in fields(value)] if is_dataclass(value) else value._fields
        return {name: {field: encode(getattr(value, field), blobs) for field in names}}
    if isinstance(value, np.ndarray):
        return _encode_array(value, blobs)
    if isinstance(value, Mapping):
        return {"dict": [encode(list(pair), blobs) for pair in value.items()]}
    for tag, kind in _MOMENTS.items():
        if isinstance(value, kind):
            return {tag: value.isoformat()}
    if isinstance(value, Collection) and not isinstance(value, bytes):
        items = [encode(item, blobs) for item in value]
        return {"tuple": items} if isinstance(value, tuple) else items
    raise InputError(f"A model file holds only plain data, and cannot hold {value!r}.")


def _encode_array(array: Array, blobs: list[bytes]) -> Any:
    """The first bytes of all items, then the second, and so on: alike bytes compress well."""
    if array.dtype.kind in "OT":
        return {"objects": [encode(item, blobs) for item in array]}
    flat = np.ascontiguousarray(array, array.dtype.newbyteorder("<")).reshape(-1)
    blobs.append(flat.view(np.uint8).reshape(-1, flat.itemsize).T.tobytes())
    return {"array": [len(blobs) - 1, flat.dtype.str, list(array.shape)]}


def _decode_array(blob: bytes, code: str, shape: list[int]) -> Array:
    dtype = np.dtype(code)
    if dtype.kind not in "biufSUMm" or math.prod(shape) * dtype.itemsize != len(blob):
        raise ValueError("array size")
    items = np.empty((math.prod(shape), dtype.itemsize), np.uint8)
    for place, plane in enumerate(
        np.frombuffer(blob, np.uint8).reshape(items.shape[::-1]) if blob else ()
    ):
        items[:, place] = plane
    if dtype.kind == "U" and items.view("<u4").max(initial=0) > 0x10FFFF:
        raise ValueError("array text")
    return items.view(dtype).reshape(shape).astype(dtype.newbyteorder("="), copy=False)


def decode(data: Any, blobs: list[bytes], upgrades: Upgrades) -> Any:
    """Data that `encode` never gives raises a ValueError, a TypeError or the like."""
    if isinstance(data, list):
        return [decode(item, blobs, upgrades) for item in data]
    if not isinstance(data, dict):
        return data
    ((tag, content),) = data.items()
    if tag == "array":
        return _decode_array(blobs[content[0]], *content[1:])
    if tag in _MOMENTS:
        return _MOMENTS[tag].fromisoformat(content)
    if tag not in PARTS:
        items = [decode(item, blobs, upgrades) for item in content]
        return (
            np.fromiter(items, object)
            if tag == "objects"
            else {"dict": dict, "tuple": tuple}[tag](items)
        )
    parts = {name: decode(part, blobs, upgrades) for name, part in content.items()}
    parts = upgrades[tag](parts) if tag in upgrades else parts
    for name, part in parts.items():
        if not conforms(part, _hints(PARTS[tag])[name]):
            raise TypeError(f"{tag}.{name}")
    built = PARTS[tag](**parts)
    return unpack(built) if isinstance(built, PackedForest) else built


def conforms(value: Any, hint: Any) -> bool:
    """Whether `value` is of an annotated type. Arrays are for `model_checks` to look at."""
    if type(value) is hint:
        return True
    origin, inner = get_origin(hint), get_args(hint)
    if origin is tuple and isinstance(value, tuple):
        inner = inner[:1] * len(value) if inner[-1] is ... else inner
        return len(inner) == len(value) and all(map(conforms, value, inner))
    if origin is UnionType or type(None) in inner:
        return any(conforms(value, each) for each in inner)
    if hint is Any or (origin is not None and origin is not tuple):
        return isinstance(value, np.ndarray if origin is not dict else dict)
    return hint is float and type(value) is int
