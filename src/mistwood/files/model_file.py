"""The model file: a zip archive of one JSON document and NumPy arrays, with no pickle or code."""

import json
import os
import zipfile
import zlib
from typing import Any

import numpy as np

from mistwood.errors import InputError
from mistwood.estimators.catalogue import KINDS, estimator_class
from mistwood.files.atomic import replacing
from mistwood.files.model_codec import decode, encode
from mistwood.trees.jit import Array

VERSION = 1


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator to `path`. If that fails, the file stays as it was."""
    kinds = {name: kind for kind, name in KINDS.items()}
    if type(model).__name__ not in kinds or not hasattr(model, "model_"):
        raise InputError(f"save takes a fitted mistwood estimator, not {model!r}.")
    parameters = model.get_params(deep=False)
    if isinstance(parameters.get("random_state"), np.random.RandomState):
        parameters["random_state"] = None
    arrays: list[Array] = []
    state = {
        "parameters": parameters,
        "model": model.model_,
        "named": hasattr(model, "feature_names_in_"),
        "target_name": model.target_name_,
        "oob_score": getattr(model, "oob_score_", None),
    }
    document = {
        "version": VERSION,
        "kind": kinds[type(model).__name__],
        "state": encode(state, arrays),
    }
    with (
        replacing(path) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        archive.writestr("mistwood.json", json.dumps(document))
        for place, array in enumerate(arrays):
            with archive.open(f"{place}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def load(path: str | os.PathLike[str]) -> Any:
    """The estimator that `save` wrote to `path`."""
    try:
        with zipfile.ZipFile(path) as archive:
            document = json.loads(archive.read("mistwood.json"))
            if document["version"] > VERSION:
                raise InputError(f"{path} was saved by a newer mistwood. Upgrade to open it.")
            members = (archive.open(f"{place}.npy") for place in range(len(archive.namelist()) - 1))
            state = decode(
                document["state"], [np.lib.format.read_array(member) for member in members]
            )
    except (zipfile.BadZipFile, zlib.error, KeyError) as error:
        raise InputError(f"{path} is not a mistwood model file, or is damaged.") from error
    estimator = estimator_class(document["kind"])(**state["parameters"])
    estimator._adopt(state["model"], state["named"], state["target_name"])
    if state["oob_score"] is not None:
        estimator.oob_score_ = state["oob_score"]
    return estimator
