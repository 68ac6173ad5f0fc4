"""Memory for results and for work. Large buffers are recycled: fresh pages can cost more than arithmetic."""

from __future__ import annotations

import contextlib
import math
import mmap
import sys
import weakref
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from numr.core.backend import HostArray, Launch
from numr.core.shapes import Shape

#: The C library recycles anything smaller well enough, and more quickly.
SMALLEST_POOLED_BYTES = 128 << 10
MOST_IDLE_BYTES = 256 << 20
MOST_IDLE_BLOCKS = 32
_HUGE_PAGE_BYTES = 2 << 20
_LARGEST_KEPT_SCRATCH = 16 << 20
_BYTE = np.dtype(np.uint8)


class BufferPool:
    """Lends blocks as NumPy arrays, and takes one back when that array and all its views have died.

    The garbage collector may return a block at any moment, even inside `take`. So there is no lock,
    and each step is one atomic list operation.
    """

    def __init__(self, most_idle_bytes: int = MOST_IDLE_BYTES) -> None:
        # On the instance, since arrays also die while the interpreter clears this module's globals.
        self._most_idle_bytes, self._most_idle_blocks = most_idle_bytes, MOST_IDLE_BLOCKS
        self._idle: list[mmap.mmap] = []
        self._lent: dict[int, tuple[Any, mmap.mmap]] = {}

    @property
    def idle_bytes(self) -> int:
        return sum(map(len, self._idle))

    def take(self, shape: Shape, dtype: np.dtype[Any], size: int) -> HostArray:
        """Return an uninitialised array in a block of `size` bytes, which `block_size` has rounded."""
        for block in self._idle[::-1]:
            if len(block) == size:
                try:
                    self._idle.remove(block)
                    break
                except ValueError:  # another thread was first
                    continue
        else:
            block = self._map(size, shape, dtype)
        # The block is no ndarray, so NumPy makes this array, and not the block, the base of every view.
        array: HostArray = np.ndarray(shape, dtype, block)
        watch = weakref.ref(array, self._give_back)
        self._lent[id(watch)] = watch, block
        return array

    def _give_back(self, watch: Any) -> None:
        _, block = self._lent.pop(id(watch))
        if len(block) <= self._most_idle_bytes:
            idle = self._idle
            idle.append(block)
            while len(idle) > self._most_idle_blocks or sum(map(len, idle)) > self._most_idle_bytes:
                del idle[:1]

    def _map(self, size: int, shape: Shape, dtype: np.dtype[Any]) -> mmap.mmap:
        for _ in range(2):
            try:
                block = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE)
            except (OSError, OverflowError):
                self._idle.clear()
                continue
            if size >= _HUGE_PAGE_BYTES and hasattr(mmap, "MADV_HUGEPAGE"):
                with contextlib.suppress(OSError):
                    block.madvise(mmap.MADV_HUGEPAGE)
            return block
        raise _too_large(shape, dtype)


def block_size(count: int) -> int:
    """Round up by at most an eighth, so that arrays of nearly the same size share blocks."""
    step = 1 << max(count.bit_length() - 4, 0)
    return -(-count // step) * step


def _too_large(shape: Shape, dtype: np.dtype[Any]) -> MemoryError:
    gibibytes = math.prod(shape) * dtype.itemsize >> 30
    return MemoryError(f"cannot allocate {gibibytes:,} GiB for an array of shape {shape} and dtype {dtype}")


_pool = BufferPool()
#: A launch pops a block, and appends it again when its kernel has returned.
idle_scratch: list[HostArray] = []


def allocator(shape: Shape, dtype: np.dtype[Any]) -> Callable[[], HostArray]:
    """Return a function that makes uninitialised row-major arrays."""
    count = math.prod(shape) * dtype.itemsize
    if count > sys.maxsize // 2:
        raise _too_large(shape, dtype)
    if count < SMALLEST_POOLED_BYTES:
        return partial(np.empty, shape, dtype)
    return partial(_pool.take, shape, dtype, block_size(count))


def with_scratch(entry: Callable[..., int], *options: Any) -> Launch:
    """Return the launch that calls `entry(scratch, *options, *arrays)`.

    A negative status asks for that many bytes of scratch, as `Workspace` describes.
    """
    needed = 0

    def launch(*arrays: Any) -> int:
        nonlocal needed
        # Not thread-local: a signal handler may call numr in the middle of a kernel.
        try:
            kept = idle_scratch.pop()
        except IndexError:
            kept = np.empty(0, _BYTE)
        scratch = kept if len(kept) >= needed else allocator((needed,), _BYTE)()
        while (status := entry(scratch, *options, *arrays)) < 0:
            needed = -status
            scratch = allocator((needed,), _BYTE)()
        idle_scratch.append(scratch if len(scratch) <= _LARGEST_KEPT_SCRATCH else kept)
        return status

    return launch
