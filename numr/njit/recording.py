"""Running a function on a device that is the CPU in all but its storage, to note each native call."""

from __future__ import annotations

import contextlib
import ctypes
import struct
import threading
import weakref
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, Literal, NamedTuple

import numpy as np

from numr.contract import DType
from numr.core.array import Array, wrap
from numr.core.device import Device, register_unlisted
from numr.core.launch import HostArray
from numr.core.shapes import Shape
from numr.core.spec import Spec, spec_of
from numr.cpu.backend import CpuBackend
from numr.cpu.memory import allocator
from numr.cpu.threads.state import set_stand_in_class
from numr.njit import stand_ins
from numr.njit.stand_ins import Buffer, UnrecordableError, address_of
from numr.store.loader import entry_at

#: Python may read so much, such as a flag or a rank. The recipe then holds only while those bytes do.
_MOST_READ_BYTES = 64
_BYTE = np.dtype(np.uint8)
_thread = threading.local()


class Place(NamedTuple):
    """So many bytes into a buffer, or with none an address."""

    buffer: Buffer | None
    offset: int


class View(NamedTuple):
    place: Place
    shape: Shape
    strides: tuple[int, ...]


class KernelCall(NamedTuple):
    entry: int
    arguments: list[int | View]
    status: int


class LibraryCall(NamedTuple):
    name: Literal["memcpy", "memset", "memcmp"]
    arguments: tuple[Place, Place | int, int]


class StandIn(stand_ins.StandIn):
    """Adds what needs the recording."""

    __slots__ = ()

    def copy(self) -> stand_ins.StandIn:
        if not self.values.flags.c_contiguous:
            raise UnrecordableError("NumPy would gather these elements")
        return _current().filled(self.values, _current().place_of(self))

    @staticmethod
    def intercept(entry: int, kinds: str, arguments: int, count: int) -> int:
        """An entry point calls this, instead of its kernel, when it meets a stand-in."""
        return _current().call(entry, kinds, list((ctypes.py_object * count).from_address(arguments)))


class Recording:
    """The steps of one call. Each is carried out as it is noted."""

    def __init__(self) -> None:
        self.steps: list[KernelCall | LibraryCall] = []
        self.buffers: dict[Buffer, None] = {}
        #: The working memory, which all the steps share.
        self.scratch = Buffer(0, 0)
        #: Whether the steps are all that happened, and would be for other data that pass their checks.
        self.is_repeatable = True
        self._kept: list[HostArray] = []
        self._borrowed: list[weakref.ref[HostArray]] = []

    def input(self, values: HostArray, dtype: DType) -> Array:
        return wrap(self.tracked(values, is_input=True), spec_of(values.shape, dtype, RECORDER))

    def tracked(self, values: HostArray, is_input: bool = False) -> StandIn:
        buffer = Buffer(address_of(values), values.nbytes, is_input)
        self.buffers[buffer] = None
        return StandIn(values, buffer)

    def filled(self, values: HostArray, source: Place | None = None) -> StandIn:
        """Return a buffer that starts as a copy of what is at `source`, or else of these very values."""
        result = self.tracked(values.copy("K"))
        source = source or self._constant(result.values.copy("K"))
        self.steps.append(LibraryCall("memcpy", (self.place_of(result), source, values.nbytes)))
        return result

    def read(self, storage: StandIn) -> HostArray:
        values = storage.values.copy()
        if values.nbytes > _MOST_READ_BYTES or not storage.values.flags.c_contiguous:
            self.is_repeatable &= storage.buffer not in self.buffers
        elif storage.buffer in self.buffers:
            compared = self.place_of(storage), self._constant(values.copy()), values.nbytes
            self.steps.append(LibraryCall("memcmp", compared))
        return values

    def call(self, address: int, kinds: str, given: list[Any]) -> int:
        """Run an entry point. Arguments beyond its parameters are arrays that it reaches by address."""
        entry, real = _entry_at(address), [x.values if type(x) is StandIn else x for x in given]
        has_scratch = kinds[0] == "s" and type(given[0]) is not StandIn
        noted = [self._noted(x, kinds[at : at + 1]) for at, x in enumerate(given) if at >= has_scratch]
        if has_scratch:
            # Asking afresh finds the least that will do. With none at all an FFT would probe a large stack.
            scratch = np.empty(1, _BYTE)
            while (status := entry(scratch, *real[1:])) < 0:
                scratch = allocator((-status,), _BYTE)()
            self.scratch.size = max(self.scratch.size, len(scratch))
            noted.insert(0, View(Place(self.scratch, 0), scratch.shape, (1,)))
        else:
            status = entry(*real)
        # Outputs come last. Python can read one that is no stand-in, with no check in the recipe.
        self.is_repeatable &= type(given[len(kinds) - 1]) is not np.ndarray
        self.steps.append(KernelCall(address, noted[: len(kinds)], status))
        return status

    def constants(self) -> list[HostArray] | None:
        """Return the arrays whose addresses the steps hold.

        One that has died was made for this call alone, and NumPy may have read or written it unseen.
        """
        borrowed = [x for reference in self._borrowed if (x := reference()) is not None]
        return self._kept + borrowed if len(borrowed) == len(self._borrowed) else None

    def place_of(self, storage: stand_ins.StandIn) -> Place:
        if storage.buffer in self.buffers:
            return Place(storage.buffer, storage.offset)
        return self._constant(storage.values)  # a table or a number that an earlier call left in a cache

    def _constant(self, values: HostArray) -> Place:
        self._kept.append(values)
        return Place(None, address_of(values))

    def _noted(self, argument: Any, kind: str) -> int | View:
        if kind in ("i", "f"):
            return int(argument) if kind == "i" else struct.unpack("q", struct.pack("d", argument))[0]
        if type(argument) is StandIn:
            return View(self.place_of(argument), argument.values.shape, argument.values.strides)
        self._borrowed.append(weakref.ref(argument))
        return View(Place(None, address_of(argument)), argument.shape, argument.strides)


@contextlib.contextmanager
def recording() -> Iterator[Recording]:
    outer = getattr(_thread, "recording", None)  # a signal handler may call numr in the middle of a kernel
    _thread.recording = Recording()
    try:
        yield _thread.recording
    finally:
        _thread.recording = outer


def _current() -> Recording:
    return _thread.recording


@cache
def _entry_at(address: int) -> Callable[..., int]:
    return entry_at(address, "recorded")


class _Backend(CpuBackend):
    """The CPU's primitives, unchanged, over stand-ins."""

    def allocator(self, spec: Spec) -> Callable[[], Any]:
        allocate = super().allocator(spec)
        return lambda: _current().tracked(allocate())

    def zeros(self, spec: Spec) -> Any:
        result = _current().tracked(super().zeros(spec))
        _current().steps.append(LibraryCall("memset", (Place(result.buffer, 0), 0, result.nbytes)))
        return result

    def upload(self, values: HostArray) -> Any:
        return _current().filled(values)

    def download(self, storage: Any) -> HostArray:
        return _current().read(storage)

    def broadcast(self, storage: Any, shape: Shape) -> Any:
        return storage.viewing(super().broadcast(storage.values, shape))

    def restride(self, storage: Any, shape: Shape, strides: tuple[int, ...], writable: bool) -> Any:
        return storage.viewing(super().restride(storage.values, shape, strides, writable))

    def overlap(self, a: Any, b: Any) -> Literal["none", "same", "partial"]:
        if a.buffer is not b.buffer and a.buffer.is_input and b.buffer.is_input:
            _current().is_repeatable = False  # they may overlap on one call and not on the next
        return super().overlap(a.values, b.values)


class _Recorder(Device):
    """It equals "cpu", so that every function takes the CPU's route. Its name keeps its specs apart."""

    __slots__ = ()
    __hash__ = Device.__hash__

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, str) and other == "cpu")

    def _wrap(self) -> None:
        self._backend = self._unwrapped


RECORDER = object.__new__(_Recorder)
RECORDER.name, RECORDER._unwrapped = "cpu (recorded)", _Backend()
RECORDER._wrap()
register_unlisted(RECORDER)
set_stand_in_class(StandIn)
