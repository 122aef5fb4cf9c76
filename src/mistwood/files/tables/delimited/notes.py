"""Notes below the table. A sparse row is one only if it is unlike data and reads as a note."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import pairwise

from mistwood.errors import notify
from mistwood.files.tables.delimited.layout import Layout
from mistwood.files.tables.delimited.likeness import has_like, is_plain_number, is_stand_in
from mistwood.files.tables.delimited.records import TextRecord, column_cells, records, usual_fill
from mistwood.files.tables.table_file import LineError

TAIL_BYTES = 2**18
_TAIL_LINES = 100
_MARK = re.compile(
    r"[*#†‡©]+\s*\w.*\s|[*#†‡©]+\s|(?:data )?(?:sources?|(?:foot)?notes?|key|legend|quelle)\s*:",
    re.IGNORECASE,
)


def notes_size(text: bytes, layout: Layout) -> int:
    """How many bytes at the end of `text` are notes. It need only be the end of the file."""
    window = text[-TAIL_BYTES:]
    end = window.find(b"\n", len(window.rstrip(b" \n" + layout.separator.encode())))
    lines = window[:end].rsplit(b"\n", _TAIL_LINES)
    if len(lines) > _TAIL_LINES or len(window) == TAIL_BYTES:
        del lines[0]
    while sum(line.count(b'"') for line in lines) % 2:  # They start inside a quoted cell.
        del lines[0]
    try:
        first = _first_note(list(records(b"\n".join(lines), layout.separator)), layout)
    except LineError:  # The reader names the fault.
        return 0
    return len(b"\n".join(lines[first.line - 1 :])) + len(window) - end if first else 0


def without_notes(blocks: Iterable[bytes], layout: Layout, name: str | None) -> Iterator[bytes]:
    """A file's blocks of lines as far as the table goes. With a `name`, there is a notice."""
    held, size, n_lines = deque[bytes](), 0, 0
    for block in blocks:
        held.append(block)
        size += len(block)
        while size - len(held[0]) >= TAIL_BYTES:
            size, n_lines = size - len(held[0]), n_lines + held[0].count(b"\n")
            yield held.popleft()
    notes = notes_size(b"".join(held), layout)
    size -= notes
    while held and size > 0:
        block = held.popleft()[:size]
        size, n_lines = size - len(block), n_lines + (block.count(b"\n") if notes else 0)
        yield block
    if notes and name:
        notify(f"{name}: the notes below the table, from line {n_lines + 1}, are left out")


def _first_note(tail: list[TextRecord], layout: Layout) -> TextRecord | None:
    if not layout.sample or not tail:
        return None
    fill, width = usual_fill(layout.sample), len(layout.header.filled)

    def is_thin(record: TextRecord) -> bool:
        return len(record.filled) <= fill / 2 or len(record.cells) < width

    if not is_thin(tail[-1]):
        return None
    rows = [r for r in layout.sample + tail if not is_thin(r) and r.cells != layout.header.cells]
    start = len(tail)
    while start > 1 and rows and is_thin(tail[start - 1]) and _is_odd(tail[start - 1], rows, width):
        start -= 1
    top = [row for row in layout.sample if not is_thin(row)]
    has_gaps = any(_is_apart(*pair) for pair in pairwise(top))
    for at in range(start, len(tail)):
        if _is_apart(tail[at - 1], tail[at]) and not has_gaps:
            return tail[at]
        if _reads_as_note(tail[at], rows, width):
            goes_on = at > start and tail[at].filled[0][0].islower()  # with a sentence from above
            return tail[at - goes_on]
    return None


def _is_apart(upper: TextRecord, lower: TextRecord) -> bool:
    return lower.line > upper.last_line + 1


def _is_odd(record: TextRecord, rows: list[TextRecord], width: int) -> bool:
    """Whether no cell could be data. Of a short line, which any comma cuts up, the first counts."""
    is_short = len(record.cells) < width and record.cells[0].strip()
    for position, cell in enumerate(map(str.strip, record.cells[: 1 if is_short else None])):
        if cell and not _MARK.match(cell):
            column = column_cells(rows, position)
            is_free = position > 0 and not column  # as a column of remarks may be
            if is_free or is_plain_number(cell) or is_stand_in(cell) or has_like(column, cell):
                return False
    return True


def _reads_as_note(record: TextRecord, rows: list[TextRecord], width: int) -> bool:
    """Whether it opens with a note's mark, or with far more words than its column ever has."""
    position, cell = next((at, c.strip()) for at, c in enumerate(record.cells) if c.strip())
    column = column_cells(rows, position)
    if _MARK.match(cell):
        return not any(map(_MARK.match, column))
    most = max((len(each.split()) for each in column if not each[-1].isdigit()), default=1)
    return len(cell.split()) > (most if len(record.cells) < width else 2 * most)
