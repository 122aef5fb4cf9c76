"""What mistwood raises and warns with when the cause is in the user's input."""

import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any

# What a terminal obeys, what ends a line, and what reorders the text after it.
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """A name, level or label on one line, with its control characters spelt as `repr` has them."""
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], text)


def printable_lines(text: str) -> str:
    """The same for a whole message, which keeps its line ends."""
    return "\n".join(map(printable, text.split("\n")))


class InputError(ValueError):
    """A table, a declaration or a model file that cannot be used. The message says what to do."""

    def __str__(self) -> str:
        return printable_lines(super().__str__())


class NoRowsError(InputError):
    """A file with nothing to learn from, which is no fault if others have."""


class CellError(InputError):
    """One bad cell. `row` counts from 0 in the table as passed; the message counts from 1."""

    def __init__(self, row: int, column: str, value: object, problem: str) -> None:
        self.row, self.column, self.value, self.problem = row, column, value, problem
        super().__init__(self.told_at(f"row {row + 1}"))

    def told_at(self, place: str) -> str:
        """The message, for a reader who knows the row as `place`, such as a file's line."""
        return f"{place}, column {self.column!r}: {self.value!r} {self.problem}"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.row, self.column, self.value, self.problem)


class InputNotice(UserWarning):
    """Something mistwood decided about the input that its owner should know."""


def within(place: str, error: InputError) -> InputError:
    """The error with a file's name before its message."""
    kind = NoRowsError if isinstance(error, NoRowsError) else InputError
    return kind(f"{place}{error}")


def notify(message: str) -> None:
    """Tell the user of a decision. The command line prints these to standard error."""
    warnings.warn(printable_lines(message), InputNotice, stacklevel=2)


def suggestion(wanted: str, names: Iterable[str]) -> str:
    """The end of a message about an unknown name: the likely one, or else what there is."""
    names = list(names)
    by_lower_case = {name.lower(): name for name in names}
    if close := get_close_matches(wanted.lower(), by_lower_case, n=1, cutoff=0.75):
        return f"did you mean {by_lower_case[close[0]]!r}?"
    more = ", ..." if len(names) > 12 else ""
    return f"there are {', '.join(map(repr, names[:12]))}{more}"


@contextmanager
def renumbering_rows(rows: Any) -> Iterator[None]:
    """For work on some `rows` of a table: an error names its row in the whole."""
    try:
        yield
    except CellError as error:
        raise CellError(int(rows[error.row]), error.column, error.value, error.problem) from None
