"""From `--model`, `--set` and `--class-weight` to an estimator."""

import ast
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from mistwood.errors import InputError, notify, suggestion
from mistwood.estimators.registry import KINDS, estimator_class

if TYPE_CHECKING:
    from mistwood.voting.threshold import Threshold

_WORDS = {"true": True, "false": False, "none": None, "null": None}


def build_model(
    kind: str | None,
    settings: Sequence[str] | None,
    class_weight: str | None,
    *,
    combiner: str | None,
    seed: int,
    columns: Mapping[str, Any],
    classes: Iterable[Any],
    out_of_bag: bool = False,
    incremental: str | None = None,
) -> Any:
    """An unfitted estimator. `settings` have the last word over the other options.

    `incremental` is the option, if any, that calls for a model that keeps its rows.
    """
    from mistwood.estimators.validation import check_parameters

    kind = kind or next(iter(KINDS))
    if kind not in KINDS:
        raise InputError(f"--model: no kind is named {kind!r}; {suggestion(kind, KINDS)}")
    model = estimator_class(kind)(columns=dict(columns) or None)
    known = model.get_params()
    defaults = {"oob_score": out_of_bag, "random_state": seed, "verbose": 1}
    chosen = {name: value for name, value in defaults.items() if name in known}
    if class_weight is not None:
        _require("--class-weight", "class_weight", kind, known)
        model.set_params(class_weight=_class_weights(class_weight, list(classes)))
    if incremental:
        _require(incremental, "incremental", kind, known)
        chosen["incremental"] = True
    chosen.update(_setting(text, known) for text in settings or ())
    check_parameters(chosen)
    return with_combiner(model, combiner).set_params(**chosen)


def _require(option: str, parameter: str, kind: str, known: Mapping[str, Any]) -> None:
    """Refuse the option that sets `parameter`, if this kind of model has none."""
    if parameter not in known:
        able = [other for other in KINDS if parameter in estimator_class(other)().get_params()]
        raise InputError(
            f"{option} does not apply to {kind}; it goes with --model {', '.join(able)}"
        )


def with_combiner(model: Any, name: str | None) -> Any:
    """`model`, voting by the combiner that is typed as `name`, in any letter case."""
    if name is None:
        return model
    return model.set_params(combiner=combiner_named(name, model.get_params()))


def combiner_named(name: str, parameters: Mapping[str, Any]) -> str:
    """The combiner that is typed as `name`, if a model with these parameters takes one."""
    from mistwood.estimators.validation import check_parameters

    if "combiner" not in parameters:
        raise InputError("--combiner applies only to the two fuzzy forests")
    combiner = "soft" if name.lower() == "soft" else name.upper()
    check_parameters({"combiner": combiner})
    return combiner


def _setting(text: str, known: Mapping[str, Any]) -> tuple[str, Any]:
    name, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise InputError(f"--set takes NAME=VALUE, such as n_estimators=300, not {text!r}")
    name = name.replace("-", "_")
    if name not in known:
        raise InputError(f"--set: no parameter is named {name!r}; {suggestion(name, known)}")
    try:
        return name, ast.literal_eval(value)
    except (ValueError, SyntaxError, TypeError):
        return name, _WORDS.get(value.lower(), value)


def _class_weights(text: str, classes: Sequence[Any]) -> str | dict[Any, float]:
    if text == "balanced":
        return text
    weights = dict.fromkeys(classes, 1.0)
    for pair in text.split(","):
        name, equals, number = pair.rpartition("=")
        if not equals or not 0 <= to_number(number) < math.inf:
            raise InputError(
                f"--class-weight takes balanced, or CLASS=WEIGHT pairs with weights of 0 or more, "
                f"not {pair!r}"
            )
        weights[class_named(name, classes, "--class-weight")] = to_number(number)
    return weights


def class_named(name: str, classes: Sequence[Any], option: str) -> Any:
    """The label that is typed as `name`."""
    by_name, name = {str(label): label for label in classes}, name.strip()
    if name not in by_name:
        raise InputError(f"{option}: no class is named {name!r}; {suggestion(name, by_name)}")
    return by_name[name]


def to_number(text: str) -> float:
    """The number written, or NaN, which fails every range check."""
    try:
        return float(text)
    except ValueError:
        return math.nan


def read_threshold(text: str, classes: Sequence[Any]) -> "Threshold":
    """The rule that `--threshold` was given as `text`."""
    from mistwood.voting.threshold import Threshold

    name, equals, number = text.rpartition("=")
    if not 0 <= to_number(number) <= 1:
        raise InputError(f"--threshold takes a probability between 0 and 1, not {number!r}")
    if len(classes) != 2:
        raise InputError(f"--threshold is for two classes, and there are {len(classes)}")
    label = class_named(name, classes, "--threshold") if equals else classes[1]
    if not equals:
        notify(f"answering {str(label)!r} from probability {number} up; CLASS=P picks the other")
    return Threshold(label, to_number(number))
