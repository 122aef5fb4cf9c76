"""A folder or pattern of Parquet files as one table, with columns for `key=value` in the paths."""

import glob
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import polars as pl

from mistwood.errors import InputError
from mistwood.files.tables.numbers import as_plain_numbers, keeps_text
from mistwood.files.tables.parquet.pandas_types import (
    Categories,
    joined_categories,
    stored_categories,
)
from mistwood.files.tables.parquet.reader import PARQUET_SIGNATURE, parquet_errors, parquet_pieces
from mistwood.files.tables.source import STANDARD_INPUT, named_errors
from mistwood.files.tables.table_file import ReadOptions, TableFile, check_cell_count, checked_name

_NULL_KEY = "__HIVE_DEFAULT_PARTITION__"
_OTHER_TABLES = (".csv", ".tsv", ".gz", ".xlsx", ".xls", ".ods", ".arff", ".dat")


class Partition(str):
    """The path of one file of a table, with what it takes to read that file alone."""

    keys: dict[str, str | None]  # the `key=value` parts of the path
    key_types: dict[str, pl.DataType]  # judged over all the files, as `categories` are
    categories: dict[str, Categories]


def is_pattern(path: str) -> bool:
    """Whether a path has wildcards, and is not the very name of a file."""
    return glob.escape(path) != path and not Path(path).exists()


def names_many(path: str) -> bool:
    """Whether a path is a folder or a pattern."""
    return is_pattern(path) or (path not in ("", STANDARD_INPUT) and Path(path).is_dir())


def matches(path: str) -> list[Path]:
    """What a pattern matches, in order. Any other path stands for itself."""
    found = glob.glob(path, recursive=True) if is_pattern(path) else [path]  # noqa: PTH207
    return sorted(map(Path, found))


def partitions(path: str | os.PathLike[str]) -> list[Partition]:
    """The Parquet files that a folder or a pattern stands for. Any other path has none."""
    if isinstance(path, Partition):
        return [path]
    path = os.fspath(path)
    if not names_many(path):
        return []
    found = matches(path)
    files = [*dict.fromkeys(file for match in found for file in _parquet_files(match))]
    others = {match for match in found if match.suffix.lower() in _OTHER_TABLES} - set(files)
    if others:  # The pattern is not one of Parquet files alone.
        return []
    file_keys = [_keys(file) for file in files]
    keys = pl.DataFrame(file_keys, infer_schema_length=None).cast(pl.String)
    key_types = {column.name: as_plain_numbers(column).dtype for column in keys}
    categories = joined_categories(map(_categories, files))
    parts = [Partition(file.absolute()) for file in files]
    for part, own in zip(parts, file_keys, strict=True):
        part.keys, part.key_types, part.categories = own, key_types, categories
    return parts


def _parquet_files(path: Path) -> Iterator[Path]:
    """Writers keep their own records under names that start with `_` or `.`."""
    if path.name.startswith(("_", ".")) and path.is_file():
        return
    if path.is_dir():
        for inner in sorted(path.iterdir()):
            if "=" in inner.name or not inner.name.startswith(("_", ".")):
                yield from _parquet_files(inner)
    elif path.is_file():
        with path.open("rb") as file:
            if file.read(len(PARQUET_SIGNATURE)) == PARQUET_SIGNATURE or path.suffix == ".parquet":
                yield path


def _keys(file: Path) -> dict[str, str | None]:
    pairs = (map(unquote, part.split("=", 1)) for part in file.parent.parts if "=" in part[1:])
    return {checked_name(key, 1): None if cell in ("", _NULL_KEY) else cell for key, cell in pairs}


def _categories(file: Path) -> dict[str, Categories]:
    with file.open("rb", buffering=0) as source, named_errors(str(file)), parquet_errors():
        return stored_categories(source)


def partition_pieces(
    parts: list[Partition], options: ReadOptions, size: int | None = None
) -> Iterator[TableFile]:
    """The rows of each file in turn, numbered on through the table."""
    options.refuse_layout("Parquet")
    n_rows, names = 0, list[str]()
    for part in parts:
        with Path(part).open("rb") as stream, named_errors(part if len(parts) > 1 else None):
            for piece in parquet_pieces(stream, size, part.categories):
                frame = _with_keys(piece.frame, part, options)
                names = names or frame.columns
                if odd := sorted(set(names) ^ set(frame.columns)):
                    raise InputError(f"the column {odd[0]!r} is not in every file")
                lines = np.arange(frame.height, dtype=np.int64) + n_rows + 1
                n_rows += frame.height
                yield replace(piece, frame=pl.DataFrame([frame[n] for n in names]), lines=lines)


def _with_keys(frame: pl.DataFrame, part: Partition, options: ReadOptions) -> pl.DataFrame:
    """Keys come first, so that the file's last column stays the default target."""
    types = {key: dtype for key, dtype in part.key_types.items() if key not in frame.columns}
    declared = options.declared([*types, *frame.columns])
    keys = [
        pl.Series(key, [part.keys.get(key)], pl.String)
        .cast(pl.String if keeps_text(declared[key]) else dtype)
        .new_from_index(0, frame.height)
        for key, dtype in types.items()
    ]
    return pl.DataFrame([*keys, *frame])


def joined_pieces(pieces: Iterable[TableFile]) -> TableFile:
    """One table, with types wide enough for every file's."""
    tables, n_cells = [], 0
    for piece in pieces:
        check_cell_count(n_cells := n_cells + piece.frame.height * piece.frame.width)
        tables.append(piece)
    try:
        frame = pl.concat([table.frame for table in tables], how="vertical_relaxed")
    except pl.exceptions.PolarsError as error:
        raise InputError(f"its files give one column different types ({error})") from error
    return replace(tables[0], frame=frame, lines=np.concatenate([each.lines for each in tables]))
