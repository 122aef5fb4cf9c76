"""The largest input that is read. Beyond these sizes a table is nearly always a mistake."""

from mistwood.errors import InputError

MAX_CELLS = 250_000_000  # of a table that is small only as it is stored

MAX_COLUMNS = 100_000
MAX_LEVELS = 1_000_000
MAX_CLASSES = 10_000
MAX_CELL_LENGTH = 10_000


def check_limit(count: int, limit: int, owner: str, things: str, advice: str) -> None:
    """Refuse `owner` if it has more than `limit` of `things`."""
    if count > limit:
        raise InputError(f"{owner} has {count:,} {things}, and the limit is {limit:,}. {advice}")
