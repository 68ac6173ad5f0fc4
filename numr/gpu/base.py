"""A GPU backend's memory, transfers and statuses, on which each group of primitives builds."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Iterator
from typing import Any, Literal

import numpy as np

from numr.contract import DType, as_dtype
from numr.core.backend import HostArray, Launch, Specs
from numr.core.device import Device
from numr.core.shapes import Shape
from numr.core.spec import Spec, spec_of
from numr.gpu.mapping import map_views
from numr.gpu.memory import block_size
from numr.gpu.runtime import Runtime
from numr.gpu.statuses import Pending, deliver
from numr.gpu.views import Strides, View, row_major_strides
from numr.scalar.casts import cast
from numr.scalar.elements import record
from numr.scalar.expression import Expression

#: No device has so much, and a driver's sizes must not wrap.
_MOST_BYTES = 1 << 62


def nothing(*_: View) -> int:
    """The launch for empty outputs."""
    return 0


class GpuBase:
    """See `numr.core.backend.Backend`."""

    def __init__(self, runtime: Runtime) -> None:
        self.runtime, self.kernel = runtime, runtime.kernel
        self._casts: dict[tuple[str, str], Expression] = {}
        #: How often the host has waited for the device, which work that is to be replayed must not do.
        self.waits = 0

    def allocator(self, spec: Spec) -> Callable[[], View]:
        return self._allocator(spec.shape, spec.dtype.storage)

    def _allocator(self, shape: Shape, storage: np.dtype[Any]) -> Callable[[], View]:
        size, strides = math.prod(shape) * storage.itemsize, row_major_strides(shape, storage.itemsize)
        if size > _MOST_BYTES:
            raise MemoryError(f"the device {self.runtime.name} has no room for an array of shape {shape}")
        size, runtime = block_size(size), self.runtime

        def allocate() -> View:
            with runtime.lock:  # another thread's recording has a pool of its own
                block = runtime.pool.take(size)
            return View(self, block, block.address, shape, strides, storage)

        return allocate

    def empty(self, shape: Shape, dtype: DType) -> View:
        """Return working memory. It may be dropped as soon as its last kernel is queued."""
        return self._allocator(shape, dtype.storage)()

    def cleared(self, shape: Shape, dtype: DType) -> View:
        self.runtime.clear(view := self.empty(shape, dtype))
        return view

    def zeros(self, spec: Spec) -> View:
        return self.cleared(spec.shape, spec.dtype)

    def spec(self, shape: Shape, dtype: DType) -> Spec:
        """Return a spec on this device, for one primitive to ask for another."""
        return spec_of(shape, dtype, Device(self.runtime.name))

    def upload(self, values: HostArray) -> View:
        view = self._allocator(values.shape, values.dtype)()
        if values.size:
            self.runtime.write(view, np.ascontiguousarray(values))
        return view

    def download(self, storage: View) -> HostArray:
        values = np.empty(storage.shape, storage.dtype)
        self._wait(*[(self.row_major(storage), values)] if values.size else [])
        return values

    def synchronize(self) -> None:
        self._wait()

    def _wait(self, *copies: tuple[View, HostArray]) -> None:
        """Make the copies once all queued work is done, and report its statuses."""
        runtime, reports = self.runtime, []
        with runtime.lock:
            board, self.waits = runtime.board, self.waits + 1
            pages = [(each, each.copies()) for each in (*board.replayed, board)]
            runtime.read(*copies, *(pair for _, pairs in pages for pair in pairs))
            for each, pairs in pages:
                rows = (row for _, page in pairs for row in page.tolist())
                if found := [
                    (x, code, detail) for x, (code, detail) in zip(each.pending, rows, strict=True) if code
                ]:
                    reports += found
                    for slots, _ in pairs:
                        runtime.clear(slots)
            board.pending, board.replayed = [], []
            deliver(reports)

    @contextlib.contextmanager
    def status(self) -> Iterator[Pending]:
        """Give a status to the kernels queued inside. A launch returns it, or `now` or `soon` of it."""
        runtime = self.runtime
        with runtime.lock:
            if runtime.board.is_full and not runtime.is_recording:
                self._wait()
            yield runtime.board.take()

    def now(self, status: Pending) -> int:
        """Wait for a status that decides what the host does next."""
        with self.runtime.lock:
            self._wait()
        return status.found or 0

    def soon(self, status: Pending) -> int:
        """Wait for a status whose error users catch where they call. Only a recording defers it."""
        with self.runtime.lock:
            return status if self.runtime.is_recording else self.now(status)

    def broadcast(self, storage: View, shape: Shape) -> View:
        view = storage.broadcast_to(shape)
        view.is_writable = False
        return view

    def restride(self, storage: View, shape: Shape, strides: Strides, writable: bool) -> View:
        view = storage.restrided(shape, strides)
        view.is_writable &= writable
        return self.aligned(view)

    def reinterpret(self, storage: View, dtype: DType) -> View:
        shape, strides = storage.shape, storage.strides
        if dtype.itemsize != storage.itemsize:
            if not shape or (shape[-1] != 1 and storage.size and strides[-1] != storage.itemsize):
                raise ValueError("to view another item size, the last axis must be contiguous")
            length, rest = divmod(shape[-1] * storage.itemsize, dtype.itemsize)
            if rest:
                raise ValueError(f"the bytes along the last axis do not divide into elements of {dtype}")
            shape, strides = (*shape[:-1], length), (*strides[:-1], dtype.itemsize)
        view = storage.restrided(shape, strides)
        view.dtype = dtype.storage
        return self.aligned(view)

    def aligned(self, view: View) -> View:
        """Refuse a view that would make a kernel fault."""
        if view.size and not view[..., None].is_aligned(view.real.itemsize):
            raise ValueError(
                f"on the device {self.runtime.name}, a view of {view.dtype} must start and step by multiples "
                f"of {view.real.itemsize} bytes; take a copy() first"
            )
        return view

    def is_writable(self, storage: View) -> bool:
        return storage.is_writable

    def overlap(self, a: View, b: View) -> Literal["none", "same", "partial"]:
        if a is b or (a.address, a.shape, a.strides, a.itemsize) == (
            b.address,
            b.shape,
            b.strides,
            b.itemsize,
        ):
            return "same"
        (a_low, a_high), (b_low, b_high) = a.extent(), b.extent()
        return "partial" if max(a_low, b_low) < min(a_high, b_high) else "none"

    def map(self, expression: Expression, inputs: Specs, outputs: Specs) -> Launch:
        runtime = self.runtime
        return (lambda *views: map_views(runtime, expression, views)) if outputs[0].size else nothing

    def run_map(self, expression: Expression, *views: View) -> None:
        """Apply an expression now. The views are the inputs, which broadcast, and then the outputs."""
        if views[-1].size:
            map_views(self.runtime, expression, views)

    def convert(self, source: View, dtype: DType, target: View, target_dtype: DType) -> None:
        """Copy elements, which broadcast, and cast them."""
        if (key := (dtype.name, target_dtype.name)) not in self._casts:
            self._casts[key] = record(lambda x: cast(x, target_dtype), dtype)
        self.run_map(self._casts[key], source, target)

    def copy(self, source: View, target: View) -> None:
        """Copy the bits of elements, which broadcast."""
        raw = as_dtype(source.dtype if source.dtype.kind == "c" else f"uint{8 * source.itemsize}")
        self.convert(source, raw, target, raw)

    def copy_of(self, view: View) -> View:
        self.copy(view, fresh := self._allocator(view.shape, view.dtype)())
        return fresh

    def row_major(self, view: View) -> View:
        """Return the view if it is row-major, and otherwise a copy that is."""
        return view if view.is_row_major else self.copy_of(view)

    def reshaped(self, view: View, shape: Shape) -> View:
        """Return an input in that shape: a view if there is one, and otherwise a copy."""
        try:
            return view.reshape(shape)
        except ValueError:
            return self.copy_of(view).reshape(shape)

    def as_stack(self, matrices: View, batch: Shape) -> View:
        """Return an input broadcast to `batch`, with three axes."""
        sides = matrices.shape[-2:]
        return self.reshaped(matrices.broadcast_to((*batch, *sides)), (math.prod(batch), *sides))
