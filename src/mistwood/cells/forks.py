"""polars' threads do not survive a fork, and a query in the child would wait for them for ever."""

import os
from functools import cache

from mistwood.errors import InputError


@cache
def _first_to_query() -> int:
    return os.getpid()


def refuse_after_fork() -> None:
    """Call before a query. It fails if this process was forked from one that had run one."""
    if _first_to_query() != os.getpid():
        raise InputError(
            "These cells are parsed with polars, which cannot run in a forked process. "
            'Start processes with "spawn" or "forkserver", or use threads.'
        )
