"""`mistwood inspect`."""

from dataclasses import replace
from typing import Annotated

from typer import Option

import mistwood
from mistwood.cli import options
from mistwood.cli.declarations import gather_declarations
from mistwood.cli.messages import print_summary
from mistwood.errors import InputError, notify


def inspect(
    data: options.Data,
    *,
    declaring: options.Declaring,
    reading: options.Reading,
    as_json: options.Json = False,
    as_toml: Annotated[
        bool, Option("--toml", help="Print a file for --columns, to start from.")
    ] = False,
) -> None:
    """Show how each column of a table is read."""
    from mistwood.cli.data import read_data
    from mistwood.files.tables.source import errors_in
    from mistwood.files.tables.table_file import DecimalMarkError

    if as_json and as_toml:
        raise InputError("give either --json or --toml")
    declared = gather_declarations(declaring)
    try:
        table = read_data(data, reading, declared)
    except InputError as error:
        if not isinstance(error.__cause__, DecimalMarkError):
            raise
        table = read_data(data, reading._replace(decimal=options.DecimalMark.point), declared)
        notify(f"{error}. Shown here as with --decimal point")
    with errors_in(data, table):
        inspection = replace(
            mistwood.inspect(table.frame, columns=table.declarations(declared)), lines=table.lines
        )
    text = inspection.to_toml() if as_toml else str(inspection)
    print_summary(text, inspection.to_dict(), as_json)
