"""Saying why a command waits while Numba compiles, and letting Ctrl-C end the wait."""

import os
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

    class Teller(event.Listener):  # type: ignore[misc]
        has_told, under_way = False, 0

        def on_start(self, begun: event.Event) -> None:
            self.under_way += 1
            if begun.kind == "numba:compile" and not self.has_told:
                self.has_told = True
                print(NOTICE, file=sys.stderr, flush=True)

        def on_end(self, _: object) -> None:
            self.under_way -= 1

    teller = Teller()
    with (
        event.install_listener("numba:compile", teller),
        event.install_listener("numba:compiler_lock", teller),
    ):
        try:
            yield
        except KeyboardInterrupt:
            if teller.under_way:  # on a thread that cannot be stopped, and that an exit would join
                os._exit(130)
            raise
