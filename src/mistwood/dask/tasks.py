"""Making and running Dask tasks."""

import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any
from uuid import uuid4

import dask
from distributed import LocalCluster, as_completed, get_client


def task(function: Callable[..., Any], *arguments: Any) -> Any:
    """A call for later. Arguments that are tasks, or lists of tasks, become their results."""
    return dask.delayed(function, pure=False)(*arguments)


def shared(value: Any) -> Any:
    """A value as one node of the graph, which a worker fetches once for all its tasks."""
    return dask.delayed(value, name=f"{type(value).__name__}-{uuid4().hex}", traverse=False)


def held(value: Any) -> Any:
    """As `shared`, but sent to the cluster now, and kept there for any number of graphs."""
    if (client := current_client()) is None:
        return shared(value)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")  # a model is meant to be sent
        return client.persist(shared(value))


def compute(tasks: list[Any]) -> list[Any]:
    return list(dask.compute(*tasks))


def current_client() -> Any:
    """None if there is no cluster, and Dask runs tasks on this process's threads."""
    try:
        return get_client()
    except ValueError:
        return None


def as_they_finish(tasks: list[Any]) -> Iterator[Any]:
    """Their results, which the workers are spared from holding once they are fetched."""
    if (client := current_client()) is None:
        yield from compute(tasks)
        return
    direct = isinstance(client.cluster, LocalCluster) or None  # other workers may be out of reach
    for future in as_completed(client.compute(tasks)):
        yield client.gather(future, direct=direct)
        future.release()


def map_in_order(
    work: Callable[[Any, Any], Any], common: Any, items: Iterable[Any]
) -> Iterator[Any]:
    """Yield `work(common, item)` for each item, with only a few results waiting at a time."""
    client = get_client()
    sent, most = held(common), 2 * sum(client.nthreads().values())
    ahead: deque[Any] = deque()
    for item in items:
        ahead.append(client.compute(task(work, sent, item)))
        if len(ahead) > most:
            yield ahead.popleft().result()
    while ahead:
        yield ahead.popleft().result()
