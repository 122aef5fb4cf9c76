"""`mistwood explain`."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import mistwood
from mistwood.cli import options
from mistwood.cli.messages import print_summary
from mistwood.errors import InputError, renumbering_rows

if TYPE_CHECKING:
    import polars as pl

MAX_ROWS = 2000
MAX_LINES = 20

Summary = tuple[str, dict[str, Any]]


def explain(
    model_file: options.ModelFile,
    data: options.Data,
    row: Annotated[
        int | None, Option(min=1, metavar="N", help="Explain this row, counted from 1.")
    ] = None,
    *,
    reading: options.Reading,
    as_json: options.Json = False,
) -> None:
    """Show a model's rules, or why it answers one row as it does."""
    from mistwood.cli.data import read_for_model
    from mistwood.files.tables.source import errors_in
    from mistwood.parsing.frames.matching import match_columns

    model = mistwood.load(model_file)
    table = read_for_model(data, reading, model)
    with errors_in(data, table):
        X = match_columns(table.frame, model.schema_)
        text, facts = _whole_model(model, X) if row is None else _one_row(model, X, row)
    print_summary(text, facts, as_json)


def _whole_model(model: Any, X: "pl.DataFrame") -> Summary:
    model.read(X)  # so that a bad cell is reported at its own line, not its place in the sample
    rules = mistwood.rules(model, X)
    sample = X.sample(min(len(X), MAX_ROWS), seed=0)
    moved = mistwood.explain(model, sample).summary()
    lines = [[name, f"{share:.3f}"] for name, share in moved.rows()]
    heading = f"Probability that each column moves, on average over {len(sample):,} rows"
    facts = {
        "rules": rules.table.to_dicts(),
        "agreement": rules.agreement,
        "columns": moved.to_dicts(),
    }
    return f"{rules}\n\n{heading}\n{_table(['Column', 'Moved'], lines)}", facts


def _one_row(model: Any, X: "pl.DataFrame", row: int) -> Summary:
    if row > len(X):
        raise InputError(f"there is no row {row}; the last is {len(X)}")
    with renumbering_rows([row - 1]):
        explanation = mistwood.explain(model, X.slice(row - 1, 1))
    at, parts = explanation.class_index(None), explanation.for_row()
    label, chance = explanation.classes[at], float(explanation.probabilities[0, at])
    base, imprecise_cells = float(explanation.base[at]), explanation.worth_measuring()
    facts = {
        "row": row,
        "prediction": label,
        "probability": chance,
        "base": base,
        "contributions": parts.to_dicts(),
        "worth_measuring": imprecise_cells.to_dicts(),
    }
    lines = [[name, cell, f"{value:+.3f}"] for name, cell, value in parts.rows()]
    blocks = [
        f"Row {row}: {label}, with probability {chance:.3f} from a base of {base:.3f}",
        _table(["Column", "Cell", "Contribution"], lines),
        _advice(imprecise_cells),
    ]
    return "\n\n".join(blocks), facts


def _table(headings: list[str], lines: list[list[str]]) -> str:
    from mistwood.experiments.evaluation.scorecard import align

    shown = align([headings, *lines[:MAX_LINES]])
    if len(lines) > MAX_LINES:
        shown.append(f"and {len(lines) - MAX_LINES:,} more, which --json lists")
    return "\n".join(shown)


def _advice(imprecise_cells: "pl.DataFrame") -> str:
    if imprecise_cells.is_empty():
        return "The row has no blank or imprecise cell."
    name, cell, change = imprecise_cells.row(0)
    if not round(change, 3):
        return "Measuring its blank or imprecise cells again would hardly move the answer."
    return (
        f"Most worth measuring again: {name} (now {cell}), "
        f"which is expected to move the probability by {change:.3f}"
    )
