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
MOST_POOLED_BYTES = 512 << 20
MOST_POOLED_BLOCKS = 48
#: Larger arrays of zeros are left to the system, which commits only the pages that are written.
_LARGEST_CLEARED_BYTES = 32 << 20
_HUGE_PAGE_BYTES = 2 << 20
_LARGEST_KEPT_SCRATCH = 16 << 20
_BYTE = np.dtype(np.uint8)


class BufferPool:
    """Remembers the blocks that it lent last, and lends one again once its array and all views have died.

    A forgotten block is freed with its array, so idle memory is bounded and nothing runs when an array
    dies: a finaliser would swallow Ctrl-C. Each step is one atomic dict operation, so there is no lock.
    """

    def __init__(self, most_bytes: int = MOST_POOLED_BYTES) -> None:
        self._most_bytes = most_bytes
        self._recent: dict[mmap.mmap, weakref.ref[HostArray]] = {}

    @property
    def idle_bytes(self) -> int:
        return sum(len(block) for block, array in self._recent.copy().items() if array() is None)

    def take(self, shape: Shape, dtype: np.dtype[Any], size: int) -> HostArray:
        """Return an uninitialised array in a block of `size` bytes, which `block_size` has rounded."""
        recent, block = self._recent, None
        try:
            for candidate, last in reversed(recent.items()):
                if last() is None and len(candidate) == size:
                    block = candidate if recent.pop(candidate, None) is last else None
                    break
        except RuntimeError:  # another thread changed the dict; a new block is always right
            pass
        if block is None:
            if size > self._most_bytes:
                return np.ndarray(shape, dtype, self._map(size, shape, dtype))
            self._make_room(size)
            block = self._map(size, shape, dtype)
        # The block is no ndarray, so NumPy makes this array, and not the block, the base of every view.
        array: HostArray = np.ndarray(shape, dtype, block)
        recent[block] = weakref.ref(array)
        return array

    def _make_room(self, size: int) -> None:
        total = size
        for count, block in enumerate(reversed(self._recent.copy()), 2):
            total += len(block)
            if total > self._most_bytes or count > MOST_POOLED_BLOCKS:
                self._recent.pop(block, None)

    def _map(self, size: int, shape: Shape, dtype: np.dtype[Any]) -> mmap.mmap:
        for _ in range(2):
            try:
                block = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE)
            except (OSError, OverflowError):
                self._recent.clear()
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
        return partial(np.empty, shape[0] if len(shape) == 1 else shape, dtype)
    return partial(_pool.take, shape, dtype, block_size(count))


def zeros(shape: Shape, dtype: np.dtype[Any]) -> HostArray:
    count = math.prod(shape) * dtype.itemsize
    if count < SMALLEST_POOLED_BYTES:
        return np.zeros(shape, dtype)
    allocate = allocator(shape, dtype)  # refuses an absurd size
    if count > _LARGEST_CLEARED_BYTES:
        return np.zeros(shape, dtype)
    array = allocate()
    array.fill(0)
    return array


def _working_memory(count: int) -> HostArray:
    try:
        return allocator((count,), _BYTE)()
    except MemoryError:
        raise MemoryError(
            f"cannot allocate the {count >> 30:,} GiB of working memory for this call"
        ) from None


def _unpooled_memory(count: int) -> HostArray:
    if _LARGEST_KEPT_SCRATCH < count <= MOST_POOLED_BYTES:
        with contextlib.suppress(MemoryError):  # the pool may still find room, or else names the cause
            return np.empty(count, _BYTE)
    return _working_memory(count)


def with_scratch(entry: Callable[..., int], *options: Any, recycles: bool = True) -> Launch:
    """Return the launch that calls `entry(scratch, *options, *arrays)`.

    A negative status asks for that many bytes of scratch, as `Workspace` describes. Unless it `recycles`,
    large scratch goes back to the system, which suits work that takes far longer than fresh pages do.
    """
    needed = 0

    def allocate(count: int) -> HostArray:
        return _working_memory(count) if recycles else _unpooled_memory(count)

    def launch(*arrays: Any) -> int:
        nonlocal needed
        # Not thread-local: a signal handler may call numr in the middle of a kernel.
        try:
            kept = idle_scratch.pop()
        except IndexError:
            kept = np.empty(0, _BYTE)
        scratch = kept if len(kept) >= needed else allocate(needed)
        while (status := entry(scratch, *options, *arrays)) < 0:
            needed = -status
            scratch = allocate(needed)
        idle_scratch.append(scratch if len(scratch) <= _LARGEST_KEPT_SCRATCH else kept)
        return status

    return launch
