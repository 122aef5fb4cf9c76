"""`mistwood compare`."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, BadParameter, Option

import mistwood
from mistwood.cli import options
from mistwood.cli.cluster import on_cluster
from mistwood.cli.declarations import gather_declarations
from mistwood.cli.models import to_number
from mistwood.cli.output import check_result_output
from mistwood.errors import notify
from mistwood.files.atomic import replacing

if TYPE_CHECKING:
    from mistwood.experiments.comparison.result import Comparison
    from mistwood.files.tables.labelled import LabelledTable
    from mistwood.files.tables.table_file import TableFile

_PICTURES = (".png", ".svg", ".pdf")
_MODEL_HELP = (
    "A learner as in train, or scikit-learn's random-forest, extra-trees, boosting, tree, "
    "logistic or majority. Repeatable. By default, fuzzy-forest and the first two."
)
_DAMAGE_HELP = (
    "Also compare under damage, such as missing=0.1,0.3. The kinds are missing, intervals, "
    "error-bars, limits, fuzzy-sets, outliers and wrong-labels. Repeatable."
)


def compare(
    files: Annotated[list[str], Argument(metavar="DATA...", help="One table or several.")],
    target: options.Target = None,
    models: Annotated[list[str] | None, Option("--model", metavar="NAME", help=_MODEL_HELP)] = None,
    damage: Annotated[list[str] | None, Option(metavar="KIND=SHARES", help=_DAMAGE_HELP)] = None,
    outlier_severity: options.OutlierSeverity = None,
    folds: Annotated[int, Option(min=2, metavar="N", help="How many folds.")] = 5,
    repeats: Annotated[int, Option(min=1, metavar="N", help="How often to draw them.")] = 1,
    seed: options.Seed = 0,
    cache: Annotated[
        Path | None, Option(metavar="FOLDER", help="Keep finished fits here, and resume from them.")
    ] = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Draw accuracy against damage: PNG, SVG or PDF.")
    ] = None,
    *,
    declaring: options.Declaring,
    reading: options.Reading,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """Say which of several methods does best on your tables."""
    from mistwood.cli.data import read_data

    shares = _read_damage(damage or (), outlier_severity)
    if plot:
        if plot.suffix.lower() not in _PICTURES:
            raise BadParameter(f"--plot takes a name that ends in {', '.join(_PICTURES)}")
        check_result_output(plot, *files, declaring.file)
    declared = gather_declarations(declaring)
    tables = {data: read_data(data, reading, declared) for data in dict.fromkeys(files)}
    labelled = {
        data: _labelled(data, table, target, _about(table, declared, tables))
        for data, table in tables.items()
    }
    with on_cluster(scheduler):
        result = mistwood.compare(
            models,
            {data: (rows.X, rows.y) for data, rows in labelled.items()},
            damage=shares,
            columns={data: rows.columns for data, rows in labelled.items()},
            folds=folds,
            repeats=repeats,
            seed=seed,
            cache=cache,
            progress=True,
        )
    print(result.to_json() if as_json else result)
    if plot:
        _save_plot(result, plot)


def _read_damage(texts: Sequence[str], outlier_severity: float | None) -> dict[str, Any]:
    damage: dict[str, Any] = {}
    for text in texts:
        kind, _, numbers = text.partition("=")
        shares = [to_number(number) for number in numbers.split(",")]
        if any(map(math.isnan, shares)):
            raise BadParameter(f"--damage takes KIND=SHARES, such as missing=0.1,0.3, not {text!r}")
        damage.setdefault(kind.strip().replace("-", "_"), []).extend(shares)
    return damage if outlier_severity is None else damage | {"outlier_severity": outlier_severity}


def _about(
    table: "TableFile", declared: Mapping[str, Any], tables: "Mapping[str, TableFile]"
) -> dict[str, Any]:
    """Leave out declarations that are for other tables. One that fits none stays, and fails."""
    names = {name for other in tables.values() for name in other.frame.columns}
    elsewhere = names - set(table.frame.columns)
    return {name: facts for name, facts in declared.items() if name not in elsewhere}


def _labelled(
    data: str, table: "TableFile", target: str | None, declared: Mapping[str, Any]
) -> "LabelledTable":
    """Read the cells once here, where an error can name its file and line."""
    from mistwood.files.tables.labelled import choose_target, split_target
    from mistwood.files.tables.source import errors_in
    from mistwood.parsing.read import learn_cells

    rows = split_target(data, table, choose_target(table, target), declared)
    if table.weights is not None:
        notify("compare counts every row the same, whatever its weight in the file")
    with errors_in(data, rows.table):
        learn_cells(rows.X, rows.columns or None)
    return rows


def _save_plot(result: "Comparison", path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(layout="constrained")
    result.plot(figure.add_subplot())
    with replacing(path) as file:
        figure.savefig(file, format=path.suffix[1:].lower())
