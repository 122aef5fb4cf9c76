"""Accuracy on tables whose cells were published with error bars or as intervals."""

import argparse
import warnings
from pathlib import Path
from typing import Any

import polars as pl
from accuracy import BASELINE, OURS, lightgbm, make_contender
from markdown_tables import print_table
from threadpoolctl import threadpool_limits

import mistwood
from mistwood.errors import CellError, InputNotice
from mistwood.experiments.comparison.significance import overall_means

KEPLER_MEASURES = (
    *("koi_period", "koi_time0bk", "koi_impact", "koi_duration", "koi_depth"),
    *("koi_prad", "koi_insol", "koi_steff", "koi_slogg", "koi_srad"),
)
INTERVAL_TABLES = (
    *("car-models", "cars", "china-temp", "face", "fish", "fungi", "hdi-gender", "iris"),
    *("lackinfo", "mushroom", "water-flow", "wine"),
)
NOT_FEATURES = ("id", "Species", "code", "country", "hdi")  # names, and what defines a class
BOUND_NAMES = (("_lo", "_hi"), ("_min", "_max"), ("LB_", "UB_"))


def report_kepler(path: Path) -> None:
    """Only the measures and their errors are read, since several other columns leak the class."""
    frame = pl.read_csv(path, infer_schema_length=None)
    errors = {name: [f"{name}_err1", f"{name}_err2"] for name in KEPLER_MEASURES}
    values = frame.select(KEPLER_MEASURES)
    both = frame.select(*KEPLER_MEASURES, *(name for pair in errors.values() for name in pair))
    companions = {name: {"error": pair} for name, pair in errors.items()}
    forest = mistwood.FuzzyForestClassifier
    entries = {
        "mistwood, errors as companions": (forest(columns=companions, n_jobs=1), both),
        "mistwood, errors as plain columns": (forest(n_jobs=1), both),
        "mistwood, values only": (forest(n_jobs=1), values),
        "lightgbm, errors as plain columns": (lightgbm(), both.to_numpy()),
    }
    y, stars = frame["koi_disposition"].to_numpy(), frame["kepid"].to_numpy()
    rows = []
    for name, (model, X) in entries.items():
        scores = mistwood.evaluate(model, X, y, groups=stars, repeats=3)
        rows.append([name, f"{scores.accuracy:.2%}", f"{scores.brier:.4f}"])
    print_table("Kepler, folds grouped by star", ["", "Accuracy", "Brier"], rows)


def read_intervals(path: Path) -> tuple[pl.DataFrame, Any, dict[str, Any]]:
    """The features, the labels, and declarations that pair each low bound with its high one."""
    frame = pl.read_csv(path, infer_schema_length=None)
    y = frame[frame.columns[-1]].cast(pl.String).to_numpy()
    X = frame.drop(frame.columns[-1], *NOT_FEATURES, strict=False)
    if path.stem == "face":  # its cells are like "155.00,157.00"
        X = X.select(pl.all().str.replace(",", " to "))
    columns: dict[str, Any] = {
        name.replace(low, ""): {"low": name, "high": name.replace(low, high)}
        for name in X.columns
        for low, high in BOUND_NAMES
        if name.startswith(low) or name.endswith(low)
    }
    if path.stem == "china-temp":  # its ids are like "AnQing_1974"
        X = X.with_columns(station=frame["id"].str.replace(r"_\d+$", ""))
        columns["station"] = "group"
    return X, y, columns


def interval_row(path: Path) -> list[str]:
    X, y, columns = read_intervals(path)
    contenders = {name: make_contender(name) for name in (OURS, f"{BASELINE}+bounds")}
    try:
        results = mistwood.compare(contenders, X, y, columns=columns).to_frame()
    except CellError as error:
        print(f"{path.stem} is refused: {error}\n")
        return [path.stem, str(len(y)), "refused", "", "", ""]
    means = overall_means(results)
    accuracies = (f"{value:.1%}" for value in means["accuracy"])
    return [path.stem, str(len(y)), *accuracies, *(f"{value:.3f}" for value in means["brier"])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="folder that holds imprecise/")
    folder = parser.parse_args().data / "imprecise"
    warnings.simplefilter("ignore", InputNotice)
    warnings.filterwarnings("ignore", "X does not have valid feature names")  # LightGBM's own
    with threadpool_limits(1):
        report_kepler(folder / "errors" / "kepler-koi-cumulative.csv.gz")
        rows = [interval_row(folder / "symbolic" / f"{name}.csv") for name in INTERVAL_TABLES]
    header = ["Table", "Rows", OURS, "forest+bounds", "Brier: mistwood", "Brier: forest+bounds"]
    print_table("Interval tables", header, rows)


if __name__ == "__main__":
    main()
