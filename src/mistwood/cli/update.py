"""`mistwood update`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, BadParameter, Option

import mistwood
from mistwood.cli import options
from mistwood.cli.messages import print_summary
from mistwood.errors import InputError, notify

if TYPE_CHECKING:
    from mistwood.cli.target import Labelled

_NOTHING_LEARNT: dict[str, Any] = {
    "learnt": 0,
    "skipped": 0,
    "first_learnt_line": None,
    "new_classes": [],
    "accuracy": None,
}


def update(
    model_file: Annotated[
        Path, Argument(metavar="MODEL", help="A file that train --incremental wrote.")
    ],
    data: Annotated[
        str | None,
        Argument(metavar="[DATA]", help="A table of new rows, or - for standard input."),
    ] = None,
    full: Annotated[
        bool, Option("--full", help="Regrow everything from the kept rows, after learning DATA.")
    ] = False,
    target: Annotated[
        str | None, Option(metavar="COL", help="The column of labels. By default, the model's.")
    ] = None,
    learn_all: Annotated[
        bool, Option("--learn-all", help="Learn every row, even if it was learnt before.")
    ] = False,
    skip_matching: Annotated[
        bool, Option("--skip-matching", help="Also skip rows that equal kept ones, in any order.")
    ] = False,
    *,
    reading: options.Reading,
    as_json: options.Json = False,
) -> None:
    """Teach a saved model new rows, skipping batches that it has learnt."""
    from mistwood.cli.data import read_data
    from mistwood.cli.history import recent_batches
    from mistwood.cli.target import split_for_model

    if learn_all and skip_matching:
        raise BadParameter("--learn-all and --skip-matching exclude each other")
    if data is None and not full:
        raise BadParameter("give DATA to learn, or --full to regrow from the kept rows")
    table = None if data is None else read_data(data, reading)
    with _locked(model_file):
        model = _load_incremental(model_file)
        facts = {"model": str(model_file), **_NOTHING_LEARNT, "regrown": full}
        if data is not None and table is not None:
            rows = split_for_model(data, table, target, model)
            facts |= _learn(model, data, rows, learn_all, skip_matching)
        if full:
            model.regrow()
        if facts["learnt"] or full:
            mistwood.save(model, model_file)
    facts |= {"kept": len(model.model_.memory.rows), "history": recent_batches(model)}
    print_summary(_sentences(facts), facts, as_json)


@contextmanager
def _locked(model_file: Path) -> Iterator[None]:
    """Take turns with other updates. The lock is a file of its own, since saving replaces MODEL."""
    from filelock import FileLock, Timeout

    model_file.open("rb").close()  # A mistyped name must not leave a lock behind.
    real = model_file.resolve()
    lock = FileLock(real.with_name(f".{real.name}.lock"))
    try:
        lock.acquire(timeout=0)
    except Timeout:
        notify(f"waiting for another update of {model_file}")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _load_incremental(model_file: Path) -> Any:
    model = mistwood.load(model_file)
    if model.model_.memory is None or not hasattr(model, "partial_fit"):
        raise InputError(
            f"{model_file} is not incremental, so it cannot learn more rows; "
            "train it again with --incremental"
        )
    return model


def _learn(
    model: Any, data: str, rows: "Labelled", learn_all: bool, skip_matching: bool
) -> dict[str, Any]:
    """Update `model`, and return what happened."""
    from mistwood.cli.batches import counted_rows, learnt_rows, note_ids
    from mistwood.cli.data import errors_in
    from mistwood.cli.history import score_and_learn

    classes = model.classes_.tolist()
    with errors_in(data, rows.table):
        counted = counted_rows(model, rows)
        wanted = counted if learn_all else counted & ~learnt_rows(model, rows, skip_matching)
    new, accuracy = rows.filter(wanted), None
    if wanted.any():
        with errors_in(data, new.table):
            accuracy = score_and_learn(model, new)
        note_ids(model, new)
    return {
        "learnt": int(wanted.sum()),
        "skipped": int(counted.sum() - wanted.sum()),
        "first_learnt_line": int(new.table.lines[0]) if wanted.any() else None,
        "accuracy": accuracy,
        "new_classes": [label for label in model.classes_.tolist() if label not in classes],
    }


def _sentences(facts: dict[str, Any]) -> str:
    lines = []
    if facts["skipped"]:
        lines.append(
            f"Skipped {_rows(facts['skipped'])} that the model had learnt; "
            "--learn-all counts them again."
        )
    if not facts["learnt"] and not facts["regrown"]:
        return "\n".join([*lines, f"Nothing new to learn, so {facts['model']} is unchanged."])
    if facts["learnt"]:
        lines += _batch_sentences(facts)
    if facts["regrown"]:
        lines.append(f"Regrew the model from the {_rows(facts['kept'])} that it keeps.")
    return "\n".join([*lines, f"Saved to {facts['model']}"])


def _batch_sentences(facts: dict[str, Any]) -> list[str]:
    lines = [
        f"Learnt {_rows(facts['learnt'])}, starting on line {facts['first_learnt_line']}. "
        f"The model now keeps {facts['kept']:,}."
    ]
    if facts["accuracy"] is not None:
        lines.append(f"Accuracy on this batch before learning it: {facts['accuracy']:.1%}")
    if earlier := facts["history"][:-1]:
        lines.append(f"Earlier batches, oldest first: {', '.join(map(_batch_score, earlier))}")
    if facts["new_classes"]:
        lines.append(f"New classes: {', '.join(map(repr, facts['new_classes']))}")
    return lines


def _batch_score(batch: dict[str, Any]) -> str:
    accuracy = "unscored" if batch["accuracy"] is None else f"{batch['accuracy']:.1%}"
    return f"{accuracy} ({_rows(batch['rows'])})"


def _rows(count: int) -> str:
    return "1 row" if count == 1 else f"{count:,} rows"
