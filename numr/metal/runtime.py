"""One GPU's queue, pool and kernels. See `numr.gpu.runtime.Runtime`."""

from __future__ import annotations

import os
import struct
import threading
from collections.abc import Hashable
from typing import Any

import numpy as np

from numr.core.errors import DeviceUnavailableError, mark_as_late
from numr.core.launch import HostArray
from numr.gpu.memory import block_size
from numr.gpu.runtime import Runtime
from numr.gpu.statuses import SLOTS, Board
from numr.gpu.views import VECTOR_BYTES, View
from numr.gpu.words import blocks_for
from numr.metal import driver
from numr.metal.buffers import OFFSET_BITS, OFFSET_MASK, BufferPool
from numr.metal.sources import MOST_BUFFERS, Request, source_of

#: `setBytes` takes 4 KiB.
MOST_WORDS = 512
#: A thread's place in a grid has 32 bits, so a larger launch is several.
MOST_THREADS = 1 << 31
#: Metal does not say how many cores a GPU has. They range from 7 to 80.
PROCESSORS = 32
_CLEARING_THREADS = 256


class MetalKernel:
    """A kernel that is compiled at its first launch, whose words give its signature."""

    def __init__(self, runtime: MetalRuntime, request: Request) -> None:
        self.runtime, self.request = runtime, request
        self._pipeline: Any = None

    def __call__(self, blocks: int, *words: View | int) -> None:
        if not blocks:
            return
        views = [x for x in words if type(x) is View]
        runtime, threads = self.runtime, self.request.threads
        with runtime.lock:
            segments = runtime.pool.segments
            buffers = [segments[x.owner.address >> OFFSET_BITS].buffer for x in views]  # type: ignore[attr-defined]
            numbers = [x.address & OFFSET_MASK for x in views]
            if len(buffers) > MOST_BUFFERS:
                buffers, places = _shared(buffers)
                numbers += places
            numbers += [x for x in words if type(x) is not View]  # type: ignore[misc]
            if self._pipeline is None:
                self._compile(len(views), 2 + len(numbers))
            for first in range(0, blocks, most := MOST_THREADS // threads):
                packed = self._pack(first, blocks, *numbers)
                runtime.commands.launch(
                    self._pipeline, views, buffers, packed, min(most, blocks - first), threads
                )

    def _compile(self, views: int, words: int) -> None:
        if words > MOST_WORDS:
            raise ValueError(
                "the arrays have too many axes that cannot be merged for a GPU; copy() them first"
            )
        request, self._pack = self.request._replace(views=views), struct.Struct(f"{words}q").pack
        self._pipeline = driver.pipeline_of(
            self.runtime.gpu, source_of(request), request.entry, request.threads
        )


def _shared(buffers: list[Any]) -> tuple[list[Any], list[int]]:
    """Return a buffer for each of Metal's places, and each view's place."""
    distinct = {id(x): x for x in buffers}
    if len(distinct) > MOST_BUFFERS:
        raise ValueError(f"one operation on Metal can take at most {MOST_BUFFERS} large arrays")
    padding = buffers[:1] * (MOST_BUFFERS - len(distinct))
    return [*distinct.values(), *padding], [list(distinct).index(id(x)) for x in buffers]


class _Forked:
    """The lock of a runtime in a forked child. All work takes the lock first."""

    def __enter__(self) -> None:
        raise DeviceUnavailableError("Metal cannot be used in a forked process; start workers by 'spawn'")

    def __exit__(self, *_: object) -> None:
        pass


class MetalRuntime(Runtime):
    pool: BufferPool

    def __init__(self, number: int) -> None:
        self.gpu = gpu = driver.gpu_numbered(number)
        self.name, self.model = f"metal:{number}" if number else "metal", str(gpu.name())
        self.has_simdgroup_matrices = bool(gpu.supportsFamily_(driver.bindings().metal.MTLGPUFamilyApple7))
        self.processors, self.is_recording = PROCESSORS, False
        self.lock: Any = threading.RLock()
        self.pool = BufferPool(self.name, gpu)
        self.commands, self.board = self.pool.commands, Board(self._make_slots)
        self._kernels: dict[tuple[Hashable, ...], MetalKernel] = {}
        os.register_at_fork(after_in_child=self._abandon)

    def _abandon(self) -> None:
        self.lock = _Forked()
        self.commands.abandon()

    def _make_slots(self) -> View:
        block = self.pool.take(block_size(16 * SLOTS))
        self.clear(slots := View(None, block, block.address, (SLOTS, 2), (16, 8), np.dtype(np.int64)))
        return slots

    def kernel(self, module: str, function: str, threads: int, *parameters: Hashable) -> MetalKernel:
        key = module, function, threads, parameters
        return self._kernels.get(key) or self._kernels.setdefault(key, MetalKernel(self, Request(*key)))

    def clear(self, view: View) -> None:
        if view.backend is None:
            # Statuses are cleared only when they are new or all work is done, and this cannot fail.
            self.pool.contents(view)[:] = 0
        elif size := view.size * view.itemsize:
            lead, kernel = view.address % VECTOR_BYTES, self.kernel("clear", "clear", _CLEARING_THREADS)
            kernel(blocks_for(lead + size, VECTOR_BYTES * _CLEARING_THREADS), view, size, lead)

    def write(self, view: View, values: HostArray) -> None:
        """The view is fresh from the pool, so no command has it, and the host need not wait."""
        self.pool.contents(view)[:] = values.reshape(-1).view(np.uint8)

    def read(self, *copies: tuple[View, HostArray]) -> None:
        with self.lock:
            self.commands.finish_all()
            if self.commands.failure:
                self._raise_failure([view for view, _ in copies if view.backend])
            for view, values in copies:
                values.reshape(-1).view(np.uint8)[:] = self.pool.contents(view)

    def _raise_failure(self, arrays: list[View]) -> None:
        """A sound array can still be read. A wait for no array in particular raises once."""
        commands = self.commands
        reasons = [commands.lost.get(x.owner) for x in arrays] if arrays else [commands.unreported]
        if why := next(filter(None, reasons), None):
            commands.unreported = None
            what = "this array's values are lost" if arrays else "the arrays that it wrote are lost"
            mark_as_late(error := RuntimeError(f"a command buffer failed on {self.name}, so {what}: {why}"))
            raise error
