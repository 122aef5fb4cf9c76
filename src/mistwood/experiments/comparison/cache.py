"""Finished results on disk, so that an interrupted or repeated run skips them."""

import hashlib
import json
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import polars as pl

from mistwood.files.atomic import replacing

Result = dict[str, float]

PACKAGE = Path(__file__).parents[2]
# Nothing in these can change what a learner predicts.
BYSTANDERS = ("cli", "dask", "experiments", "files")


class ResultCache:
    """A file for each result. Processes may share the folder. With no folder, nothing is kept."""

    def __init__(self, folder: str | Path | None) -> None:
        self.folder = None if folder is None else Path(folder)

    def fetch(self, key: str, compute: Callable[[], Result]) -> Result:
        """The result kept under `key`, computed first if it is absent or unreadable."""
        if self.folder is None:
            return compute()
        path = self.folder / key[:2] / f"{key[2:]}.json"
        try:
            return dict(json.loads(path.read_bytes()))
        except (FileNotFoundError, ValueError):
            pass
        result = compute()
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as file:
            file.write(json.dumps(result).encode())
        return result


def fingerprint(*parts: Any) -> str:
    """A digest of plain data, arrays, frames and estimators that depends only on their content."""
    return _digest(json.dumps(parts, default=_describe, sort_keys=True).encode())


def _describe(thing: Any) -> Any:
    if isinstance(thing, pl.DataFrame):
        return [str(thing.schema), _digest(thing.write_csv().encode())]
    if isinstance(thing, np.ndarray) and thing.dtype.kind in "OU":
        return thing.tolist()
    if isinstance(thing, np.ndarray):
        return [thing.dtype.str, thing.shape, _digest(thing.tobytes())]
    if hasattr(thing, "get_params") and not isinstance(thing, type):
        return [type(thing).__name__, _version(thing), thing.get_params(deep=False)]
    return joblib.hash(thing)


def _version(estimator: Any) -> list[str]:
    """Its library's release. Our own learners change between releases, so theirs is the source."""
    library = type(estimator).__module__.partition(".")[0]
    if library == PACKAGE.name and hasattr(estimator, "predict"):
        return [library, _source_digest()]
    return [library, str(getattr(sys.modules.get(library), "__version__", ""))]


@cache
def _source_digest() -> str:
    paths = sorted(PACKAGE.rglob("*.py"))
    learning = [path for path in paths if path.relative_to(PACKAGE).parts[0] not in BYSTANDERS]
    return _digest(b"".join(path.read_bytes() for path in learning))


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]
