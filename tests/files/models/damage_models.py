"""Open damaged copies of model files and use those that open. A crash ends this process.

Run as `python damage_models.py CASES SEED MODEL...`. It prints each case before trying it.
"""

import faulthandler
import io
import json
import random
import resource
import sys
import tempfile
import traceback
import warnings
import zipfile
from collections import Counter
from pathlib import Path

import numpy as np
from example_tables import lab_table

import mistwood
from mistwood.files.models.archive import DOCUMENT

MEMORY_CAP = 3 * 2**30
CASE_SECONDS = 120  # enough to compile a kernel
NUMBERS = (0, 1, -1, 2, 7, 255, 2**31 - 1, 2**40, 2**70, 0.5, 1e-300, 1e300, np.nan, np.inf)
VALUES = (*NUMBERS, None, True, "", "x", [], {}, {"tuple": []}, {"dict": []})


def places(node):
    """Every (container, key) of a JSON document."""
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield node, key
            yield from places(node[key])


def edit_field(rng, document, members):
    everywhere = list(places(document))
    name = rng.choice(sorted({key for _, key in everywhere if isinstance(key, str)}))
    node, key = rng.choice([place for place in everywhere if place[1] == name])
    node, key = rng.choice([(node, key), *places(node[key])][: rng.choice((1, 9))])
    alike = [other[at] for other, at in everywhere if type(other[at]) is type(node[key])]
    nearby = [node[key] - 1, node[key] + 1, *NUMBERS] if type(node[key]) is int else alike
    value = json.dumps(rng.choice(rng.choice((VALUES, alike, nearby))))
    if rng.random() < 0.1:
        del node[key]
        return f"{name}: deleted {key}"
    node[key] = json.loads(value)
    return f"{name}: {key} = {value[:60]}"


def edit_array(rng, document, members):
    name, entry = rng.choice(
        [
            (key, node[key]["array"])
            for node, key in places(document)
            if isinstance(node[key], dict) and "array" in node[key] and all(node[key]["array"][2])
        ]
    )
    member, dtype = str(entry[0]), np.dtype(entry[1])
    planes = np.frombuffer(members[member], np.uint8).reshape(dtype.itemsize, -1)
    array = planes.T.copy().view(dtype).reshape(entry[2])
    flat, how = array.reshape(-1), rng.choice(("set", "set", "swap", "flip", "resize"))
    at, other = rng.randrange(flat.size), rng.randrange(flat.size)
    if how == "set":
        flat[at] = np.array(float(rng.choice(NUMBERS))).astype(dtype)
    elif how == "swap":
        flat[[at, other]] = flat[[other, at]]
    elif how == "flip":
        flat[at : at + 1].view(np.uint8)[rng.randrange(dtype.itemsize)] ^= 1 << rng.randrange(8)
    else:
        array = rng.choice((array[:0], array[1:], np.concatenate([array, array[-1:]])))
    entry[2] = array.shape
    members[member] = array.reshape(-1).view(np.uint8).reshape(-1, dtype.itemsize).T.tobytes()
    return f"{name}: {how} at {at}"


def damaged(rng, whole):
    """The bytes of a damaged file, and what was done to it."""
    dice, at = rng.random(), rng.randrange(len(whole))
    if dice < 0.05:
        return whole[:at], f"cut at {at}"
    if dice < 0.15:
        flipped = whole[at] ^ 1 << rng.randrange(8)
        return whole[:at] + bytes([flipped]) + whole[at + 1 :], f"flip at {at}"
    with zipfile.ZipFile(io.BytesIO(whole)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    document = json.loads(members[DOCUMENT])
    change = rng.choice((edit_field, edit_array))(rng, document, members)
    with zipfile.ZipFile(edited := io.BytesIO(), "w") as archive:
        for name, content in (members | {DOCUMENT: json.dumps(document)}).items():
            archive.writestr(name, content)
    return edited.getvalue(), change


def outcome(path, X, y):
    try:
        model = mistwood.load(path)
    except mistwood.InputError:
        return "refused"
    try:
        model.predict_proba(X)
        if hasattr(model, "partial_fit"):
            model.partial_fit(X, y, score=True).predict(X)
    except mistwood.InputError:
        return "rows refused"  # A valid model may well be one of other columns or classes.
    except ValueError as error:
        if "feature" not in str(error):  # as scikit-learn words a table of other columns
            raise
        return "rows refused"
    return "used"


def main(cases, seed, *models):
    warnings.simplefilter("ignore")
    faulthandler.enable()
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
    (X, y), outcomes = lab_table(25, 1, n_classes=3), Counter()
    with tempfile.TemporaryDirectory() as folder:
        for case in range(int(seed), int(seed) + int(cases)):
            source, path = Path(models[case % len(models)]), Path(folder, "model")
            content, change = damaged(random.Random(case), source.read_bytes())
            path.write_bytes(content)
            print(case, source.name, change, flush=True)
            faulthandler.dump_traceback_later(CASE_SECONDS, exit=True)
            try:
                outcomes[outcome(path, X, y)] += 1
            except Exception:
                outcomes["failed"] += 1
                print("FAILED", case, source.name, change, file=sys.stderr)
                traceback.print_exc(-1)
    print(json.dumps(outcomes))


if __name__ == "__main__":
    main(*sys.argv[1:])
