"""Cross-validate on an imperfect table, beside scikit-learn's forest, and predict some rows."""

import tempfile
from pathlib import Path

import polars as pl
from sklearn.datasets import load_wine
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline

import mistwood
from mistwood.experiments.flattening import Flatten

SEED = 0
FOLDS, REPEATS = 5, 3
SHOWN_COLUMNS = ["alcohol", "flavanoids", "proline"]


def write_imperfect_wines(path: Path) -> None:
    """Save scikit-learn's wine table with most of its measurements blurred or blanked."""
    wines = load_wine()
    exact = pl.DataFrame(wines.data, schema=list(wines.feature_names), orient="row")
    blurred = mistwood.degrade(
        exact, missing=0.2, intervals=0.4, error_bars=0.3, limits=0.1, seed=SEED
    )
    table = blurred.with_columns(cultivar=pl.Series(["A", "B", "C"]).gather(wines.target))
    table.sample(fraction=1, shuffle=True, seed=SEED).write_csv(path)


def compare_accuracy(X: pl.DataFrame, y: pl.Series) -> None:
    """Score both forests. One seed gives them the same folds."""
    forests = {
        "mistwood, on the cells as written": mistwood.FuzzyForestClassifier(),
        "scikit-learn, on their midpoints": make_pipeline(Flatten(), RandomForestClassifier()),
    }
    print(f"\nAccuracy on the same {FOLDS} folds, drawn {REPEATS} times:")
    for name, forest in forests.items():
        scores = mistwood.evaluate(forest, X, y, folds=FOLDS, repeats=REPEATS, seed=SEED)
        print(f"  {name:<36}{scores.accuracy:.1%}")


def predict_held_back(X: pl.DataFrame, y: pl.Series, count: int = 5) -> None:
    """Train on all but the first rows, and predict those."""
    model = mistwood.FuzzyForestClassifier(random_state=SEED).fit(X[count:], y[count:])
    answers = X[:count, SHOWN_COLUMNS].with_columns(
        y[:count],
        predicted=pl.Series(model.predict(X[:count]).tolist()),
        probability=model.predict_proba(X[:count]).max(axis=1).round(2),
    )
    print(f"\n{count} wines held back from training ({len(SHOWN_COLUMNS)} of {X.width} columns):")
    with pl.Config(tbl_hide_dataframe_shape=True, tbl_hide_column_data_types=True):
        print(answers)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "wines.csv")
        write_imperfect_wines(path)
        table = mistwood.read_table(path)
    print(
        f"These {table.height} wines come from the table that scikit-learn bundles. Their blanks,\n"
        "intervals, error bars and detection limits are generated for this demo.\n"
        "The first run also compiles the tree code, which takes a while."
    )
    X, y = table.drop("cultivar"), table["cultivar"]
    compare_accuracy(X, y)
    predict_held_back(X, y)


if __name__ == "__main__":
    main()
