"""What mistwood raises and warns with when the cause is in the user's input."""

import re
import shlex
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from difflib import get_close_matches
from typing import Any, NamedTuple

from mistwood.toml import toml_lines

MAX_LISTED = 100  # bad cells in one message

_held: ContextVar[list[str] | None] = ContextVar("held_notices", default=None)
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


class BadCell(NamedTuple):
    row: int  # from 0, in the table as passed
    column: str
    value: object
    problem: str

    def told_at(self, place: str) -> str:
        return f"{place}, column {self.column!r}: {self.value!r} {self.problem}"


class CellError(InputError):
    """Cells that cannot be read. `row`, `column`, `value` and `problem` are those of the first.

    `remedies` holds declarations, by column, that would let the table be read as it is.
    """

    def __init__(
        self,
        row: int,
        column: str,
        value: object,
        problem: str,
        others: Sequence[BadCell] = (),
        remedies: Mapping[str, Mapping[str, Any]] | None = None,
    ) -> None:
        self.row, self.column, self.value, self.problem = row, column, value, problem
        self.cells = [BadCell(row, column, value, problem), *others]
        self.remedies = dict(remedies or {})
        super().__init__(self.told(lambda row: f"row {row + 1}"))

    def told(self, place_of: Callable[[int], str], most: int = MAX_LISTED) -> str:
        """The message, for a reader who knows a row by another place, such as a file's line."""
        alike = defaultdict(list)
        for cell in self.cells:
            alike[cell.column, repr(cell.value), cell.problem].append(cell)
        lines = [
            first.told_at(place_of(first.row))
            + f"  Rows with the same: {len(rest):,} more." * bool(rest)
            for first, *rest in list(alike.values())[:most]
        ]
        if len(alike) > most:
            lines.append(f"And {len(alike) - most:,} more, which inspect lists.")
        if self.remedies:
            flags = " ".join(f"--declare {shlex.quote(line)}" for line in toml_lines(self.remedies))
            lines.append(f"To read the table as it is: columns={self.remedies!r}, or {flags}")
        return (" " if len(alike) == 1 else "\n").join(lines)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (*self.cells[0], self.cells[1:], self.remedies)


def joined_errors(errors: Iterable[CellError | None]) -> CellError | None:
    cells, remedies = list[BadCell](), dict[str, Any]()
    for error in filter(None, errors):
        cells += error.cells
        remedies = with_remedies(remedies, error.remedies)
    order = {name: at for at, name in enumerate(dict.fromkeys(cell.column for cell in cells))}
    cells.sort(key=lambda cell: (order[cell.column], cell.row))
    return CellError(*cells[0], cells[1:], remedies) if cells else None


def all_at_once(errors: Iterable[CellError | None]) -> None:
    """Raise these errors, if there are any, as one."""
    if error := joined_errors(errors):
        raise error from None


def with_remedies(columns: Mapping[Any, Any], remedies: Mapping[str, Any]) -> dict[Any, Any]:
    """Declarations with more keys. Lists of words and of missing markers grow."""
    merged = dict(columns)
    for name, keys in remedies.items():
        own = {"type": own} if isinstance(own := merged.get(name, {}), str) else dict(own)
        for key, value in keys.items():
            old = own.get(key, []) if key in ("words", "missing") else None
            own[key] = (
                [*dict.fromkeys([*([old] if isinstance(old, str | int | float) else old), *value])]
                if old is not None
                else value
            )
        merged[name] = own
    return merged


class InputNotice(UserWarning):
    """Something mistwood decided about the input that its owner should know."""


def within(place: str, error: InputError) -> InputError:
    """The error with a file's name before its message."""
    kind = NoRowsError if isinstance(error, NoRowsError) else InputError
    return kind(f"{place}{error}")


def notify(message: str) -> None:
    """Tell the user of a decision. The command line prints these to standard error."""
    if (held := _held.get()) is not None:
        held.append(message)
    else:
        warnings.warn(printable_lines(message), InputNotice, stacklevel=2)


@contextmanager
def held_notices() -> Iterator[list[str]]:
    """Collect this thread's notices in place of giving them."""
    token = _held.set(held := list[str]())
    try:
        yield held
    finally:
        _held.reset(token)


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
        first, *others = (cell._replace(row=int(rows[cell.row])) for cell in error.cells)
        raise CellError(*first, others, error.remedies) from None


@contextmanager
def without_remedies() -> Iterator[None]:
    """For reading by a fitted model, whose declarations can no longer change."""
    try:
        yield
    except CellError as error:
        raise CellError(*error.cells[0], error.cells[1:]) from None
