"""The last test of the run with bounds checks. Its file's name keeps it out of any other run."""

from importlib import import_module
from pathlib import Path

from numba.core.dispatcher import Dispatcher

import mistwood

SOURCE = Path(mistwood.__file__).parent


def test_the_tests_before_this_one_called_every_kernel():
    kernels = {}
    for path in SOURCE.rglob("*.py"):
        if "\n@kernel\n" in path.read_text(encoding="utf-8"):
            module = ".".join(path.relative_to(SOURCE.parent).with_suffix("").parts)
            for name, value in vars(import_module(module)).items():
                if (
                    isinstance(value, Dispatcher)
                    and "no_cpython_wrapper" not in value.targetoptions
                ):
                    kernels[f"{value.__module__}.{name}"] = value
    assert kernels
    assert [name for name, kernel in kernels.items() if not kernel.signatures] == []
