"""Growing a forest's trees on threads."""

import threading
from collections.abc import Callable, Sequence
from typing import TypeVar

from mistwood.learners.training import Run
from mistwood.progress import track
from mistwood.threads import run_all

Task = TypeVar("Task")
Grown = TypeVar("Grown")


def grow_all(
    make_grower: Callable[[], Callable[[Task], Grown]], tasks: Sequence[Task], run: Run
) -> list[Grown]:
    """Each thread makes one grower, which owns the room that all its trees are grown in."""
    own = threading.local()

    def grow(task: Task) -> Grown:
        if not hasattr(own, "grower"):
            own.grower = make_grower()
        grower: Callable[[Task], Grown] = own.grower
        return grower(task)

    return list(track(run_all(grow, tasks, run.threads), len(tasks), "Growing trees", run.progress))
