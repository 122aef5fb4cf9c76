"""Reaching a cluster, or starting one on this machine."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from distributed import Client, LocalCluster

from mistwood.errors import InputError
from mistwood.threads import count_threads


def local_cluster(n_workers: int, **options: Any) -> Any:
    """Worker processes of one thread each, which only this machine can reach."""
    return LocalCluster(
        n_workers=n_workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        silence_logs=logging.CRITICAL,
        **options,
    )


@contextmanager
def connect(address: str) -> Iterator[None]:
    """Make the scheduler at `address`, or for "local" a new one, the current client's."""
    with ExitStack() as stack:
        is_local = address == "local"
        cluster = stack.enter_context(local_cluster(count_threads(-1))) if is_local else address
        try:
            stack.enter_context(Client(cluster))
        except (OSError, ValueError) as error:
            raise InputError(f"no Dask scheduler answers at {address!r} ({error})") from None
        yield
