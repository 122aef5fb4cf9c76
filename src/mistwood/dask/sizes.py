"""The sizes by which Dask decides what to move, and what to spill to disk."""

import math
from dataclasses import fields, is_dataclass
from typing import Any

from dask.sizeof import sizeof
from dask.utils import format_bytes

from mistwood.dask.growing import Stand
from mistwood.dask.parts import Part
from mistwood.dask.sampling import Drawn
from mistwood.dask.tasks import current_client
from mistwood.errors import InputError
from mistwood.learners.model import Model

LIBRARY_BYTES = 300 * 10**6  # that a worker takes before it holds any data


def size_of(value: Any) -> int:
    """The bytes of the arrays within dataclasses and tuples."""
    if isinstance(value, Part):
        return 8 * len(value) * (int(value.X.shape[1]) + 2)
    if is_dataclass(value):
        return sum(size_of(getattr(value, field.name)) for field in fields(value))
    return sum(map(size_of, value)) if isinstance(value, tuple) else getattr(value, "nbytes", 0)


def check_room(model: Model) -> None:
    """Refuse a model that no worker could load: Dask would kill each one that tried."""
    client = current_client()
    workers = client.scheduler_info()["workers"].values() if client else ()
    limit = max((worker["memory_limit"] or math.inf for worker in workers), default=math.inf)
    if (size := size_of(model)) > limit - LIBRARY_BYTES:
        raise InputError(
            f"The model takes {format_bytes(size)}, too much for workers of {format_bytes(limit)}. "
            "Give them more memory, or fit with fewer trees or a min_weight_fraction_leaf."
        )


sizeof.register((Drawn, Model, Part, Stand), size_of)
