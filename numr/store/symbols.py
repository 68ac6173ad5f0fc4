"""The symbols that object code needs from outside. An unresolved one would crash the process."""

from __future__ import annotations

import ctypes
import struct
import sys
from collections.abc import Iterator
from functools import cache

_ELF_SYMBOL_TABLE = 2
_MACHO_SYMBOL_TABLE = 2
_MACHO_TYPE_BITS = 0x0E
_SYSTEM_LIBRARIES = {"linux": ("libc.so.6", "libm.so.6", "libpthread.so.0"), "darwin": ("libSystem.dylib",)}


def undefined_symbols(code: bytes) -> set[str]:
    """Return the names that a 64-bit ELF or Mach-O object uses and does not define."""
    if code.startswith(b"\x7fELF"):
        return set(_undefined_in_elf(code)) - {"", "_GLOBAL_OFFSET_TABLE_"}
    if code.startswith(b"\xcf\xfa\xed\xfe"):
        return {name.removeprefix("_") for name in _undefined_in_macho(code)}
    raise NotImplementedError("numr runs where object code is 64-bit ELF or Mach-O: Linux and macOS")


@cache
def is_system_symbol(name: str) -> bool:
    """Return whether libc, libm or the CPython API has `name`, as every process does."""
    libraries = [ctypes.pythonapi] if name.startswith(("Py", "_Py")) else _system_libraries()
    return any(hasattr(library, name) for library in libraries)


@cache
def _system_libraries() -> list[ctypes.CDLL]:
    try:
        return [ctypes.CDLL(name) for name in _SYSTEM_LIBRARIES[sys.platform]]
    except (KeyError, OSError):  # another C library: it is linked into the interpreter
        return [ctypes.CDLL(None)]


def _undefined_in_elf(code: bytes) -> Iterator[str]:
    (table,), (size, count) = struct.unpack_from("<Q", code, 0x28), struct.unpack_from("<HH", code, 0x3A)
    sections = [struct.unpack_from("<4xI16xQQI", code, table + index * size) for index in range(count)]
    for kind, offset, length, link in sections:
        if kind == _ELF_SYMBOL_TABLE:
            for name, section in struct.iter_unpack("<I2xH16x", code[offset : offset + length]):
                if section == 0:
                    yield _text_at(code, sections[link][1] + name)


def _undefined_in_macho(code: bytes) -> Iterator[str]:
    position = 32
    for _ in range(struct.unpack_from("<I", code, 16)[0]):
        command, size = struct.unpack_from("<II", code, position)
        if command == _MACHO_SYMBOL_TABLE:
            offset, count, names = struct.unpack_from("<III", code, position + 8)
            for name, kind in struct.iter_unpack("<IB11x", code[offset : offset + 16 * count]):
                if kind & _MACHO_TYPE_BITS == 0:
                    yield _text_at(code, names + name)
        position += size


def _text_at(code: bytes, offset: int) -> str:
    return code[offset : code.index(b"\0", offset)].decode()
