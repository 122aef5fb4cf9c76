"""Making and running Dask tasks."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any
from uuid import uuid4

import dask
from distributed import get_client


def task(function: Callable[..., Any], *arguments: Any) -> Any:
    """A call for later. Arguments that are tasks, or lists of tasks, become their results."""
    return dask.delayed(function, pure=False)(*arguments)


def shared(value: Any) -> Any:
    """A value as one node of the graph, which a worker fetches once for all its tasks."""
    return dask.delayed(value, name=f"{type(value).__name__}-{uuid4().hex}", traverse=False)


def compute(tasks: list[Any]) -> list[Any]:
    return list(dask.compute(*tasks))


def map_in_order(
    work: Callable[[Any, Any], Any], common: Any, items: Iterable[Any]
) -> Iterator[Any]:
    """Yield `work(common, item)` for each item, with only a few results waiting at a time."""
    client = get_client()
    held, most = client.persist(shared(common)), 2 * sum(client.nthreads().values())
    ahead: deque[Any] = deque()
    for item in items:
        ahead.append(client.compute(task(work, held, item)))
        if len(ahead) > most:
            yield ahead.popleft().result()
    while ahead:
        yield ahead.popleft().result()
