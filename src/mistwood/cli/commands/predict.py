"""`mistwood predict`."""

from typing import Annotated

from typer import Option

from mistwood.cli import options
from mistwood.cli.cluster import answer_files, matching_files, on_cluster
from mistwood.cli.output import checked_csv_output, write_pieces


def predict(
    model_file: options.ModelFile,
    data: options.Data,
    output: options.CsvOutput = None,
    ids: Annotated[
        list[str] | None,
        Option("--id", metavar="COL", help="Copy a column to the output. Repeatable."),
    ] = None,
    combiner: options.Combiner = None,
    threshold: options.Threshold = None,
    *,
    reading: options.Reading,
    scheduler: options.Scheduler = None,
) -> None:
    """Write a prediction and each class's probability, as CSV."""
    from mistwood.cli.answers import FilePredictor
    from mistwood.cli.data import read_data_in_pieces
    from mistwood.files.models.archive import read_model

    files = matching_files(data, scheduler)
    output = checked_csv_output(output, model_file, *files)
    predictor = FilePredictor(read_model(model_file), combiner, threshold, ids or ())
    if scheduler is None:
        write_pieces(
            predictor.answers(data, read_data_in_pieces(data, reading, predictor.declared)), output
        )
    else:
        with on_cluster(scheduler):
            write_pieces(answer_files(predictor, files, reading), output)
