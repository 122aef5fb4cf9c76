"""Generated tables that several test files use."""

import numpy as np
import polars as pl


def lab_table(n_rows, seed=0, n_classes=2):
    """Every kind of cell. The label follows lead, ph and site; `noise` is unrelated."""
    rng = np.random.default_rng(seed)
    lead, ph = rng.uniform(0, 10, n_rows).round(2), rng.uniform(4, 10, n_rows).round(2)
    site = rng.choice(["lake", "river", "tap", "well"], n_rows)
    risk = lead + 1.5 * ph + 4 * np.isin(site, ["river", "well"])
    grades = np.searchsorted(np.quantile(risk, np.arange(1, n_classes) / n_classes), risk)

    def spell(value):
        low, high = round(value - 0.5, 2), round(value + 0.7, 2)
        forms = [None, f"[{low}, {high}]", f"{value} ± 0.3", f"[{low}, {value}, {high}]"]
        forms += [f"[{low}, {value}, {high}, {high + 1:.2f}]", "<2" if value < 2 else f">{low}"]
        return forms[rng.integers(6)] if rng.random() < 0.3 else str(value)

    def blur(level):
        forms = [None, f"{{{level}, sea}}", f"{{0.7/{level}, 0.3/sea}}"]
        return forms[rng.integers(3)] if rng.random() < 0.15 else str(level)

    columns = {"lead": list(map(spell, lead)), "ph": ph, "site": list(map(blur, site))}
    frame = pl.DataFrame({**columns, "noise": rng.normal(size=n_rows).round(2)})
    return frame, np.array([f"grade {grade}" for grade in grades])
