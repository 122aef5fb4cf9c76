"""`mistwood predict`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import mistwood
from mistwood.cli import options
from mistwood.cli.models import with_combiner
from mistwood.cli.output import checked_csv_output, write_table
from mistwood.errors import InputError

if TYPE_CHECKING:
    import polars as pl


def predict(
    model_file: Annotated[Path, Argument(metavar="MODEL", help="A file that train wrote.")],
    data: options.Data,
    output: options.CsvOutput = None,
    ids: Annotated[
        list[str] | None,
        Option("--id", metavar="COL", help="Copy a column to the output. Repeatable."),
    ] = None,
    combiner: options.Combiner = None,
    threshold: options.Threshold = None,
    encoding: options.Encoding = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    sheet: options.Sheet = None,
) -> None:
    """Write a prediction and each class's probability, as CSV."""
    from mistwood.cli.data import column_named, columns_for, errors_in, read_data

    output = checked_csv_output(output, model_file, data)
    model = with_combiner(mistwood.load(model_file), combiner)
    table = read_data(data, encoding, separator, decimal, sheet)
    with errors_in(data, table):
        copied = [column_named(table.frame, name, "--id") for name in dict.fromkeys(ids or ())]
        probabilities = model.predict_proba(columns_for(model, table.frame))
    write_table(_answers(model, probabilities, threshold, copied), output)


def _answers(
    model: Any, probabilities: Any, threshold: str | None, copied: "list[pl.Series]"
) -> "pl.DataFrame":
    import polars as pl

    from mistwood.cli.threshold import with_threshold

    classes = model.classes_.tolist()
    if threshold is None:
        predicted = model.classes_[probabilities.argmax(axis=1)]
    else:
        predicted = with_threshold(model, threshold, classes).decide(probabilities)
    columns = [*copied, pl.Series("prediction", predicted.tolist())]
    columns += [pl.Series(f"p_{label}", probabilities[:, at]) for at, label in enumerate(classes)]
    name, count = Counter(column.name for column in columns).most_common(1)[0]
    if count > 1:
        raise InputError(f"--id {name!r} clashes with a column of the output; rename it")
    return pl.DataFrame(columns)
