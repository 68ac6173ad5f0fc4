"""The launches of sorts: a merge sort for lines that fit shared memory, and a radix sort for the others."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from numr.contract import DType, int64, integer_dtype, real_dtype, uint32, uint64
from numr.core.backend import Launch, Specs
from numr.core.primitives.indexing import Selection
from numr.core.primitives.sorting import Ordering
from numr.gpu.base import nothing
from numr.gpu.gathering import Gathering
from numr.gpu.views import View
from numr.gpu.words import blocks_for, divisor_words

#: The slots of a thread in a merge sort, and the sizes of its blocks.
MERGE_RUN, MERGE_THREADS = 9, (256, 1024)
DIGIT_BITS, DIGITS = 8, 256
#: By the bytes of a key and of its position: a thread's share of a tile, and the blocks on a processor.
RADIX_TILES = {
    (2, 0): (16, 3),
    (2, 4): (16, 2),
    (2, 8): (12, 2),
    (4, 0): (16, 3),
    (4, 4): (16, 3),
    (4, 8): (12, 2),
    (8, 0): (12, 3),
    (8, 4): (16, 2),
    (8, 8): (12, 2),
}
#: A block sums the counts of so many digits, and each of its threads those of so many chunks.
_SUMMED_DIGITS, _SUMMED_CHUNKS = 8, 32
_MOST_CHUNKS = DIGITS // _SUMMED_DIGITS * _SUMMED_CHUNKS
#: So many chunks for each processor keep it busy while it counts.
_WAVES = 8
#: One block counts so few tiles in less time than it takes to launch their sum.
FEW_TILES = 4
#: From this length on, places in a line take 64 bits.
LONG_LINE = 1 << 32

#: The bits of the greatest magnitude that is not NaN.
_GREATEST = {
    "float8_e4m3fn": 0x7E,
    "float8_e5m2": 0x7C,
    "bfloat16": 0x7F80,
    "float16": 0x7C00,
    "float32": 0x7F80 << 16,
    "float64": 0x7FF0 << 48,
}
_ALONG_LINES = Selection((1,), ((0, 0),), 2, 0, "clip")


class Order(NamedTuple):
    """How elements, which are read as the unsigned dtype `raw`, become keys of `bits` bits."""

    raw: DType
    is_float: bool
    bits: int
    #: The bits of a key to invert. Then a float's greatest magnitude, or the bits of an integer that count.
    words: tuple[int, int]


@cache
def order_of(dtype: DType, descending: bool = False, bits: int | None = None) -> Order:
    raw = integer_dtype(8 * dtype.itemsize, signed=False)
    bits = raw.bits if bits is None else bits
    every = (1 << bits) - 1
    flip = (every if descending else 0) ^ (1 << bits - 1 if dtype.kind == "i" else 0)
    flip, bound = (x - (x >> 63 << 64) for x in (flip, _GREATEST.get(dtype.name, every)))
    return Order(raw, dtype.name in _GREATEST, bits, (flip, bound))


class Sorting(Gathering):
    """Every sort is stable and complete."""

    def sort(self, ordering: Ordering, inputs: Specs, outputs: Specs) -> Launch:
        order = order_of(inputs[0].dtype, ordering.descending)
        return self._by_lines(ordering.axis, outputs, lambda x, out: self.sort_lines(x, order, out, None))

    def argsort(self, ordering: Ordering, inputs: Specs, outputs: Specs) -> Launch:
        dtype = inputs[0].dtype
        if dtype.kind == "c":
            parts = order_of(real_dtype(dtype), ordering.descending)
            return self._by_lines(ordering.axis, outputs, lambda x, out: self._argsort_complex(x, parts, out))
        order = order_of(dtype, ordering.descending)
        return self._by_lines(ordering.axis, outputs, lambda x, out: self.sort_lines(x, order, None, out))

    def sorted_with_positions(self, keys: View, bits: int, position: DType = int64) -> tuple[View, View]:
        """Sort a contiguous vector of uint32 or uint64 stably by its low bits. Also return where each was."""
        raw = uint32 if keys.itemsize == 4 else uint64
        ordered, positions = self.empty(keys.shape, raw), self.empty(keys.shape, position)
        if keys.size:
            self.sort_lines(keys, order_of(raw, False, min(bits, raw.bits)), ordered, positions)
        return ordered, positions

    def _by_lines(self, axis: int, specs: Specs, arrange: Callable[[View, View], None]) -> Launch:
        """Return the launch that gives `arrange` row-major views whose last axis is the one to sort."""
        (spec,) = specs
        if not spec.size:
            return nothing
        axes = (*(at for at in range(spec.ndim) if at != axis), axis)
        is_last = axis == spec.ndim - 1

        def launch(x: View, out: View) -> int:
            if not is_last:
                x, out = x.transpose(axes), out.transpose(axes)
            lines = out if is_last or out.is_row_major else self.empty(out.shape, spec.dtype)
            arrange(self.row_major(x), lines)
            if lines is not out:
                self.copy(lines, out)
            return 0

        return launch

    def sort_lines(self, x: View, order: Order, elements: View | None, positions: View | None) -> None:
        """Sort along the last axis, into either output or both. All are row-major, and not empty."""
        length = x.shape[-1]
        lines, team = x.size // length, blocks_for(length, MERGE_RUN)
        position = uint32 if positions is not None and positions.itemsize == 4 else int64
        sizes = self._merge_threads(x.itemsize)
        if team > sizes[-1]:
            return self._radix_sort(x, order, elements, positions, position)
        threads = next(each for each in sizes if team <= each)
        kernel = self.kernel("sort.merge", "sort_lines", threads, *order[:2], MERGE_RUN, position)
        outputs = elements or x, positions or x, elements is not None, positions is not None
        teams = threads // team
        return kernel(blocks_for(lines, teams), x, *outputs, *order.words, lines, length, team, teams)

    def _merge_threads(self, key_bytes: int) -> tuple[int, ...]:
        return MERGE_THREADS

    def _radix_tile(self, key_bytes: int, origin_bytes: int) -> tuple[int, int]:
        return RADIX_TILES[max(key_bytes, 2), origin_bytes]

    def _radix_sort(
        self, x: View, order: Order, elements: View | None, positions: View | None, position: DType
    ) -> None:
        length, passes = x.shape[-1], blocks_for(order.bits, DIGIT_BITS) or 1
        lines, place = x.size // length, uint32 if length < LONG_LINE else uint64
        run, resident = self._radix_tile(x.itemsize, place.itemsize if positions else 0)
        tiles = blocks_for(length, DIGITS * run)
        wanted = min(blocks_for(_WAVES * self.runtime.processors, lines), _MOST_CHUNKS)
        span = blocks_for(tiles, wanted) if tiles > FEW_TILES else tiles
        chunks = blocks_for(tiles, span)
        counts = self.empty((lines, tiles, DIGITS), uint32), self.empty((lines, chunks, DIGITS), place)

        form = order.raw, order.is_float, run, place
        count = self.kernel("sort.radix", "count_digits", DIGITS, *form)
        add_up = self.kernel("sort.radix", "sum_chunks", DIGITS, place, _SUMMED_DIGITS, _SUMMED_CHUNKS)
        counting = length, tiles, span, *divisor_words(chunks)
        distributing = length, length * x.itemsize, chunks, *divisor_words(span), *divisor_words(tiles)
        # Passes write to two buffers in turn, so that the last writes to the first of them.
        targets = [elements or self.empty(x.shape, order.raw)]
        targets += [self.empty(x.shape, order.raw)] if passes > 1 else []
        origins = [self.empty(x.shape, place) for _ in range(min(passes - 1, 2) if positions else 0)]
        carried = x
        for number in range(passes):
            left, digit = passes - 1 - number, (*order.words, number * DIGIT_BITS)
            count(lines * chunks, x, *counts, *digit, *counting)
            if chunks > 1:
                add_up(lines * DIGITS // _SUMMED_DIGITS, counts[1], chunks)
            written, outputs = None, tuple[View | int, ...]([True])
            if positions:
                written, onward = (place, origins[number % 2]) if left else (position, positions)
                keeps_elements = left > 0 or elements is not None
                outputs = carried, number > 0, keeps_elements, onward, length * written.itemsize
                carried = onward
            distribute = self.kernel("sort.radix", "distribute", DIGITS, *form, written, resident)
            distribute(lines * tiles, x, targets[left % 2], *counts, *digit, *distributing, *outputs)
            x = targets[left % 2]

    def _argsort_complex(self, x: View, parts: Order, out: View) -> None:
        """The two keys of a complex64 make one. A complex128 is sorted by each in turn, the minor first."""
        shape, whole = (x.size // x.shape[-1], x.shape[-1]), order_of(uint64)
        keys = [self.empty(shape, uint64) for _ in range(parts.bits // 32)]
        kernel = self.kernel("sort.keys", "complex_keys", DIGITS, parts.raw)
        kernel(blocks_for(x.size, DIGITS), x, *keys, *parts.words, x.size)
        if len(keys) == 1:
            return self.sort_lines(keys[0], whole, None, out)
        (major, minor), first, second = keys, self.empty(shape, int64), self.empty(shape, int64)
        spec = self.spec(shape, int64)
        take = self.gather(_ALONG_LINES, (spec, spec), (spec,))
        self.sort_lines(minor, whole, None, first)
        take(major, first, minor)
        self.sort_lines(minor, whole, None, second)
        take(first, second, out.reshape(shape))
        return None
