"""What the user reads: results on standard output, notices and errors on standard error."""

import io
import json
import sys
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from mistwood.errors import InputError, InputNotice, printable_lines


@contextmanager
def plain_messages() -> Iterator[None]:
    """Print each notice once, and end on a user's mistake with one line and no traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # Not every terminal can show every name.
        sys.stdout.reconfigure(errors="backslashreplace")
        sys.stdout.reconfigure(line_buffering=True)  # Meet a closed pipe now, and not at exit.
    seen: set[str] = set()

    def show(message: Warning | str, category: type[Warning], *_: object, **__: object) -> None:
        if str(message) not in seen:
            seen.add(str(message))
            kind = "notice" if issubclass(category, InputNotice) else "warning"
            print(printable_lines(f"{kind}: {message}"), file=sys.stderr)

    with warnings.catch_warnings():
        warnings.simplefilter("always", InputNotice)
        warnings.showwarning = show
        try:
            yield
        except (InputError, OSError) as error:
            print(printable_lines(f"error: {_explanation(error)}"), file=sys.stderr)
            raise SystemExit(1) from None


def _explanation(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error)


def print_summary(text: str, facts: Mapping[str, Any], as_json: bool) -> None:
    """Print a result for people, or for programs."""
    print(json.dumps(facts, indent=2, default=str) if as_json else printable_lines(text))
