"""Files as bytes and as text: unpacked, decoded and within the limits."""

import bz2
import codecs
import gzip
import io
import lzma
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from tracerisk.core.errors import InputError
from tracerisk.io import limits
from tracerisk.io.batch import damaged

CHUNK_BYTES = 16 * limits.MIB
_START_BYTES = 16_384
PACKED_SUFFIXES = (".gz", ".gzip", ".bz2", ".xz")
_UNPACKERS: dict[bytes, tuple[str, Callable[[Any], Any]]] = {
    b"\x1f\x8b": ("gzip", gzip.open),
    b"BZh9": ("bzip2", bz2.open),
    b"\xfd7zXZ": ("xz", lzma.open),
}


def byte_chunks(path: Path, size: int | None = None) -> Iterator[bytes]:
    with path.open("rb") as file:
        start = file.peek(8)
        kind, unpack = next((u for magic, u in _UNPACKERS.items() if start.startswith(magic)), ("", None))
        stream, total = unpack(file) if unpack else file, 0
        try:
            while chunk := stream.read(size or CHUNK_BYTES):
                total += len(chunk)
                limits.check_inflation(file.tell(), total)
                yield chunk
        except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
            raise damaged(f"the {kind or 'plain'} file", error) from None


def first_bytes(path: Path) -> bytes:
    with closing(byte_chunks(path, _START_BYTES)) as chunks:  # type: ignore[type-var]
        return next(chunks, b"")


def text_chunks(path: Path, encoding: str | None) -> Iterator[bytes]:
    """The file as UTF-8, in chunks that end with a line."""
    pending, lone_returns = b"", None
    for chunk in _as_utf8(path, encoding):
        if lone_returns is None:
            chunk = chunk.removeprefix(codecs.BOM_UTF8)
            lone_returns = b"\r" in chunk[:_START_BYTES].partition(b"\n")[0].rstrip(b"\r")
            if b"\0" in chunk[:_START_BYTES].partition(b"\n")[0]:
                raise _not_text(encoding)
        if pending:
            end = pending.rfind(b"\n") + 1
            if not end and len(pending) > limits.LINE_BYTES:
                raise InputError(f"It has a line past the limit of {limits.LINE_BYTES // limits.MIB} MiB.")
            if end:
                yield pending[:end]
            chunk = pending[end:] + chunk
        pending = chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if lone_returns else chunk
    if pending:
        yield pending if pending.endswith(b"\n") else pending + b"\n"


def whole_text(path: Path, encoding: str | None) -> bytes:
    """A JSON document as UTF-8."""
    limits.check_document(path.stat().st_size, json=True)
    text = io.BytesIO()
    for chunk in _as_utf8(path, encoding):
        text.write(chunk)
        limits.check_document(text.tell(), json=True)
    return text.getvalue().removeprefix(codecs.BOM_UTF8)


def is_utf8(path: Path) -> bool:
    """Whether a file reads as UTF-8. UTF-16 and ISO 2022 can pass for it, but for their control codes."""
    try:
        return not any(b"\0" in chunk or b"\x1b" in chunk for chunk in _as_utf8(path, None))
    except InputError:
        return False


def _as_utf8(path: Path, encoding: str | None) -> Iterator[bytes]:
    try:
        io.TextIOWrapper(io.BytesIO(), encoding or "utf-8")
    except (LookupError, ValueError):
        raise InputError(f"--encoding {encoding!r} is unknown. Try cp1252, latin-1 or utf-16.") from None
    decoder = codecs.getincrementaldecoder(encoding or "utf-8")()
    try:
        for chunk in byte_chunks(path):
            text = decoder.decode(chunk)
            yield text.encode() if encoding else chunk
        decoder.decode(b"", final=True)
    except UnicodeError:
        raise _not_text(encoding) from None


def _not_text(encoding: str | None) -> InputError:
    return InputError(
        f"It is not {encoding or 'UTF-8'} text. If it is text, name its encoding, such as --encoding cp1252 "
        "or --encoding utf-16. If it is a binary file, export it as CSV or Parquet."
    )
