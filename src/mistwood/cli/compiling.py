"""Saying why a command waits while Numba compiles."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

NOTICE = (
    "notice: compiling this kind of work for your processor. That happens once: "
    "later runs load the compiled code"
)


@contextmanager
def compilation_notice() -> Iterator[None]:
    """Print the notice at the first compilation. Loading from the cache is not one."""
    from numba.core import event

    untold = iter([NOTICE])

    class Teller(event.Listener):  # type: ignore[misc]
        def on_start(self, _: object) -> None:
            if notice := next(untold, None):
                print(notice, file=sys.stderr, flush=True)

        def on_end(self, _: object) -> None:
            """Numba requires this method. There is nothing to add when a kernel is ready."""

    with event.install_listener("numba:compile", Teller()):
        yield
