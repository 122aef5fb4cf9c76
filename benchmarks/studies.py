"""What the two studies share: their arguments, their tables and the form of a finding."""

import argparse
import sys
from pathlib import Path

import polars as pl
import suites
from markdown_tables import print_table

import mistwood
from mistwood.experiments.comparison.significance import TIE_DIGITS, table_means

Finding = tuple[str, str, bool | None]  # the claim, our figures, and whether it held if testable
VERDICTS = {True: "yes", False: "no", None: "not testable"}


def count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def make_parser(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=Path, help="of tables, each with its class column last")
    parser.add_argument("--tables", nargs="+", metavar="NAME", help="file names without endings")
    parser.add_argument("--repeats", type=count, help="in place of the publication's")
    parser.add_argument("--folds", type=count, help="in place of the publication's")
    parser.add_argument("--rows", type=count, help="use at most this many rows of a table")
    parser.add_argument("--cache", type=Path, metavar="FOLDER", help="keep results, to resume")
    return parser


def load_tables(arguments: argparse.Namespace) -> dict[str, suites.Table]:
    """The named tables, or else every file of the folder that can be read as one."""
    files = sorted(path for path in arguments.folder.glob("*") if path.is_file())
    paths = {Path(path.name.removesuffix(".gz")).stem: path for path in files}
    if unknown := sorted(set(arguments.tables or ()) - set(paths)):
        raise SystemExit(f"{arguments.folder} has no table named {', '.join(unknown)}")
    tables = {}
    for name in arguments.tables or paths:
        try:
            tables[name] = suites.cap(suites.read_labelled(paths[name], name), arguments.rows)
        except mistwood.InputError as error:
            if arguments.tables:
                raise SystemExit(str(error)) from None
            print(f"Skipped: {error}", file=sys.stderr)
    if not tables:
        raise SystemExit(f"{arguments.folder} has no readable tables")
    return tables


def by_table(results: pl.DataFrame) -> pl.DataFrame:
    """Mean accuracy under one condition, with a row per table and a column per contender."""
    means = table_means(results).with_columns(pl.col("accuracy").round(TIE_DIGITS))
    return means.pivot("contender", index="table", values="accuracy")


def print_findings(findings: list[Finding]) -> None:
    rows = [[claim, figures, VERDICTS[held]] for claim, figures, held in findings]
    print_table("Findings", ["Finding", "Here", "Held"], rows)
