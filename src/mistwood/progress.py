"""A progress bar with time left, on standard error."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

Item = TypeVar("Item")

QUIET_SECONDS = 1.0
_inside_bar: ContextVar[bool] = ContextVar("inside_bar", default=False)


@contextmanager
def meter(total: int, label: str, show: bool = True) -> Iterator[Callable[[int], None]]:
    """Yield a function to call with the amount done. A bar appears once a second has passed.

    Only the outermost meter gets a bar.
    """
    if not show or _inside_bar.get():
        yield lambda _: None
        return
    began = time.monotonic()
    bar: Any = None

    def report(done: int) -> None:
        nonlocal bar
        if bar is None and time.monotonic() - began > QUIET_SECONDS:
            from rich.console import Console
            from rich.progress import Progress

            console = Console(stderr=True)
            bar = Progress(
                console=console,
                transient=True,
                redirect_stdout=False,
                disable=not console.is_terminal,
            )
            cleanup.enter_context(bar).add_task(label, total=total, completed=done)
        if bar is not None:
            bar.update(bar.task_ids[0], completed=done)

    with ExitStack() as cleanup:
        _inside_bar.set(True)
        cleanup.callback(_inside_bar.set, False)
        yield report


def track(items: Iterable[Item], total: int, label: str, show: bool = True) -> Iterator[Item]:
    """Yield `items` under a meter."""
    with meter(total, label, show) as report:
        for done, item in enumerate(items, start=1):
            report(done)
            yield item
