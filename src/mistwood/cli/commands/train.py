"""`mistwood train`."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import mistwood
from mistwood.cli import options
from mistwood.cli.cluster import matching_files, on_cluster, train_on_files
from mistwood.cli.declarations import gather_declarations
from mistwood.cli.messages import print_summary
from mistwood.cli.models import build_model
from mistwood.cli.output import check_output
from mistwood.errors import InputError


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
    *,
    declaring: options.Declaring,
    reading: options.Reading,
    scheduler: options.Scheduler = None,
    shard_rows: Annotated[
        int | None,
        Option(min=1, metavar="N", help="With --scheduler, the rows a worker holds at a time."),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Fit a model to a table and save it."""

    files = matching_files(data, scheduler)
    check_output(output, *files, declaring.file)
    if shard_rows and scheduler is None:
        raise InputError("--shard-rows goes with --scheduler")
    declared = gather_declarations(declaring)
    build = partial(
        build_model,
        kind,
        settings,
        class_weight=class_weight,
        combiner=combiner,
        seed=seed,
        out_of_bag=True,
        incremental="--incremental" if incremental else None,
    )
    if scheduler is None:
        model, n_rows = _train_here(data, reading, target, declared, build)
    else:
        with on_cluster(scheduler):
            model, n_rows = train_on_files(files, reading, target, declared, build, shard_rows)
    mistwood.save(model, output)
    facts = _facts(model, output, n_rows)
    print_summary(_sentences(facts), facts, as_json)


def _train_here(
    data: str,
    reading: options.Reading,
    target: str | None,
    declared: Mapping[str, Any],
    build: Callable[..., Any],
) -> tuple[Any, int]:
    from mistwood.cli.data import read_data
    from mistwood.files.tables.labelled import choose_target, split_target
    from mistwood.files.tables.source import errors_in

    table = read_data(data, reading, declared)
    rows = split_target(data, table, choose_target(table, target), declared)
    model = build(columns=rows.columns, classes=rows.classes)
    with errors_in(data, rows.table):
        return rows.fit(model), rows.X.height


def _facts(model: Any, output: Path, rows: int) -> dict[str, Any]:
    from mistwood.estimators.forest import stored_accuracy

    return {
        "model": str(output),
        "target": model.target_name_,
        "rows": rows,
        "columns": list(model.schema_.needed),
        "classes": model.classes_.tolist(),
        "oob_accuracy": stored_accuracy(model),
    }


def _sentences(facts: dict[str, Any]) -> str:
    lines = [
        f"Learnt {facts['target']!r} ({len(facts['classes'])} classes) "
        f"from {facts['rows']:,} rows and {len(facts['columns']):,} columns."
    ]
    if facts["oob_accuracy"] is not None:
        lines.append(f"Out-of-bag accuracy: {facts['oob_accuracy']:.1%}")
    return "\n".join([*lines, f"Saved to {facts['model']}"])
