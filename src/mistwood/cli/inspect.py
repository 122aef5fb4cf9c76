"""`mistwood inspect`."""

import mistwood
from mistwood.cli import options
from mistwood.cli.declarations import gather_declarations
from mistwood.cli.messages import print_summary


def inspect(
    data: options.Data,
    columns: options.ColumnsFile = None,
    ignore: options.Ignore = None,
    categorical: options.Categorical = None,
    numeric: options.Numeric = None,
    group: options.Group = None,
    encoding: options.Encoding = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    sheet: options.Sheet = None,
    as_json: options.Json = False,
) -> None:
    """Show how each column of a table is read."""
    from mistwood.cli.data import errors_in, read_data

    declared = gather_declarations(columns, ignore, categorical, numeric, group)
    table = read_data(data, encoding, separator, decimal, sheet)
    with errors_in(data, table):
        inspection = mistwood.inspect(table.frame, columns=declared)
    print_summary(str(inspection), inspection.to_dict(), as_json)
