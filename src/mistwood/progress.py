"""A progress bar with time left, on standard error."""

import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from contextvars import ContextVar
from typing import TypeVar

Item = TypeVar("Item")

QUIET_SECONDS = 1.0
_inside_bar: ContextVar[bool] = ContextVar("inside_bar", default=False)


def track(items: Iterable[Item], total: int, label: str, show: bool = True) -> Iterator[Item]:
    """Yield `items`, with a bar once they have taken a second. Only the outermost loop gets one."""
    if not show or _inside_bar.get():
        yield from items
        return
    with ExitStack() as cleanup:
        _inside_bar.set(True)
        cleanup.callback(_inside_bar.set, False)
        began, bar = time.monotonic(), None
        for done, item in enumerate(items, start=1):
            if bar is None and time.monotonic() - began > QUIET_SECONDS:
                from rich.console import Console
                from rich.progress import Progress

                bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
                task = cleanup.enter_context(bar).add_task(label, total=total, completed=done)
            if bar is not None:
                bar.update(task, completed=done)
            yield item
