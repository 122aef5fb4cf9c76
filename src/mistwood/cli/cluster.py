"""What `--scheduler` does to a command. Each file that DATA matches is one partition."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from threading import Lock
from typing import TYPE_CHECKING, Any

from mistwood.cli.options import Reading
from mistwood.errors import InputError, InputNotice, NoRowsError, notify

if TYPE_CHECKING:
    import polars as pl

    from mistwood.cli.answers import FilePredictor
    from mistwood.dask.parts import Part
    from mistwood.files.tables.table_file import TableFile

_RECORDING = Lock()  # warning filters belong to the process, and a worker may have many threads


@contextmanager
def on_cluster(scheduler: str | None) -> Iterator[None]:
    """Send Dask's and joblib's work to the scheduler, if there is one."""
    if scheduler is None:
        yield
        return
    from joblib import parallel_config

    try:
        from mistwood.dask.connection import connect
    except ModuleNotFoundError as error:
        raise InputError(str(error)) from None
    with connect(scheduler), parallel_config(backend="dask"):
        yield


def matching_files(data: str, scheduler: str | None) -> list[str]:
    """The files of a folder or pattern. Paths are absolute, for the sake of workers."""
    from mistwood.files.tables.parquet.folder import is_pattern, matches, partitions

    if parts := partitions(data):
        return [*parts]
    if scheduler is None:
        if is_pattern(data):
            raise InputError(
                f"{data}: no such file; a pattern needs --scheduler, such as local, "
                "unless its files are Parquet"
            )
        return [data]
    if data == "-":
        raise InputError("workers cannot read standard input; with --scheduler, name files")
    files = sorted(str(path.absolute()) for path in matches(data) if path.is_file())
    if not files:
        raise InputError(f"{data}: no file matches")
    return files


def train_on_files(
    files: list[str],
    reading: Reading,
    target: str | None,
    declared: Mapping[str, Any],
    build: Callable[..., Any],
    shard_rows: int | None,
) -> tuple[Any, int]:
    """The fitted model and its number of rows. `build` takes `columns` and `classes`."""
    from mistwood.dask.fitting import check_estimator, check_shard_rows, fit_parts
    from mistwood.dask.scan import scan_table
    from mistwood.dask.tasks import task
    from mistwood.files.tables.labelled import choose_target, input_declarations, missing_labels_of

    first = _first_rows(files, reading, declared)
    target = choose_target(first, target)
    columns = input_declarations(first, target, declared)
    check_estimator(unweighted := build(class_weight=None, columns=columns, classes=()))
    check_shard_rows(shard_rows)
    read = partial(_read_part, reading=reading, target=target, declared={**declared, **columns})
    parts = [task(read, file, file == files[0]) for file in files]
    scan = scan_table(parts, unweighted.columns).with_spellings_merged(target)
    model = build(columns=columns, classes=scan.classes.tolist())
    model = fit_parts(model, parts, scan, target, shard_rows)
    return model.set_missing_labels(missing_labels_of(target, declared)), scan.n_rows


def _first_rows(files: list[str], reading: Reading, declared: Mapping[str, Any]) -> "TableFile":
    from mistwood.cli.data import read_data_in_pieces

    with warnings.catch_warnings(action="ignore", category=InputNotice):  # a worker repeats them
        for file in files[:-1]:
            with suppress(NoRowsError):
                return next(read_data_in_pieces(file, reading, declared))
        return next(read_data_in_pieces(files[-1], reading, declared))


def answer_files(
    predictor: "FilePredictor", files: list[str], reading: Reading
) -> "Iterator[pl.DataFrame]":
    """The output of `predict`, in the order of the files."""
    from mistwood.dask.sizes import check_worker_memory
    from mistwood.dask.tasks import map_in_order

    check_worker_memory(predictor.model)
    for frames, notices in map_in_order(partial(_answer_file, reading=reading), predictor, files):
        yield from frames
        for notice in notices:
            notify(notice)


@contextmanager
def _notices_about(file: str) -> Iterator[list[str]]:
    """Fill a list with the notices, which on a worker would reach nobody."""
    notices: list[str] = []
    with _RECORDING, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", InputNotice)
        yield notices
    texts = (str(each.message) for each in caught if each.category is InputNotice)
    notices.extend(text if text.startswith(file) else f"{file}: {text}" for text in texts)


def _read_part(
    file: str, is_first: bool, reading: Reading, target: str, declared: Mapping[str, Any]
) -> "Part":
    import numpy as np

    from mistwood.cli.data import read_data
    from mistwood.dask.parts import Part
    from mistwood.files.tables.labelled import split_target

    try:
        with _notices_about(file) as notices:
            table = read_data(file, reading, declared)
            rows = split_target(file, table, target, declared, learning=is_first)
    except NoRowsError:
        notice = f"{file}: left out, having no labelled row"
        return Part(None, None, None, file, np.empty(0, np.int64), notices=(notice,))
    return Part(rows.X, rows.y, rows.table.weights, file, rows.table.lines, "line", tuple(notices))


def _answer_file(
    predictor: "FilePredictor", file: str, reading: Reading
) -> "tuple[list[pl.DataFrame], list[str]]":
    from mistwood.cli.data import read_data_in_pieces

    try:
        with _notices_about(file) as notices:
            frames = list(
                predictor.answers(file, read_data_in_pieces(file, reading, predictor.declared))
            )
    except NoRowsError:
        return [], [f"{file}: left out, having no row"]
    return frames, notices
