"""Reading cells in a forked child, where polars would wait for ever for threads that are gone.

The child hands such tables to a fresh interpreter, which ends when the child does.
"""

import io
import os
import pickle
import signal
import subprocess
import sys
import threading
import warnings
from collections.abc import Callable
from functools import cache, wraps
from typing import Any, TypeVar, cast

import polars as pl

from mistwood.errors import InputError
from mistwood.parsing.frames.frame import Frame
from mistwood.threads import allowed_threads, using_threads

Reader = TypeVar("Reader", bound=Callable[..., Any])

_IMPORTED_BY = os.getpid()
_own = threading.local()


def safe_after_fork(read: Reader) -> Reader:
    """For a module's function whose first argument is a table."""

    @wraps(read)
    def anywhere(X: Any, *arguments: Any, **options: Any) -> Any:
        if os.getpid() == _IMPORTED_BY or _needs_no_polars(X):
            return read(X, *arguments, **options)
        result, error, notices = _ask_helper(
            (anywhere, (X, *arguments), options, allowed_threads())
        )
        for notice in notices:
            warnings.warn(notice, stacklevel=2)
        if error is not None:
            raise error
        return result

    return cast(Reader, anywhere)


def _needs_no_polars(X: Any) -> bool:
    is_polars = isinstance(X, pl.DataFrame | pl.LazyFrame) or hasattr(X, "column_names")
    return not is_polars and Frame(X).numbers is not None


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """A frame pickles on polars' threads, and a single column does not."""
        is_frame = isinstance(value, pl.DataFrame)
        return (pl.DataFrame, (value.get_columns(),)) if is_frame else NotImplemented


def _ask_helper(call: tuple[Any, ...]) -> Any:
    _Pickler(message := io.BytesIO()).dump(call)
    helper = vars(_own).pop(str(os.getpid()), None) or _start_helper()
    helper.stdin.write(message.getbuffer())
    helper.stdin.flush()
    answer = pickle.load(helper.stdout)
    vars(_own)[str(os.getpid())] = helper  # only now, so that an interrupted one is never reused
    return answer


def _start_helper() -> Any:
    command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"]
    paths = {"PYTHONPATH": os.pathsep.join(sys.path)}
    return subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=os.environ | paths
    )


def serve() -> None:
    """The helper's side: answer calls from standard input until it closes."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        read, arguments, options, threads = pickle.load(sys.stdin.buffer)
        result = error = None
        with warnings.catch_warnings(record=True, action="always") as caught:
            try:
                with using_threads(threads):
                    result = read(*arguments, **options)
            except Exception as raised:
                error = raised
        pickle.dump((result, error, [each.message for each in caught or ()]), sys.stdout.buffer)
        sys.stdout.buffer.flush()


@cache
def _first_to_query() -> int:
    return os.getpid()


def refuse_after_fork() -> None:
    """Call before a query. It fails if this process was forked from one that had run one."""
    if _first_to_query() != os.getpid():
        raise InputError(
            "A forked process can fit and predict, but cannot do this, which needs polars' "
            'threads. Start processes with "spawn" or "forkserver", or use threads.'
        )
