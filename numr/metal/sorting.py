"""The sizes of sorts that fit a threadgroup's memory and a thread's registers."""

from __future__ import annotations

from numr.gpu.sorting import Sorting


class MetalSorting(Sorting):
    def _merge_threads(self, key_bytes: int) -> tuple[int, ...]:
        return tuple(min(x, 512 if key_bytes <= 4 else 256) for x in super()._merge_threads(key_bytes))

    def _radix_tile(self, key_bytes: int, origin_bytes: int) -> tuple[int, int]:
        run, resident = super()._radix_tile(key_bytes, origin_bytes)
        return min(run, 12 if max(key_bytes, origin_bytes) <= 4 else 8), resident
