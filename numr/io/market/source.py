"""From a path or an open file to blocks of whole lines, whatever its compression and line breaks."""

from __future__ import annotations

import codecs
import contextlib
import importlib
import io
import os
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from numr.cpu.memory import allocator
from numr.cpu.text.layout import PADDING
from numr.io.atomic import path_of
from numr.io.npy import bytes_left
from numr.io.streams import DECODED_MARKS, local_path, marked_encoding

LONGEST_LINE = 64 << 20
LINE = re.compile(rb"([^\r\n]*)(?:\r\n?|\n)")

_SIGNATURES = {b"\x1f\x8b": "gzip", b"BZh": "bz2", b"\xfd7zXZ": "lzma"}
_MARKS = re.compile(b"(?:%s)?" % b"|".join(mark.encode() for mark in DECODED_MARKS))
_LAST_LINE_BYTES = 256
_DOS_END = 0x1A


class Fault(Exception):
    """What is wrong with a file, and on which line if that is not the current one."""

    def __init__(self, message: str, line: int | None = None) -> None:
        self.message, self.line = message, line


class Lines:
    """A window on a file: `text[:length]` is whole lines, of which the first has the number `number`."""

    def __init__(self, block: int) -> None:
        self.text = allocator((block + 1 + PADDING,), np.dtype(np.uint8))()
        self.length, self.number = 0, 1
        #: The most bytes that the file has, where that is known without reading it.
        self.size: int | None = None
        self._filled, self._has_ended = 0, False

    def open(self, file: Any) -> None:
        self.size, self._stream = bytes_left(file), _Bytes(file)
        start = self._stream.peek()
        if module := next((name for mark, name in _SIGNATURES.items() if start.startswith(mark)), None):
            self.size, self._stream = None, _Bytes(importlib.import_module(module).open(self._stream))
        if (encoding := marked_encoding(self._stream.peek())) in ("utf-16", "utf-32"):
            self._stream = _Bytes(codecs.getreader(encoding)(self._stream, "replace"))
        self._stream.skip(_MARKS)

    def advance(self, length: int, lines: int) -> bool:
        """Pass so many bytes and lines, read on, and return whether there is another line."""
        self._filled -= length
        window = self.text.data
        window[: self._filled] = window[length : length + self._filled]
        self.number += lines
        self._fill()
        while not self._has_ended and not self._find_last_break():
            if self._filled >= LONGEST_LINE:
                raise Fault(f"the line is longer than {LONGEST_LINE >> 20} MiB")
            held, self.text = self.text, np.empty(2 * self._filled + 1 + PADDING, np.uint8)
            self.text[: self._filled] = held[: self._filled]
            self._fill()
        if self._has_ended:
            self.length = self._filled
            self.text[self.length] = 0  # so that a last CR is not taken for half a CRLF
        return self.length > 0

    def _fill(self) -> None:
        window = self.text.data[:-PADDING]
        while self._filled < len(window) - 1 and not self._has_ended:
            count = self._stream.readinto(window[self._filled : -1])
            self._filled += count
            if not count:
                self._has_ended = True
                self._filled -= self._filled and window[self._filled - 1] == _DOS_END
                if self._filled and window[self._filled - 1] not in b"\r\n":
                    window[self._filled] = ord("\n")
                    self._filled += 1

    def _find_last_break(self) -> bool:
        for start in (max(0, self._filled - _LAST_LINE_BYTES), 0):
            tail = self.text[start : self._filled].tobytes()
            # A CR at the very end may be half a CRLF.
            if (last := max(tail.rfind(b"\n"), tail.rfind(b"\r", 0, -1))) >= 0:
                self.length = start + last + 1
                return True
        return False


@contextlib.contextmanager
def lines_of(name: str, source: Any, block: int) -> Iterator[Lines]:
    """Give the first lines of a path or an open file. A `Fault` becomes a ValueError that says where."""
    path = None if hasattr(source, "read") else _existing_path(name, path_of(name, source))
    with contextlib.nullcontext(source) if path is None else open(path, "rb", buffering=0) as file:
        lines = Lines(block)
        try:
            lines.open(file)
            lines.advance(0, 0)
            yield lines
        except Fault as fault:
            place = "" if fault.line == 0 else f"line {fault.line or lines.number}: "
            raise ValueError(f"{name}: {f'{path}: ' if path else ''}{place}{fault.message}") from None


def _existing_path(name: str, path: str) -> str:
    """Return the path, or if it is not there, the one with the suffix that `mmwrite` adds."""
    found = (local_path(name, path + suffix) for suffix in ("", ".mtx"))
    return next(filter(os.path.exists, found), path)


class _Bytes(io.RawIOBase):
    """A binary file as it is, or a text file in UTF-8. Its start can be looked at, even if it is a pipe."""

    def __init__(self, file: Any) -> None:
        self._file, self._held = file, memoryview(b"")
        self._is_plain = isinstance(getattr(file, "raw", file), io.FileIO | io.BytesIO)

    def readable(self) -> bool:
        return True

    def peek(self) -> bytes:
        """Return at least 8 bytes, or all there are, and keep them to be read."""
        while len(self._held) < 8 and (more := self._read(8)):
            self._held = memoryview(bytes(self._held) + more)
        return bytes(self._held)

    def skip(self, start: re.Pattern[bytes]) -> None:
        if found := start.match(self.peek()):
            self._held = self._held[found.end() :]

    def readinto(self, room: Any) -> int:
        if not self._held:
            if self._is_plain:
                return int(self._file.readinto(room))
            self._held = memoryview(self._read(len(room)))
        count = min(len(room), len(self._held))
        room[:count], self._held = self._held[:count], self._held[count:]
        return count

    def _read(self, count: int) -> bytes:
        try:
            piece = self._file.read(count)
        except Exception as error:
            if not _is_damage(error):
                raise
            raise Fault(f"from here on, the compressed data is cut short or damaged ({error})") from None
        return piece.encode(errors="replace") if isinstance(piece, str) else bytes(piece)


def _is_damage(error: Exception) -> bool:
    """Return whether a decompressor complains. Python may be built without some, so none is imported."""
    is_bzip = type(error) is OSError and str(error) == "Invalid data stream"
    return is_bzip or isinstance(error, EOFError) or type(error).__module__ in ("gzip", "zlib", "_lzma")
