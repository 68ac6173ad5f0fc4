"""Command buffers: many launches in each, and what they use kept until they have finished."""

from __future__ import annotations

import atexit
import ctypes
import weakref
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from numr.gpu.views import View
from numr.metal.driver import bindings, reason

#: A command buffer is committed once it has so many launches.
LAUNCHES = 64
#: The host runs at most so many command buffers ahead of the GPU.
MOST_COMMITTED = 16


class Operands(NamedTuple):
    """The views that a primitive was called with, of which it only reads the first so many."""

    views: Sequence[View] = ()
    inputs: int = 0


class _Batch:
    """A command buffer, and for each launch the views that it takes."""

    def __init__(self, queue: Any, taken: int) -> None:
        with bindings().objc.autorelease_pool():
            self.buffer = queue.commandBuffer()
            self.encoder = self.buffer and self.buffer.computeCommandEncoder()
        if self.encoder is None:
            raise RuntimeError(
                "Metal gives no command buffer; the GPU may have stopped after repeated faults"
            )
        #: Holding these keeps their memory from the pool, where the host could write to it.
        self.launches: list[tuple[Sequence[View], Operands]] = []
        self.pipeline: Any = None
        self.bound: dict[int, Any] = {}
        #: The pool's count of the bytes that it had lent before.
        self.taken = taken


class Commands:
    """A GPU's queue. Launches run in order wherever they share a buffer. The caller holds the lock."""

    def __init__(self, gpu: Any, taken: Callable[[], int]) -> None:
        self._queue, self._taken = gpu.newCommandQueue(), taken
        self._open: _Batch | None = None
        self._committed: deque[_Batch] = deque()
        self.operands = Operands()
        #: Why each block's contents are unknown. Whatever is computed from it is lost too.
        self.lost: weakref.WeakKeyDictionary[object, str] = weakref.WeakKeyDictionary()
        #: Why the last command buffer that failed did so, and the same until a wait has raised it.
        self.failure: str | None = None
        self.unreported: str | None = None
        self.on_loss: Callable[[], None] = lambda: None
        # Metal ends the process if an open encoder is released.
        atexit.register(self.commit)

    def launch(
        self,
        pipeline: Any,
        views: Sequence[View],
        buffers: Sequence[Any],
        words: bytes,
        blocks: int,
        threads: int,
    ) -> None:
        batch = self._open
        if batch is None:
            batch = self._open = _Batch(self._queue, self._taken())
        batch.launches.append((views, self.operands))
        encoder, bound = batch.encoder, batch.bound
        # A call through pyobjc takes microseconds, and most arrays share a few buffers.
        if batch.pipeline is not pipeline:
            batch.pipeline = None  # true even if the next call is interrupted
            encoder.setComputePipelineState_(pipeline)
            batch.pipeline = pipeline
        for place, buffer in enumerate(buffers, 1):
            if bound.pop(place, None) is not buffer:
                encoder.setBuffer_offset_atIndex_(buffer, 0, place)
            bound[place] = buffer
        encoder.setBytes_length_atIndex_(words, len(words), 0)
        encoder.dispatchThreadgroups_threadsPerThreadgroup_((blocks, 1, 1), (threads, 1, 1))
        if len(batch.launches) >= LAUNCHES:
            self.commit()
            self.retire_finished()
            while len(self._committed) > MOST_COMMITTED:
                self.finish_oldest()

    def commit(self) -> None:
        if (batch := self._open) is not None:
            self._open = None
            self._committed.append(batch)
            try:
                batch.encoder.endEncoding()
            finally:
                batch.buffer.commit()  # a wait for one that is not committed would never end

    def finish_all(self) -> None:
        """Wait for each command buffer, since one that shares no memory with the last may outlast it."""
        self.commit()
        while self._committed:
            self.finish_oldest()

    def finish_oldest(self) -> None:
        if not self._committed:
            self.commit()
        with bindings().objc.autorelease_pool():
            self._committed[0].buffer.waitUntilCompleted()
        self._retire_oldest()

    def retire_finished(self) -> None:
        done = bindings().metal.MTLCommandBufferStatusCompleted
        while self._committed and self._committed[0].buffer.status() >= done:
            self._retire_oldest()

    @property
    def is_busy(self) -> bool:
        return bool(self._committed or self._open)

    def bytes_ahead(self) -> int:
        """Return how much the pool has lent since the oldest unfinished work began."""
        oldest = self._committed[0] if self._committed else self._open
        return self._taken() - oldest.taken if oldest else 0

    def abandon(self) -> None:
        """In a forked child, where Metal must not be called, and an open encoder must outlive Python."""
        atexit.unregister(self.commit)
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self))

    def _retire_oldest(self) -> None:
        batch, failure = self._committed[0], None
        if batch.buffer.status() != bindings().metal.MTLCommandBufferStatusCompleted:
            with bindings().objc.autorelease_pool():
                failure = self.failure = self.unreported = reason(batch.buffer.error())
        if failure or self.lost:
            self._mark_lost(batch, failure)
        self._committed.popleft()

    def _mark_lost(self, batch: _Batch, failure: str | None) -> None:
        has_lost = False
        for views, (operands, inputs) in batch.launches:
            used = {x.owner for x in views if x.backend}  # statuses have none, and outlive any failure
            if why := failure or next((self.lost[x] for x in used if x in self.lost), None):
                only_read = {x.owner for x in operands[:inputs]} - {x.owner for x in operands[inputs:]}
                self.lost.update(dict.fromkeys(used - only_read, why))
                has_lost = True
        if has_lost:
            self.on_loss()
