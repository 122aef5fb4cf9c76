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
    from mistwood.files.tables.labelled import LabelledTable

_BATCHES_SHOWN = 6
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
        str | None, Argument(metavar="[DATA]", help="A table of new rows, or - for standard input.")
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
    from mistwood.cli.data import read_for_model
    from mistwood.files.tables.labelled import split_for_model

    if learn_all and skip_matching:
        raise BadParameter("--learn-all and --skip-matching exclude each other")
    if data is None and not full:
        raise BadParameter("give DATA to learn, or --full to regrow from the kept rows")
    with _locked(model_file):
        model = _load_incremental(model_file)
        facts = {"model": str(model_file), **_NOTHING_LEARNT, "regrown": full}
        if data is not None:
            rows = split_for_model(
                data, read_for_model(data, reading, model, target), target, model
            )
            skip = "nothing" if learn_all else "matching" if skip_matching else "batches"
            facts |= _learn(model, data, rows, skip)
        if full:
            model.regrow()
        if facts["learnt"] or full:
            mistwood.save(model, model_file)
    facts |= {"kept": len(model.model_.state.rows), "history": _recent_batches(model)}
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
    if model.model_.state is None or not hasattr(model, "partial_fit"):
        raise InputError(
            f"{model_file} is not incremental, so it cannot learn more rows; "
            "train it again with --incremental"
        )
    return model


def _learn(model: Any, data: str, rows: "LabelledTable", skip: str) -> dict[str, Any]:
    """Update `model`, and return what happened."""
    from mistwood.files.tables.source import errors_in

    with errors_in(data, rows.table):
        summary = model.learn_new_rows(rows.X, rows.y, rows.table.weights, skip=skip)
    lines = rows.table.lines[summary.learnt].tolist()
    return {
        "learnt": len(lines),
        "skipped": summary.n_skipped,
        "first_learnt_line": lines[0] if lines else None,
        "accuracy": summary.accuracy,
        "new_classes": summary.new_classes,
    }


def _recent_batches(model: Any) -> list[dict[str, Any]]:
    """The end of the model's history, oldest first. Only the fuzzy forests keep one."""
    return model.history_.tail(_BATCHES_SHOWN).to_dicts() if hasattr(model, "history_") else []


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
    return f"{batch['accuracy']:.1%} ({_rows(batch['rows'])})"


def _rows(count: int) -> str:
    return "1 row" if count == 1 else f"{count:,} rows"
