"""Meeting labels with classes that are already known, however a later table spells them."""

from collections import defaultdict
from datetime import datetime
from numbers import Real
from typing import Any

import numpy as np

from mistwood.arrays import Array
from mistwood.cells.labels import Labels
from mistwood.errors import CellError, notify
from mistwood.parsing.columns.numbers import as_number
from mistwood.parsing.frames.series import number_text
from mistwood.parsing.spellings import differ_only_in_style, squeeze
from mistwood.parsing.targets.read import join_classes, read_labels


def read_labels_for(y: Any, known: Any) -> Labels:
    """Labels whose classes are those `known` to a model, followed by any that it lacks."""
    return among_known(read_labels(y), np.asarray(known), warn=True)


def read_more_labels(y: Any, known: Array, declared: Any = None) -> Labels:
    """Labels to learn, whose classes are the `known`, the `declared` and the new ones, sorted."""
    if declared is not None:
        listed = read_labels(declared).classes
        is_whole = set(listed.tolist()).issuperset(known.tolist())  # and so in the model's spelling
        known = join_classes(known, listed) if is_whole else read_more_labels(listed, known).classes
    given = read_labels(y)
    if known.dtype.kind == given.classes.dtype.kind in "Mm":
        return given.among(join_classes(known, given.classes))
    labels = among_known(given, known, warn=True)
    if not len(new := labels.classes[len(known) :]):
        return labels
    for entry in np.unique(labels.code, return_index=True)[1].tolist():
        [label] = _items(given.classes[given.code[entry : entry + 1]])
        if labels.code[entry] >= len(known) and not _can_join(label, known):
            problem = f"cannot be a class of this model, whose classes are like {known[0]}."
            raise CellError(int(labels.row[entry]), getattr(y, "name", None) or "y", label, problem)
    return labels.among(join_classes(known, new))


def among_known(labels: Labels, known: Array, warn: bool = False) -> Labels:
    """The same labels, with the `known` classes first. `warn` gives a notice of respelt words."""
    spelt = respell(labels.classes, known)
    changes = [
        f"{old!r} as {new!r}"
        for old, new in zip(labels.classes.tolist(), spelt, strict=True)
        if isinstance(old, str) and isinstance(new, str) and old != new
    ]
    if warn and changes:
        notify(f"Labels take the model's spelling: read {', '.join(changes[:3])}.")
    return _numbered(labels, spelt, known)


def respell(found: Array, known: Array) -> list[Any]:
    """Each of `found` as the known class that it means, or else in the type of those classes."""
    labels, classes = found.tolist(), known.tolist()
    if (exact := set(classes)).issuperset(labels):
        return list(labels)
    alike = defaultdict(list)
    for name, text in zip(classes, map(_text, _items(known)), strict=True):
        alike[_key(text)].append((name, text))

    def meaning(label: Any) -> Any:
        typed = _in_type_of(classes[0], label)
        matches = [name for name, text in alike[_key(_text(typed))] if _is_alike(label, text)]
        return matches[0] if len(matches) == 1 and typed not in exact else typed

    pairs = zip(labels, _items(found), strict=True)
    return [label if label in exact else meaning(item) for label, item in pairs]


def _numbered(labels: Labels, spelt: list[Any], known: Array) -> Labels:
    index = {label: at for at, label in enumerate(dict.fromkeys([*known.tolist(), *spelt]))}
    place = np.array([index[label] for label in spelt], np.int64)
    if len(index) > len(known):
        new = np.array(list(index)[len(known) :])
        kinds = {known.dtype.kind, new.dtype.kind}
        is_alike = kinds <= set("biuf") or (kinds <= set("US") and len(set(map(type, index))) == 1)
        known = np.concatenate([known, new]) if is_alike else np.array(list(index), object)
    return Labels(known, place[labels.codes], labels.row, place[labels.code], labels.share)


def _can_join(label: Any, known: Array) -> bool:
    """A word cannot join numbers. A number among nothing but words is a code for one of them."""
    [example] = _items(known[:1])
    if isinstance(example, str):
        return isinstance(label, str) or not np.isnan(list(map(as_number, known))).all()
    if isinstance(example, Real):
        return isinstance(_in_type_of(example, label), Real)
    return known.dtype.kind not in "Mm" and type(label) is type(example)


def _items(classes: Array) -> list[Any]:
    """As Python's objects. NumPy would give times in nanoseconds as integers."""
    kind = classes.dtype.kind
    return list((classes.astype(f"{kind}8[us]") if kind in "Mm" else classes).tolist())


def _text(label: Any) -> str:
    if isinstance(label, datetime):
        return str(label).removesuffix(" 00:00:00")
    return number_text(label) if isinstance(label, float) else squeeze(str(label))


def _key(text: str) -> str | float:
    return text.casefold() if np.isnan(number := as_number(text)) else number


def _is_alike(label: Any, name: str) -> bool:
    """Given the same key. `007` and `7` are different codes, and so are `1.10` and `1.1`."""
    text = _text(label)
    if text.casefold() == name.casefold():
        return text == name or differ_only_in_style([text, name], None)
    if isinstance(label, str):
        return text.removesuffix(".0") == name.removesuffix(".0")
    return "." in name


def _in_type_of(example: Any, label: Any) -> Any:
    if isinstance(example, str):
        return label if isinstance(label, str) else _text(label)
    if not isinstance(label, str) or not isinstance(example, Real):
        return label
    if label.isdecimal():
        return int(label) if int(label) < 2**63 else label
    number = {"true": 1.0, "false": 0.0}.get(label.casefold(), as_number(label))
    return int(number) if number.is_integer() and abs(number) < 2**63 else label
