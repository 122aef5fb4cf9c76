"""How kernels are compiled and cached.

Kernels allocate nothing: their callers pass in all the room they need. That lets Numba drop
reference counting, which otherwise costs more than the work at a small node.
"""

import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache

from mistwood.threads import off_main_thread

Function = TypeVar("Function", bound=Callable[..., Any])

# Typed as Any because, inside kernels, these are casts and records that mypy cannot follow.
Array = Any
Record = Any
Number = Any
i64: Any = np.int64
f32: Any = np.float32
index: Any = np.uint64  # an unsigned index spares the test for a negative one

_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def _source_stamp() -> str:
    """Numba checks only a kernel's own file for edits. This stamp covers its callees' files too."""
    package = Path(__file__).parent.parent
    stamp = int(bool(numba.config.BOUNDSCHECK))
    for layer in ("trees", "encoding", "voting"):
        for path in sorted((package / layer).glob("*.py")):
            source = path.read_bytes()
            if layer == "trees" or b"@kernel" in source or b"@inline" in source:
                stamp = zlib.crc32(source, stamp)
    return f"{stamp:08x}"


_STAMP = _source_stamp()


class _ForgivingCache(FunctionCache):  # type: ignore[misc]
    """A file that is damaged or cannot be written costs a compilation, and nothing else."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with suppress(Exception):  # a damaged pickle may raise anything
            return super().load_overload(sig, target_context)
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        for _ in range(2):
            with suppress(Exception):
                super().save_overload(sig, data)
                return
            with suppress(OSError):
                self.flush()  # the index is damaged, or now lists code that was not written


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and keep the machine code on disk if possible."""
    function.__qualname__ += f"_{_STAMP}"
    compiled = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # no cache folder is writable
        compiled._cache = _ForgivingCache(function)
    compiled.compile = off_main_thread(compiled.compile)  # LLVM is deaf to Ctrl-C for seconds
    return cast(Function, compiled)


def inline(function: Function) -> Function:
    """Compile a function that only kernels call, into each of them."""
    return cast(
        Function, numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)
    )


@inline
def uniform(state: Array) -> Number:
    """The next number in [0, 1) of a SplitMix64 stream. Advances `state[0]`."""
    state[0] += index(0x9E3779B97F4A7C15)
    return scramble(state[0])


@inline
def mix(key: Any) -> Any:
    """64 bits that look random and depend only on `key`."""
    bits = index(key)
    bits = (bits ^ (bits >> index(30))) * index(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> index(27))) * index(0x94D049BB133111EB)
    return bits ^ (bits >> index(31))


@inline
def scramble(key: Any) -> Any:
    """A number in [0, 1), exact as a float32, that looks random and depends only on `key`."""
    return i64(mix(key) >> index(40)) / 2.0**24


@inline
def below(state: Array, bound: int) -> int:
    """A random integer in `range(bound)`."""
    return int(uniform(state) * bound)
