"""Opening text for NumPy's parsers and printer: local paths, compression, and byte order marks."""

from __future__ import annotations

import codecs
import contextlib
import importlib
import io
import itertools
import os
import re
from collections.abc import Iterable, Iterator
from typing import IO, Any

from numr.io.atomic import replacing
from numr.io.decoding import BYTE_ORDER_MARKS

COMPRESSORS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma", ".lzma": "lzma"}
_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://")
#: The mark in text that is already decoded: rightly, or from UTF-8 as a Western 8-bit encoding.
DECODED_MARKS = ("\ufeff", codecs.BOM_UTF8.decode("latin-1"))


@contextlib.contextmanager
def text_source(name: str, source: Any, encoding: str | None) -> Iterator[Any]:
    """Give what NumPy's parsers can read without meeting a byte order mark, or fetching anything."""
    if not isinstance(source, str | bytes | os.PathLike):
        if not isinstance(source, Iterable):
            raise ValueError(f"{name}: expected a path, an open file or lines, not a {type(source).__name__}")
        yield itertools.chain.from_iterable(_without_mark(source))
        return
    path = local_path(name, os.fsdecode(source))
    with open(path, "rb") as file, through_compression(path, file, "rb") as stream:
        marked = marked_encoding(stream.peek(4))
        if marked is None and os.path.isfile(path):
            # NumPy reads a path in large pieces, but a file by lines. No path from the root is a URL.
            yield path if os.path.isabs(path) else os.path.join(os.getcwd(), path)
        else:
            with io.TextIOWrapper(stream, marked or ("latin-1" if encoding == "bytes" else encoding)) as text:
                yield text


@contextlib.contextmanager
def text_target(path: str, encoding: str | None) -> Iterator[IO[str]]:
    """Give a text file that replaces `path` atomically, and is compressed as its suffix says."""
    with replacing(path) as file, through_compression(path, file, "wb") as stream:
        text = io.TextIOWrapper(stream, encoding)
        try:
            yield text
        finally:
            text.detach()  # flushes, and leaves the closing to those who opened


def marked_encoding(start: bytes) -> str | None:
    """Return the codec that a byte order mark calls for, and which drops it."""
    marked = next((codec for mark, codec in BYTE_ORDER_MARKS.items() if start.startswith(mark)), None)
    return "utf-8-sig" if marked == "utf-8" else marked


def local_path(name: str, path: str) -> str:
    """Return the path, or that of its compressed form if only that exists."""
    if _URL.match(path):
        raise ValueError(f"{name}: {path} is a URL, and numr fetches nothing; download it and pass the path")
    return next(filter(os.path.exists, (path + suffix for suffix in ("", *COMPRESSORS))), path)


def through_compression(path: str, file: IO[bytes], mode: str) -> contextlib.AbstractContextManager[Any]:
    module = COMPRESSORS.get(os.path.splitext(path)[1])
    if module is None:
        return contextlib.nullcontext(file)
    compressor = importlib.import_module(module)  # late, as Python may be built without some
    # gzip records the name that it is given, which must not be the temporary one.
    return compressor.GzipFile(path, mode, fileobj=file) if module == "gzip" else compressor.open(file, mode)


def _without_mark(source: Iterable[Any]) -> Iterator[Iterable[Any]]:
    """Yield runs of lines. A line is read only when it is wanted, so a file can be read on afterwards."""
    lines = iter(_bytes_if_wide(source))
    for first in itertools.islice(lines, 1):
        marked = marked_encoding(first) if isinstance(first, bytes) else None
        if marked in ("utf-16", "utf-32"):  # whose bytes were split at the wrong places
            yield io.TextIOWrapper(io.BytesIO(first + b"".join(lines)), marked)
        elif marked:
            yield codecs.iterdecode(itertools.chain([first], lines), marked)
        else:
            for mark in DECODED_MARKS if isinstance(first, str) else ():
                first = first.removeprefix(mark)
            yield itertools.chain([first], lines)


def _bytes_if_wide(source: Any) -> Iterable[Any]:
    """Return the bytes beneath an unread text file that is marked as UTF-16 or UTF-32, and else `source`."""
    buffer = getattr(source, "buffer", None)
    is_unread = buffer is not None and hasattr(buffer, "peek") and buffer.seekable() and buffer.tell() == 0
    if is_unread and marked_encoding(source.buffer.peek(4)) in ("utf-16", "utf-32"):
        return (
            source if codecs.lookup(source.encoding).name.startswith(("utf-16", "utf-32")) else source.buffer
        )
    return source
