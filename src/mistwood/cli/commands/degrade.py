"""`mistwood degrade`."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import BadParameter, Option

import mistwood
from mistwood.cli import options
from mistwood.cli.declarations import gather_declarations
from mistwood.cli.output import checked_csv_output, write_table
from mistwood.errors import notify

if TYPE_CHECKING:
    import polars as pl

    from mistwood.files.tables.labelled import LabelledTable


def _share(what: str) -> Any:
    return Option(min=0, max=1, metavar="SHARE", show_default=False, help=f"The share of {what}.")


def degrade(
    data: options.Data,
    output: options.CsvOutput = None,
    missing: Annotated[float, _share("cells to blank")] = 0,
    intervals: Annotated[float, _share("numbers to widen into intervals")] = 0,
    error_bars: Annotated[float, _share("numbers to give noise and an error bar")] = 0,
    limits: Annotated[float, _share("rows to measure with detection limits")] = 0,
    fuzzy_sets: Annotated[float, _share("numbers to replace with fuzzy sets")] = 0,
    outliers: Annotated[float, _share("rows to give an outlier")] = 0,
    outlier_severity: options.OutlierSeverity = None,
    wrong_labels: Annotated[float, _share("labels to change")] = 0,
    target: options.Target = None,
    seed: options.Seed = 0,
    *,
    declaring: options.Declaring,
    reading: options.Reading,
) -> None:
    """Write a copy of a table with seeded damage, as CSV."""
    from mistwood.cli.data import read_data
    from mistwood.files.tables.labelled import choose_target, split_target
    from mistwood.files.tables.source import errors_in

    damage = {
        "missing": missing,
        "intervals": intervals,
        "error_bars": error_bars,
        "limits": limits,
        "fuzzy_sets": fuzzy_sets,
        "outliers": outliers,
        "wrong_labels": wrong_labels,
    }
    if not any(damage.values()):
        raise BadParameter("name some damage, such as --missing 0.3")
    if outlier_severity is not None:
        damage["outlier_severity"] = outlier_severity
    output = checked_csv_output(output, data, declaring.file)
    declared = gather_declarations(declaring)
    table = read_data(data, reading, declared)
    rows = split_target(data, table, choose_target(table, target), declared, bool(wrong_labels))
    if table.weights is not None:
        notify("CSV has no row weights, so they are left out")
    with errors_in(data, rows.table):
        damaged = _damaged(rows, damage, seed)
    write_table(damaged, output)


def _damaged(rows: "LabelledTable", damage: dict[str, Any], seed: int) -> "pl.DataFrame":
    """The whole table in its own order of columns, with labels as they were unless damaged."""
    import polars as pl

    X, y = mistwood.degrade(rows.X, rows.y, seed=seed, columns=rows.columns or None, **damage)
    labels = [pl.Series(rows.y.name, y.tolist())] if damage["wrong_labels"] else []
    return rows.table.frame.with_columns(*X, *labels)
