"""A caching arena allocator. A block may be lent again as soon as nothing holds it."""

from __future__ import annotations

import bisect
import threading
import weakref
from collections.abc import Callable
from typing import NamedTuple

ALIGNMENT = 512
#: Small blocks have their own segments, so that a scalar cannot keep a large one from being released.
_SMALL, _SMALL_SEGMENT, _LARGE_SEGMENT, _PAGE = 1 << 20, 2 << 20, 32 << 20, 2 << 20


class MemoryStatistics(NamedTuple):
    """The state of a device's pool. Sizes are in bytes."""

    #: In live arrays, rounded up to their blocks.
    in_use: int
    #: Taken from the driver, whether in use or cached.
    reserved: int
    peak_reserved: int
    #: How many times memory was taken from the driver.
    reservations: int
    #: How many times the driver had none, and the pool was emptied for a second try.
    retries: int


class Block:
    """Memory that goes back to its pool when the last view of it dies."""

    __slots__ = ("__weakref__", "_cache", "address", "pool")

    def __init__(self, address: int, cache: list[int], pool: Pool) -> None:
        self.address, self._cache, self.pool = address, cache, pool

    def __del__(self) -> None:
        # The collector may run this anywhere, even inside the pool, so it must not take a lock.
        self._cache.append(self.address)


def block_size(size: int) -> int:
    """Round up by at most an eighth, so that nearly equal requests share blocks."""
    step = min(_PAGE, max(ALIGNMENT, 1 << max(size.bit_length() - 4, 0)))
    return max(-(-size // step), 1) * step


class Pool:
    """Cuts blocks from segments that the driver gives. A freed block waits for a request of its size.

    Only when no free span fits a request are the waiting blocks merged into the spans.
    """

    def __init__(
        self, name: str, reserve: Callable[[int], int | None], release: Callable[[int], None]
    ) -> None:
        """`reserve` returns None if the device is full. `release` first waits for queued work."""
        self._name, self._reserve, self._release = name, reserve, release
        self._lock = threading.RLock()
        #: Recorded launches use even the blocks that are free, so a full device must not empty the pool.
        self.keeps_segments = False
        self._waiting: dict[int, list[int]] = {}
        #: The size of each segment, by address.
        self._segments: dict[int, int] = {}
        #: Free `(size, address)` in ascending order, for the large segments and the small.
        self._spans: tuple[list[tuple[int, int]], ...] = ([], [])
        self._peak = self._reservations = self._retries = 0
        weakref.finalize(self, _release_all, self._segments, release).atexit = False

    def take(self, size: int) -> Block:
        """Return a block of a size that `block_size` gave."""
        cache = self._waiting.get(size)
        if cache is None:
            cache = self._waiting.setdefault(size, [])
        try:
            return Block(cache.pop(), cache, self)
        except IndexError:
            pass
        with self._lock:
            if (address := self._cut(size)) is None:
                self._merge()
                if (address := self._cut(size)) is None:
                    address = self._grow(size)
        return Block(address, cache, self)

    def empty(self) -> None:
        """Give back every segment that no array uses."""
        with self._lock:
            self._merge()
            for spans in self._spans:
                for size, address in [x for x in spans if self._segments.get(x[1]) == x[0]]:
                    spans.remove((size, address))
                    del self._segments[address]
                    self._release(address)

    def statistics(self) -> MemoryStatistics:
        with self._lock:
            reserved = sum(self._segments.values())
            free = sum(size for spans in self._spans for size, _ in spans)
            free += sum(size * len(cache) for size, cache in list(self._waiting.items()))
            return MemoryStatistics(reserved - free, reserved, self._peak, self._reservations, self._retries)

    def _cut(self, size: int) -> int | None:
        """Take the start of the smallest span that fits."""
        spans = self._spans[size <= _SMALL]
        if (at := bisect.bisect_left(spans, (size, 0))) == len(spans):
            return None
        length, address = spans.pop(at)
        if length > size:
            bisect.insort(spans, (length - size, address + size))
        return address

    def _merge(self) -> None:
        for size, cache in list(self._waiting.items()):
            try:
                while True:
                    self._spans[size <= _SMALL].append((size, cache.pop()))
            except IndexError:
                continue
        for spans in self._spans:
            merged: list[tuple[int, int]] = []
            for size, address in sorted(spans, key=lambda span: span[1]):
                if merged and sum(merged[-1]) == address and address not in self._segments:
                    merged[-1] = merged[-1][0] + size, merged[-1][1]
                else:
                    merged.append((size, address))
            spans[:] = sorted(merged)

    def _grow(self, size: int) -> int:
        length = _SMALL_SEGMENT if size <= _SMALL else max(_LARGE_SEGMENT, -(-size // _PAGE) * _PAGE)
        if (address := self._reserve(length)) is None:
            self._retries += 1
            if not self.keeps_segments:
                self.empty()
            length = -(-size // _PAGE) * _PAGE
            if (address := self._reserve(length)) is None:
                raise MemoryError(
                    f"the device {self._name} has no room for {size:,} more bytes; "
                    f"numr's arrays there hold {self.statistics().in_use:,}"
                )
        self._segments[address] = length
        self._reservations += 1
        self._peak = max(self._peak, sum(self._segments.values()))
        if length > size:
            bisect.insort(self._spans[size <= _SMALL], (length - size, address + size))
        return address


def _release_all(segments: dict[int, int], release: Callable[[int], None]) -> None:
    for address in segments:
        release(address)
