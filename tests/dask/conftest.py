import dask
import numpy as np
import pandas as pd
import pytest
from distributed import Client

from mistwood.dask.connection import local_cluster


@pytest.fixture(scope="package")
def cluster():
    """By default, a killed worker that takes 15 s to come back is given up for good."""
    patience = dask.config.set({"distributed.deploy.lost-worker-timeout": "1h"})
    with patience, local_cluster(2) as started:
        yield started


@pytest.fixture
def client(cluster):
    with Client(cluster) as connected:
        connected.wait_for_workers(2, timeout=60)
        yield connected


@pytest.fixture
def wells():
    """Sorted by class. The class `toxic` and the soil `peat` are in the last rows only."""
    random, count = np.random.default_rng(0), 1200
    lead, depth = random.uniform(0, 2, count).round(2), random.normal(20, 5, count).round(1)
    forms = ["{}", "{} ± 0.05", "[{0}, {0}9]", "{}"]
    table = pd.DataFrame(
        {
            "lead": ["<0.2" if x < 0.2 else forms[at % 4].format(x) for at, x in enumerate(lead)],
            "depth": np.where(random.random(count) < 0.1, np.nan, depth),
            "soil": random.choice(["clay", "sand", "{clay, sand}"], count),
            "verdict": np.where(lead > 1, "unsafe", "safe"),
        }
    ).sort_values("verdict", kind="stable", ignore_index=True)
    table.loc[0, "verdict"] = "{safe, unsafe}"
    table.loc[count - 24 :, ["lead", "depth", "soil", "verdict"]] = ["9", 90.0, "peat", "toxic"]
    return table
