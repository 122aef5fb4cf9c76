"""Options that always go together, as one parameter of a command."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any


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
