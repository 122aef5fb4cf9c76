from typing import NamedTuple

import numpy as np
import polars as pl
import pytest

from mistwood.cli import main
from mistwood.cli.compiling import NOTICE


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def run(capsys):
    """Run a command line in this process."""

    def run_command(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()  # Which test has to compile depends on their order.
        return Outcome(stop.value.code, out, err.replace(f"{NOTICE}\n", ""))

    return run_command


@pytest.fixture
def wells(tmp_path, monkeypatch):
    """A small imperfect table, also saved as wells.csv in the working folder."""
    random = np.random.default_rng(0)
    lead = random.uniform(0, 2, 60).round(2)
    frame = pl.DataFrame(
        {
            "sample": [f"{number:04}" for number in range(60)],
            "lead": ["<0.2" if value < 0.2 else str(value) for value in lead],
            "depth": random.normal(20, 5, 60).round(1),
            "soil": random.choice(["clay", "sand"], 60),
            "verdict": np.where(lead + random.normal(0, 0.3, 60) > 1, "unsafe", "safe"),
        }
    )
    monkeypatch.chdir(tmp_path)
    frame.write_csv("wells.csv")
    return frame
