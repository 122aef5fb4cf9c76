"""Meeting labels with classes that are already known, however a later table spells them."""

from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mistwood.cells.labels import Labels, join_classes, read_labels
from mistwood.cells.numbers import as_number
from mistwood.cells.series import number_text
from mistwood.cells.spellings import differ_only_in_style, squeeze
from mistwood.errors import CellError, notify


def read_labels_for(y: Any, known: Any) -> Labels:
    """Labels whose classes are those `known` to a model, followed by any that it lacks."""
    return _with_notice(read_labels(y), np.asarray(known))


def _with_notice(labels: Labels, known: NDArray[Any]) -> Labels:
    given, spelt = labels.classes.tolist(), respell(labels.classes, known)
    changes = [
        f"{old!r} as {new!r}"
        for old, new in zip(given, spelt, strict=True)
        if isinstance(old, str) and isinstance(new, str) and old != new
    ]
    if changes:
        notify(f"Labels take the model's spelling: read {', '.join(changes[:3])}.")
    return _numbered(labels, spelt, known)


def read_more_labels(y: Any, known: NDArray[Any], declared: Any = None) -> Labels:
    """Labels to learn, whose classes are the `known`, the `declared` and the new ones, sorted."""
    if declared is not None:
        known = join_classes(known, read_labels(declared).classes)
    given = read_labels(y)
    labels = _with_notice(given, known)
    if not len(new := labels.classes[len(known) :]):
        return labels
    for entry in np.unique(labels.code, return_index=True)[1].tolist():
        label = given.classes[given.code[entry : entry + 1]].tolist()[0]
        if labels.code[entry] >= len(known) and not _can_join(label, known.tolist()):
            problem = f"cannot be a class of this model, whose classes are like {_text(known[0])}."
            raise CellError(int(labels.row[entry]), getattr(y, "name", None) or "y", label, problem)
    return labels.among(join_classes(known, new))


def _can_join(label: Any, classes: list[Any]) -> bool:
    """A word cannot join numbers. A number among nothing but words is a code for one of them."""
    if not isinstance(classes[0], str):
        return not isinstance(_in_type_of(classes[0], label), str)
    return isinstance(label, str) or not np.isnan(list(map(as_number, classes))).all()


def among_known(labels: Labels, known: NDArray[Any]) -> Labels:
    """As `read_labels_for`, without its notice."""
    return _numbered(labels, respell(labels.classes, known), known)


def respell(found: NDArray[Any], known: Any) -> list[Any]:
    """Each of `found` as the known class that it means, or else in the type of those classes."""
    labels, classes = found.tolist(), np.asarray(known).tolist()
    if (exact := set(classes)).issuperset(labels):
        return list(labels)
    alike = defaultdict(list)
    for name in classes:
        alike[_key(_text(name))].append(name)

    def meaning(label: Any) -> Any:
        label = _in_type_of(classes[0], label)
        if label in exact:
            return label
        text = _text(label)
        matches = [name for name in alike[_key(text)] if _are_alike(text, _text(name))]
        return matches[0] if len(matches) == 1 else label

    return [label if label in exact else meaning(label) for label in labels]


def _numbered(labels: Labels, spelt: list[Any], known: NDArray[Any]) -> Labels:
    index = {label: at for at, label in enumerate(dict.fromkeys([*known.tolist(), *spelt]))}
    place = np.array([index[label] for label in spelt], np.int64)
    if new := list(index)[len(known) :]:
        is_mixed = len({isinstance(label, str) for label in index}) > 1
        kind = known.dtype if known.dtype.kind in "Mm" else object if is_mixed else None
        known = np.concatenate([known, np.array(new, kind)])
    return Labels(known, place[labels.codes], labels.row, place[labels.code], labels.share)


def _text(label: Any) -> str:
    return number_text(label) if isinstance(label, float) else squeeze(str(label))


def _key(text: str) -> str | float:
    return text.casefold() if np.isnan(number := as_number(text)) else number


def _are_alike(text: str, name: str) -> bool:
    if text.casefold() == name.casefold():
        return text == name or differ_only_in_style([text, name], None)
    # Only with a decimal point are two spellings one number: `007` and `7` are different codes.
    return "." in text + name


def _in_type_of(example: Any, label: Any) -> Any:
    if isinstance(example, str):
        return _text(label)
    if not isinstance(label, str) or not isinstance(example, int | float):
        return label
    if label.isdecimal():
        return int(label) if int(label) < 2**63 else label
    number = {"true": 1.0, "false": 0.0}.get(label.casefold(), as_number(label))
    return int(number) if number.is_integer() and abs(number) < 2**63 else label
