import os
import subprocess
import sys
from pathlib import Path

import pytest

TESTS = Path(__file__).parents[1]


@pytest.mark.skipif("NUMBA_BOUNDSCHECK" in os.environ, reason="this is the checked run")
def test_kernels_stay_in_bounds_on_a_processor_without_vector_extensions():
    checked = {**os.environ, "NUMBA_BOUNDSCHECK": "1", "NUMBA_CPU_NAME": "generic"}
    layers = [
        TESTS / layer for layer in ("trees", "encoding/scores", "encoding/partitions", "voting")
    ]
    layers.append(TESTS / "kernels" / "test_simd.py")
    command = [sys.executable, "-m", "pytest", "-qx", *layers]
    result = subprocess.run(command, env=checked, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
