"""The arguments and options that several commands share, each described once."""

import inspect
from collections.abc import Callable
from enum import StrEnum
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from typer import Argument, Option

from mistwood.estimators.registry import KINDS


class DecimalMark(StrEnum):
    point = "point"
    comma = "comma"


Data = Annotated[
    str,
    Argument(
        metavar="DATA",
        help="A CSV, TSV, Excel, Parquet, ARFF or KEEL file, a folder or pattern of Parquet "
        "files, or - for standard input.",
    ),
]
Target = Annotated[
    str | None, Option(metavar="COL", help="The column to predict. By default, the last one.")
]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A file that train wrote.")]


class Reading(NamedTuple):
    """How a table file is read."""

    encoding: Annotated[
        str | None, Option(metavar="NAME", help="The file's encoding, such as cp1250 or shift_jis.")
    ] = None
    separator: Annotated[
        str | None, Option(metavar="CHAR", help="What parts the cells: a character, tab or space.")
    ] = None
    decimal: Annotated[DecimalMark | None, Option(help="The file's decimal mark.")] = None
    sheet: Annotated[
        str | None, Option(metavar="NAME", help="A workbook's sheet, by name or position from 1.")
    ] = None
    header: Annotated[
        str | None, Option(metavar="LINE", help="The header's line or row, from 1, or none.")
    ] = None


class Declaring(NamedTuple):
    """What is declared about its columns."""

    file: Annotated[
        Path | None, Option("--columns", metavar="FILE", help="A TOML file of column declarations.")
    ] = None
    ignore: Annotated[
        list[str] | None, Option(metavar="COL", help="Leave a column out. Repeatable.")
    ] = None
    categorical: Annotated[
        list[str] | None, Option(metavar="COL", help="Read a column as levels. Repeatable.")
    ] = None
    numeric: Annotated[
        list[str] | None, Option(metavar="COL", help="Read a column as numbers. Repeatable.")
    ] = None
    group: Annotated[
        str | None,
        Option(metavar="COL", help="A key, such as a patient, whose rows stay in one fold."),
    ] = None
    declare: Annotated[
        list[str] | None,
        Option(metavar="COL.KEY=VALUE", help="A line of a --columns file, in TOML. Repeatable."),
    ] = None


Kind = Annotated[
    str | None, Option("--model", metavar="KIND", help=f"The learner: {', '.join(KINDS)}.")
]
Combiner = Annotated[
    str | None,
    Option(
        metavar="NAME", help="How a fuzzy forest votes: soft, or a published one such as MWLF2."
    ),
]
Seed = Annotated[int, Option(min=0, max=2**32 - 1, metavar="N", help="Fixes every random choice.")]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="NAME=VALUE", help="Any estimator parameter. Repeatable."),
]
ClassWeight = Annotated[
    str | None,
    Option(metavar="WEIGHTS", help="balanced, or weights by class such as sick=5,well=1."),
]
Threshold = Annotated[
    str | None,
    Option(
        metavar="[CLASS=]P",
        help="With two classes, answer CLASS (by default the second) from probability P up.",
    ),
]
OutlierSeverity = Annotated[
    float | None, Option(min=0, metavar="K", help="How far out the outliers lie.")
]
CsvOutput = Annotated[
    Path | None, Option("--output", "-o", metavar="OUT", help="Write here, not to standard output.")
]
Scheduler = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="Work on this Dask cluster, or with local on a new one here."),
]
Json = Annotated[bool, Option("--json", help="Print the summary as JSON.")]


def unbundled(command: Callable[..., None]) -> Callable[..., None]:
    """`command` as Typer must see it, with the fields of each named tuple as options."""
    parameters, bundles = list[inspect.Parameter](), dict[str, Any]()
    for parameter in inspect.signature(command).parameters.values():
        own = [parameter]
        if isinstance(parameter.annotation, type) and issubclass(parameter.annotation, tuple):
            bundles[parameter.name] = parameter.annotation
            own = list(inspect.signature(parameter.annotation).parameters.values())
        parameters += [each.replace(kind=each.KEYWORD_ONLY) for each in own]

    @wraps(command)
    def run(**given: Any) -> None:
        bundled = {name: kind(*map(given.pop, kind._fields)) for name, kind in bundles.items()}
        command(**given, **bundled)

    vars(run)["__signature__"] = inspect.Signature(parameters)
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
