import numpy as np
import polars as pl
import pytest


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
