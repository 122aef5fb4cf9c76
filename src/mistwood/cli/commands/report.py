"""`mistwood report`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

import mistwood
from mistwood.cli import options
from mistwood.cli.output import check_result_output
from mistwood.errors import InputError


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
    from mistwood.cli.data import read_for_model
    from mistwood.files.tables.labelled import split_for_model
    from mistwood.files.tables.source import errors_in
    from mistwood.parsing.frames.matching import column_named

    check_result_output(output, model_file, data)
    if data is None and (new_rows or target):
        raise InputError("--new-rows and --target need DATA")
    model = mistwood.load(model_file)
    if data is None:
        page = mistwood.report(model)
    else:
        table = read_for_model(data, reading, model, target)
        rows = split_for_model(data, table, target, model)
        with errors_in(data, rows.table):
            if not new_rows and (group := model.schema_.group) is not None:
                column_named(table.frame, group, "its rows stay in one fold")
            page = mistwood.report(
                model,
                rows.X,
                rows.y,
                new_rows=new_rows,
                doubts=doubts,
                sample_weight=rows.table.weights,
                lines=rows.table.lines,
            )
    page.save(output)
    echo(f"Saved to {output}")
