"""How kernels are compiled and cached.

Kernels allocate nothing: their callers pass in all the buffers they need. That lets Numba drop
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
from numba.extending import typeof_impl

from mistwood.constants import ForestConstants
from mistwood.threads import off_main_thread

Function = TypeVar("Function", bound=Callable[..., Any])

Record = Any
Number = Any
i64: Any = np.int64
f32: Any = np.float32
u64: Any = np.uint64  # an unsigned index spares the test for a negative one

_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def _source_stamp() -> str:
    """Numba checks only a kernel's own file for edits. This stamp covers its callees' files too."""
    stamp = int(bool(numba.config.BOUNDSCHECK))
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        source = path.read_bytes()
        if b"numba" in source or b"mistwood.kernels" in source or path.stem == "constants":
            stamp = zlib.crc32(source, stamp)
    return f"{stamp:08x}"


_STAMP = _source_stamp()
# As with a module, a kernel takes each attribute for a constant.
typeof_impl.register(ForestConstants)(lambda constants, _: numba.types.Module(constants))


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


def subroutine(function: Function) -> Function:
    """The same for a long function with several callers, which would be slow to compile in each."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))
