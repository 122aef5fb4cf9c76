"""What mistwood raises and warns with when the cause is in the user's input."""

import warnings
from typing import Any


class InputError(ValueError):
    """A table, a declaration or a model file that cannot be used. The message says what to do."""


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
    warnings.warn(message, InputNotice, stacklevel=2)
