"""From a path or standard input to bytes, and from bytes to UTF-8."""

import codecs
import gzip
import io
import os
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, cast

from mistwood.errors import CellError, InputError, notify, within
from mistwood.files.tables.table_file import DecimalMarkError, LineError, TableFile

STANDARD_INPUT = "-"
MAX_DECOMPRESSED_BYTES = 2 * 2**30
_GZIP_SIGNATURE = b"\x1f\x8b"
_BLOCK_BYTES = 2**22


def source_name(path: str | os.PathLike[str]) -> str:
    """What messages call the file."""
    return "standard input" if os.fspath(path) == STANDARD_INPUT else os.fspath(path)


@contextmanager
def named_errors(name: str | None) -> Iterator[None]:
    """Put the file's name in front of what is wrong with it."""
    try:
        yield
    except InputError as error:
        if name is None:
            raise
        joint = ", " if isinstance(error, LineError) else ": "
        raise within(f"{name}{joint}", error) from (
            error if isinstance(error, DecimalMarkError) else None
        )


@contextmanager
def open_source(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """A file or standard input as a stream that can be rewound, decompressed if it is gzipped."""
    with ExitStack() as stack:
        piped = os.fspath(path) == STANDARD_INPUT
        stream: IO[bytes]
        stream = sys.stdin.buffer if piped else stack.enter_context(Path(path).open("rb"))
        if piped or not stream.seekable():
            copy = stack.enter_context(tempfile.SpooledTemporaryFile(_BLOCK_BYTES))
            shutil.copyfileobj(stream, copy)
            stream = copy
        if opening(stream, len(_GZIP_SIGNATURE)) == _GZIP_SIGNATURE:
            stream = cast(IO[bytes], stack.enter_context(gzip.open(stream, "rb")))
        try:
            yield stream
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise InputError(f"the gzip data is damaged or cut short ({error})") from error


def opening(stream: IO[bytes], size: int) -> bytes:
    """The first bytes of a stream, which is left at its start."""
    stream.seek(0)
    content = stream.read(size)
    stream.seek(0)
    return content


def read_all(stream: IO[bytes]) -> bytes:
    """The whole of a stream, from its start."""
    if not isinstance(stream, gzip.GzipFile):
        size = stream.seek(0, io.SEEK_END)  # Without a size, a buffered read copies it all again.
        stream.seek(0)
        return stream.read(size) + stream.read()
    stream.seek(0)
    unpacked = io.BytesIO()
    while block := stream.read(_BLOCK_BYTES):
        check_unpacked_size(unpacked.tell() + len(block))
        unpacked.write(block)
    return unpacked.getvalue()


def check_unpacked_size(size: int) -> None:
    """Refuse compressed content that grows past the limit."""
    if size > MAX_DECOMPRESSED_BYTES:
        raise InputError(
            f"it decompresses to more than the limit of {MAX_DECOMPRESSED_BYTES:,} bytes; "
            "pass the table as a plain, uncompressed file"
        )


def to_utf8(content: bytes, encoding: str | None, name: str) -> bytes:
    """`content` as UTF-8, with no byte-order mark and a line feed ending every line."""
    if encoding or not content.isascii():
        found = encoding or _encoding_of(content, name)
        with _decoding(found):
            content = content.decode(found).encode() if encoding or found != "utf-8" else content
    return _as_lines(content)


def is_normal(content: bytes) -> bool:
    """Whether `to_utf8` would leave these lines as they are."""
    try:
        return bool(content.isascii() or content.decode()) and _as_lines(content) == content
    except (UnicodeError, InputError):
        return False


def utf8_blocks(stream: IO[bytes], encoding: str, size: int) -> Iterator[bytes]:
    """What `to_utf8` gives for a stream, in whole lines of about `size` characters together."""
    stream.seek(0)
    with _decoding(encoding):
        text = io.TextIOWrapper(stream, encoding)
        try:
            while block := text.read(size) + text.readline():
                yield _as_lines(block.encode())
        finally:
            if not stream.closed:
                text.detach()


def stream_encoding(stream: IO[bytes], name: str) -> str:
    """The encoding that the first block with more than ASCII in it shows."""
    stream.seek(0)
    while block := stream.read(_BLOCK_BYTES):
        if not block.isascii():  # The rest of the line completes a character that was cut.
            return _encoding_of(block + stream.readline(_BLOCK_BYTES * (b"\0" not in block)), name)
    return "utf-8"


@contextmanager
def _decoding(encoding: str) -> Iterator[None]:
    try:
        yield
    except LookupError as error:
        raise InputError(f"{encoding!r} is not a known encoding; try utf-8 or cp1252") from error
    except UnicodeError as error:
        raise InputError(f"it is not {encoding} text ({error}); try another --encoding") from error


def _as_lines(content: bytes) -> bytes:
    if b"\0" in content:
        raise InputError("it holds NUL characters; if it is text, name its --encoding")
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if not content.endswith(b"\n"):
        content += b"\n"
    return content.removeprefix(codecs.BOM_UTF8)


def _encoding_of(content: bytes, name: str) -> str:
    """The one that a byte-order mark names, else UTF-8 if the bytes are that, else Windows'."""
    from bs4 import UnicodeDammit

    encoding = str(UnicodeDammit(content, user_encodings=("utf-8", "cp1252")).original_encoding)
    if not encoding.startswith("utf"):
        notify(f"{name}: read as {encoding}; if letters look wrong, name its --encoding")
    return encoding


@contextmanager
def errors_in(data: str, table: TableFile | None = None) -> Iterator[None]:
    """Add the file's name to an error about its content, and the line to one about a cell."""
    try:
        yield
    except InputError as error:
        if isinstance(error, CellError) and table is not None:
            lines, name = table.lines, source_name(data)
            raise InputError(error.told(lambda row: f"{name}, line {lines[row]}")) from None
        raise within(f"{source_name(data)}: ", error) from None
