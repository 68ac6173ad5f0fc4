"""Bring a kernel into the process: from disk if it is there, and otherwise by compiling it."""

from __future__ import annotations

import contextlib
import ctypes
import gc
import importlib
import logging  # noqa: F401  (see register_at_fork below)
import os
import threading
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

from numr.store import disk
from numr.store.disk import Compiled
from numr.store.interrupts import uninterrupted
from numr.store.keys import kernel_key, sources_are_settled
from numr.store.notice import Notice
from numr.store.symbols import is_system_symbol, undefined_symbols
from numr.store.target import host_target, llvm

_METH_FASTCALL = 0x80

_lock = threading.RLock()
_addresses: dict[str, int] = {}
_notice = Notice()

# A fork waits for a compile in another thread, or the child would inherit locks that nobody releases.
# It must wait before `logging` takes its own lock, which Numba needs; the last to register goes first.
os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


class _MethodDefinition(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("address", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("doc", ctypes.c_char_p),
    )


def symbol_of(key: str) -> str:
    """Return the name under which the kernel with this key is exported."""
    return f"numr_{key}"


def provide(symbol: str, address: int) -> None:
    """Let kernels refer to memory of this process by name."""
    _addresses[symbol] = address


def immortal(value: object) -> None:
    """Never free `value`: native threads may still use it while the interpreter shuts down."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(value))


@cache
def load_entry(module: str, factory: str, *parameters: object) -> Callable[..., int]:
    """Return, as a builtin function, the entry point that `module.factory(*parameters)` describes.

    The module, and so Numba, is imported only on a miss. The function trusts its arguments.
    """
    return entry_at(load_address(module, factory, *parameters), factory)


def load_address(module: str, factory: str, *parameters: object) -> int:
    """Return the address of the native function that `module.factory(*parameters).compile` makes."""

    def build(symbol: str) -> Compiled:
        with uninterrupted():
            imported = importlib.import_module(module)
        return getattr(imported, factory)(*parameters).compile(symbol)

    with _lock:
        return load(module, kernel_key(module, factory, parameters), build)


def entry_at(address: int, name: str) -> Callable[..., int]:
    """Return the entry point at this address as a builtin function, which is never freed."""
    definition = _MethodDefinition(name.encode(), address, _METH_FASTCALL, None)
    immortal(definition)
    new = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p)
    return new(("PyCFunction_NewEx", ctypes.pythonapi))(ctypes.addressof(definition), None, None)


def load(module: str, key: str, build: Callable[[str], Compiled]) -> int:
    """Return the address of the kernel `key` of `module`. On a miss, `build(symbol)` compiles it."""
    with _lock:
        if not _load_stored(key):
            with compiling(key):
                if not _load_stored(key):
                    _load_compiled(module, key, build(symbol_of(key)))
        return _addresses[symbol_of(key)]


@contextlib.contextmanager
def compiling(key: str) -> Iterator[None]:
    """Be the one thread, and if possible the one process, that compiles `key`."""
    with _lock, _notice.while_compiling(), disk.claim(key), _collector_paused():
        yield


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """A compile makes many objects and little garbage, so looking for it would take a tenth of the time."""
    was_enabled = gc.isenabled()
    try:
        gc.disable()
        yield
    finally:
        if was_enabled:
            gc.enable()


def _load_stored(key: str) -> bool:
    if symbol_of(key) in _addresses:
        return True
    compiled = disk.read(key)
    if compiled is None or not all(map(_load_stored, compiled.needs)) or _unresolved(compiled):
        return False
    _install(key, compiled)
    return True


def _load_compiled(module: str, key: str, compiled: Compiled) -> None:
    if missing := _unresolved(compiled):
        raise RuntimeError(
            f"a kernel of {module} needs {', '.join(missing)}, which a process that loads it from the "
            "store would lack. Kernels may call only libc, libm, the CPython API and other kernels."
        )
    if sources_are_settled(module):
        disk.write(key, compiled)
    _install(key, compiled)


def _unresolved(compiled: Compiled) -> list[str]:
    needed = undefined_symbols(compiled.code)
    return sorted(name for name in needed if name not in _addresses and not is_system_symbol(name))


@uninterrupted()
def _install(key: str, compiled: Compiled) -> None:
    for name in undefined_symbols(compiled.code) & _addresses.keys():
        llvm().add_symbol(name, _addresses[name])
    engine = _engine()
    engine.add_object_file(llvm().ObjectFileRef.from_data(compiled.code))
    engine.finalize_object()
    _addresses[symbol_of(key)] = engine.get_function_address(symbol_of(key))


@cache
def _engine() -> Any:
    engine = llvm().create_mcjit_compiler(llvm().parse_assembly(""), host_target().machine())
    immortal(engine)
    return engine
