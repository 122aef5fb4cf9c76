"""`mistwood report`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, echo

import mistwood
from mistwood.cli import options
from mistwood.cli.output import check_result_output
from mistwood.errors import InputError

if TYPE_CHECKING:
    import polars as pl


def report(
    model_file: options.ModelFile,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The page to write.")],
    data: Annotated[
        str | None, Argument(metavar="[DATA]", help="Labelled rows, for quality and doubts.")
    ] = None,
    new_rows: Annotated[
        bool, Option("--new-rows", help="The model did not learn DATA, so score it as it is.")
    ] = False,
    doubts: Annotated[
        int, Option(min=0, metavar="N", help="The most doubtful rows to show. 0 shows no row.")
    ] = 20,
    target: options.Target = None,
    *,
    reading: options.Reading,
) -> None:
    """Describe a saved model in one HTML file."""
    from mistwood.cli.data import errors_in, read_data
    from mistwood.cli.target import split_for_model

    check_result_output(output, model_file, data)
    if data is None and (new_rows or target):
        raise InputError("--new-rows and --target need DATA")
    model = mistwood.load(model_file)
    if data is None:
        page = mistwood.report(model)
    else:
        table = read_data(data, reading)
        rows = split_for_model(data, table, target, model)
        with errors_in(data, rows.table):
            page = mistwood.report(
                model,
                _with_unread_columns(model, rows.X, rows.table.frame, refit=not new_rows),
                rows.y,
                new_rows=new_rows,
                doubts=doubts,
                sample_weight=rows.table.weights,
                lines=rows.table.lines,
            )
    page.save(output)
    echo(f"Saved to {output}")


def _with_unread_columns(
    model: Any, X: "pl.DataFrame", frame: "pl.DataFrame", refit: bool
) -> "pl.DataFrame":
    """Predicting leaves ids and groups blank, but a refit must see them as training did."""
    from mistwood.cli.data import column_named

    if refit and model.schema_.group is not None:
        column_named(frame, model.schema_.group, "its rows stay in one fold")
    header = set(frame.columns)
    return X.with_columns(frame[name] for name in X.columns if name in header)
