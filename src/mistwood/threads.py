"""Work on threads. Kernels release the GIL, so threads are all the parallelism needed."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, nullcontext, suppress
from contextvars import ContextVar
from functools import cache, cached_property
from typing import Any, TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")

_LIMITS = ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS")

_own = threading.local()
_allowed: ContextVar[int | None] = ContextVar("allowed_threads", default=None)


@cache
def _cores() -> int:
    from joblib import cpu_count

    return int(cpu_count())


@cache
def _blas(process: int) -> tuple[Any, threading.Lock]:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas"), threading.Lock()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """For small linear algebra: once woken, BLAS's threads spin for 0.1 s on the cores we need.

    The limit is the whole process's, so callers take turns to set and restore it.
    """
    libraries, lock = _blas(os.getpid())
    with lock, libraries.limit(limits=1):
        yield


def unlocked_cached_property(method: Callable[[Any], Result]) -> "cached_property[Result]":
    """Before Python 3.12, all instances share one lock for a cached property, and so take turns."""
    cached = cached_property(method)
    vars(cached)["lock"] = nullcontext()
    return cached


def count_threads(n_jobs: int | None) -> int:
    """The threads that `n_jobs` asks for: -1 is every usable core, and -2 all but one.

    None is one, unless joblib's `parallel_config` says otherwise.
    """
    if n_jobs is None:
        n_jobs = _configured_jobs() or 1
    return n_jobs if n_jobs > 0 else max(1, _usable_cores() + 1 + n_jobs)


def _configured_jobs() -> int | None:
    parallel = sys.modules.get("joblib.parallel")  # what was never imported was never configured
    return None if parallel is None else parallel.get_active_backend()[1]


def _usable_cores() -> int:
    """joblib and Dask tell a worker process its share of the cores through the environment."""
    limits = (os.environ.get(name, "").partition(",")[0].strip() for name in _LIMITS)
    return min([_cores(), *(int(limit) for limit in limits if limit.isdecimal() and int(limit))])


@contextmanager
def using_threads(count: int) -> Iterator[None]:
    """Set `allowed_threads`, for work such as parsing that is not handed a count."""
    token = _allowed.set(count)
    try:
        yield
    finally:
        _allowed.reset(token)


def allowed_threads() -> int:
    """The count of the innermost `using_threads`, or else every usable core."""
    return _allowed.get() or count_threads(-1)


def _pool(threads: int) -> ThreadPoolExecutor:
    """Each calling thread keeps its own workers between calls. A forked child starts new ones."""
    if getattr(_own, "key", None) != (os.getpid(), threads):
        _own.key, _own.pool = (os.getpid(), threads), ThreadPoolExecutor(threads, "mistwood")
    pool: ThreadPoolExecutor = _own.pool
    return pool


def run_all(
    work: Callable[[Task], Result], tasks: Sequence[Task], threads: int
) -> Iterator[Result]:
    """Yield `work(task)` in the order of `tasks`. After an error, tasks under way end unheeded.

    Few tasks run ahead of the consumer, which bounds the memory of results not yet taken. joblib
    is not used because it polls for results every 10 ms, longer than a small fit should take.
    """
    if threads == 1 or len(tasks) <= 1:
        yield from map(work, tasks)
        return
    pool, ahead, abandoned = _pool(threads), deque[Future[Result]](), threading.Event()

    def do(task: Task) -> Result:
        _own.abandoned = abandoned
        return work(task)

    try:
        for task in tasks:
            ahead.append(pool.submit(do, task))
            if len(ahead) > 4 * threads:
                yield _result_of(ahead.popleft())
        while ahead:
            yield _result_of(ahead.popleft())
    finally:
        abandoned.set()
        for future in ahead:
            future.cancel()


def _result_of(future: Future[Result]) -> Result:
    """Under polars' signal handler, a wait with no timeout would sleep through Ctrl-C."""
    while not future.done():
        with suppress(TimeoutError):
            future.exception(timeout=0.1)
    return future.result()


def spans(total: int, most: int, threads: int = 1) -> list[slice]:
    """Cut `range(total)` into even pieces of at most `most`, that `threads` can share evenly."""
    pieces = -(-total // most)
    if pieces > 1:
        pieces = min(total, -(-pieces // threads) * threads)
    return [slice(total * i // pieces, total * (i + 1) // pieces) for i in range(pieces)]


def run_watched(
    work: Callable[[Task], Result],
    tasks: Sequence[Task],
    threads: int,
    tick: Callable[[], None],
    stop: Callable[[], None],
) -> list[Result]:
    """Run long kernels while this thread stays awake to call `tick`, and `stop` on Ctrl-C."""
    pool = ThreadPoolExecutor(threads)
    try:
        futures = [pool.submit(work, task) for task in tasks]
        while wait(futures, timeout=0.1).not_done:
            tick()
        return [future.result() for future in futures]
    finally:
        stop()
        pool.shutdown(wait=False, cancel_futures=True)


def run_long(work: Callable[[], Result], stop: Callable[[], None]) -> Result:
    """Run one long kernel, and `stop` it on Ctrl-C, also from within a task of `run_all`."""

    def look() -> None:
        if hasattr(_own, "abandoned") and _own.abandoned.is_set():
            raise CancelledError

    return run_watched(lambda _: work(), [None], 1, look, stop)[0]


def off_main_thread(work: Callable[[Task], Result]) -> Callable[[Task], Result]:
    """`work`, made to leave the main thread free for Ctrl-C, after which it ends unheeded."""

    def call(task: Task) -> Result:
        if threading.current_thread() is not threading.main_thread():
            return work(task)
        return run_long(lambda: work(task), stop=lambda: None)

    return call
