"""`mistwood train`."""

import math
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import mistwood
from mistwood.cli import options
from mistwood.cli.declarations import gather_declarations
from mistwood.cli.messages import print_summary
from mistwood.cli.models import build_model
from mistwood.cli.output import check_output


def train(
    data: options.Data,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The file to write.")],
    target: options.Target = None,
    kind: options.Kind = None,
    incremental: Annotated[
        bool,
        Option("--incremental", help="Keep the rows in the model, so that update can add more."),
    ] = False,
    combiner: options.Combiner = None,
    seed: options.Seed = 0,
    settings: options.Settings = None,
    class_weight: options.ClassWeight = None,
    columns: options.ColumnsFile = None,
    ignore: options.Ignore = None,
    categorical: options.Categorical = None,
    numeric: options.Numeric = None,
    group: options.Group = None,
    declare: options.Declare = None,
    encoding: options.Encoding = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    sheet: options.Sheet = None,
    as_json: options.Json = False,
) -> None:
    """Fit a model to a table and save it."""
    from mistwood.cli.batches import note_ids
    from mistwood.cli.data import errors_in, read_data
    from mistwood.cli.target import choose_target, split_target

    check_output(output, data, columns)
    declared = gather_declarations(columns, ignore, categorical, numeric, group, declare)
    table = read_data(data, encoding, separator, decimal, sheet)
    rows = split_target(data, table, choose_target(table, target), declared)
    model = build_model(
        kind,
        settings,
        class_weight,
        combiner=combiner,
        seed=seed,
        columns=rows.columns,
        classes=rows.classes,
        out_of_bag=True,
        incremental="--incremental" if incremental else None,
    )
    with errors_in(data, rows.table):
        model.fit(rows.X, rows.y, sample_weight=rows.table.weights)
    if model.model_.memory is not None:
        note_ids(model, rows)
    mistwood.save(model, output)
    facts = _facts(model, output, rows.X.height)
    print_summary(_sentences(facts), facts, as_json)


def _facts(model: Any, output: Path, rows: int) -> dict[str, Any]:
    # Out of bag, a row is judged by trees that saw the rest of its group, which flatters them.
    grouped = model.schema_.group is not None
    accuracy = math.nan if grouped else float(getattr(model, "oob_score_", math.nan))
    return {
        "model": str(output),
        "target": model.target_name_,
        "rows": rows,
        "columns": list(model.schema_.needed),
        "classes": model.classes_.tolist(),
        "oob_accuracy": None if math.isnan(accuracy) else accuracy,
    }


def _sentences(facts: dict[str, Any]) -> str:
    lines = [
        f"Learnt {facts['target']!r} ({len(facts['classes'])} classes) "
        f"from {facts['rows']:,} rows and {len(facts['columns']):,} columns."
    ]
    if facts["oob_accuracy"] is not None:
        lines.append(f"Out-of-bag accuracy: {facts['oob_accuracy']:.1%}")
    return "\n".join([*lines, f"Saved to {facts['model']}"])
