"""`mistwood predict`."""

import sys
from collections import Counter
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import mistwood
from mistwood.cli import options
from mistwood.cli.models import with_combiner
from mistwood.cli.output import check_output
from mistwood.errors import InputError
from mistwood.files.atomic import replacing

if TYPE_CHECKING:
    import polars as pl


def predict(
    model_file: Annotated[Path, Argument(metavar="MODEL", help="A file that train wrote.")],
    data: options.Data,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="OUT", help="Write here, not to standard output."),
    ] = None,
    ids: Annotated[
        list[str] | None,
        Option("--id", metavar="COL", help="Copy a column to the output. Repeatable."),
    ] = None,
    combiner: options.Combiner = None,
    threshold: options.Threshold = None,
    encoding: options.Encoding = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
) -> None:
    """Write a prediction and each class's probability, as CSV."""
    from mistwood.cli.data import column_named, columns_for, errors_in, read_data
    from mistwood.files.csv_writer import write_csv

    output = None if output == Path("-") else output
    if output:
        check_output(output, model_file, data)
    model = with_combiner(mistwood.load(model_file), combiner)
    table = read_data(data, encoding, separator, decimal)
    with errors_in(data, table):
        copied = [column_named(table.frame, name, "--id") for name in dict.fromkeys(ids or ())]
        probabilities = model.predict_proba(columns_for(model, table.frame))
    answers = _answers(model, probabilities, threshold, copied)
    with replacing(output) if output else nullcontext(sys.stdout.buffer) as file:
        write_csv(answers, file)
        file.flush()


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
