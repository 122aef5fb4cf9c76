"""From a path or standard input to bytes, and from bytes to UTF-8."""

import codecs
import gzip
import io
import os
import sys
import zlib
from pathlib import Path
from typing import Any

import charset_normalizer

from mistwood.errors import InputError, notify

STANDARD_INPUT = "-"
MAX_DECOMPRESSED_BYTES = 2 * 2**30

# Left to choose among every code page, the detector takes a short table's one `±` or `µ` for
# Japanese or Chinese. It also ranks by likeness to prose, which garbles UTF-8 tables full of
# symbols, so that ranking is switched off: the first encoding that fits every byte wins.
_DETECTOR_SETTINGS: dict[str, Any] = {
    "cp_isolation": ["utf_8", "utf_16", "utf_32", "cp1252"],
    "preemptive_behaviour": False,
    "steps": 1,
    "chunk_size": 1,
    "threshold": 100.0,
    "language_threshold": 2.0,
}


def source_name(path: str | os.PathLike[str]) -> str:
    """What messages call the file."""
    return "standard input" if os.fspath(path) == STANDARD_INPUT else os.fspath(path)


def read_bytes(path: str | os.PathLike[str]) -> bytes:
    """The content of a file or of standard input, decompressed if it is gzipped."""
    piped = os.fspath(path) == STANDARD_INPUT
    content = sys.stdin.buffer.read() if piped else Path(path).read_bytes()
    return _decompress(content) if content.startswith(b"\x1f\x8b") else content


def check_unpacked_size(size: int) -> None:
    """Refuse compressed content that grows past the limit."""
    if size > MAX_DECOMPRESSED_BYTES:
        raise InputError(
            f"it decompresses to more than the limit of {MAX_DECOMPRESSED_BYTES:,} bytes; "
            "pass the table as a plain, uncompressed file"
        )


def _decompress(content: bytes) -> bytes:
    unpacked = io.BytesIO()
    try:
        with gzip.open(io.BytesIO(content)) as stream:
            while block := stream.read(2**24):
                check_unpacked_size(unpacked.tell() + len(block))
                unpacked.write(block)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"the gzip data is damaged or cut short ({error})") from error
    return unpacked.getvalue()


def to_utf8(content: bytes, encoding: str | None, name: str) -> bytes:
    """`content` as UTF-8, with no byte-order mark and a line feed ending every line."""
    is_checked = encoding is None
    encoding = _detect(content, name) if encoding is None else encoding
    try:
        if codecs.lookup(encoding).name != "utf-8" or not is_checked:
            content = content.decode(encoding).encode()
    except LookupError as error:
        raise InputError(f"{encoding!r} is not a known encoding; try utf-8 or cp1252") from error
    except UnicodeError as error:
        raise InputError(f"it is not {encoding} text ({error}); try another --encoding") from error
    if b"\0" in content:
        raise InputError("it holds NUL characters; if it is text, name its --encoding")
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if not content.endswith(b"\n"):
        content += b"\n"
    return content.removeprefix(codecs.BOM_UTF8)


def _detect(content: bytes, name: str) -> str:
    match = charset_normalizer.from_bytes(content, **_DETECTOR_SETTINGS).best()
    if match is None:
        raise InputError("it is not UTF-8, UTF-16 or Windows-1252 text; name its --encoding")
    if not match.encoding.startswith("utf"):
        notify(f"{name}: read as {match.encoding}; if letters look wrong, name its --encoding")
    return match.encoding
