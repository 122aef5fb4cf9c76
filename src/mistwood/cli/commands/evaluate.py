"""`mistwood evaluate`."""

from typing import Annotated

from typer import Argument, Option

import mistwood
from mistwood.cli import options
from mistwood.cli.cluster import on_cluster
from mistwood.cli.declarations import gather_declarations
from mistwood.cli.messages import print_summary
from mistwood.cli.models import build_model, read_threshold, with_combiner
from mistwood.errors import InputError


def evaluate(
    files: Annotated[
        list[str],
        Argument(metavar="[MODEL] DATA", help="A table, after a saved model if there is one."),
    ],
    target: options.Target = None,
    folds: Annotated[
        int | None, Option(min=2, metavar="N", help="How many folds. By default, 5.")
    ] = None,
    repeats: Annotated[
        int | None, Option(min=1, metavar="N", help="How often to draw them. By default, once.")
    ] = None,
    time: Annotated[
        str | None,
        Option(metavar="COL", help="Train on the past and test on what follows, by this column."),
    ] = None,
    batch_size: Annotated[
        int | None,
        Option(min=1, metavar="N", help="Predict N rows, learn them, and go on, with no folds."),
    ] = None,
    kind: options.Kind = None,
    combiner: options.Combiner = None,
    seed: options.Seed = 0,
    settings: options.Settings = None,
    class_weight: options.ClassWeight = None,
    threshold: options.Threshold = None,
    *,
    declaring: options.Declaring,
    reading: options.Reading,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """Cross-validate on a table, or score a saved model on new rows."""
    from mistwood.cli.data import read_data, read_for_model
    from mistwood.estimators.threshold import ThresholdClassifier
    from mistwood.files.tables.labelled import choose_target, split_for_model, split_target
    from mistwood.files.tables.source import errors_in

    if len(files) > 2:
        raise InputError(f"evaluate takes DATA, or MODEL and DATA, not {len(files)} files")
    data, saved = files[-1], len(files) == 2
    declared = gather_declarations(declaring)
    if saved and any((folds, repeats, time, batch_size, kind, settings, class_weight, declared)):
        raise InputError(
            "a saved model is scored as it is; --folds, --repeats, --time, --batch-size, "
            "--model, --set, --class-weight and column declarations go with DATA alone"
        )
    if batch_size and (folds or repeats):
        raise InputError("--batch-size makes one pass, so it excludes --folds and --repeats")
    if saved:
        model = with_combiner(mistwood.load(files[0]), combiner)
        rows = split_for_model(data, read_for_model(data, reading, model, target), target, model)
    else:
        table = read_data(data, reading, declared)
        rows = split_target(data, table, choose_target(table, target), declared)
        model = build_model(
            kind,
            settings,
            class_weight,
            combiner=combiner,
            seed=seed,
            columns=rows.columns,
            classes=rows.classes,
            incremental="--batch-size" if batch_size else None,
        )
    if threshold is not None:
        model = ThresholdClassifier(model, *read_threshold(threshold, rows.classes))
    with on_cluster(scheduler), errors_in(data, rows.table):
        scores = mistwood.evaluate(
            model,
            rows.X,
            rows.y,
            folds=folds or 5,
            repeats=repeats or 1,
            seed=seed,
            time=time,
            batch_size=batch_size,
            sample_weight=rows.table.weights,
            fitted=saved,
            progress=True,
        )
    print_summary(str(scores), scores.to_dict(), as_json)
