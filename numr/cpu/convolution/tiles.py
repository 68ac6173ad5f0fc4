"""The arithmetic of a direct convolution: register tiles, and dot products where those do not suit.

A tile is a few vectors of results that lie one step apart: side by side in a line, or one above another in
a plane. Taps that are also one step apart form a chain, and nearly every vector that one of them multiplies
serves its neighbours too. That matters because these loads are unaligned, and so cost double.

A vector is a cache line at every SIMD level, so the order of a sum is the same at all of them.
"""

from __future__ import annotations

from typing import Any

from numr.cpu.gemm.scheduling import keep_order
from numr.cpu.jit import Const, Pointer, Variable, loop, staged, when
from numr.cpu.simd import (
    CACHE_LINE_BYTES,
    LEVEL,
    load,
    load_first,
    multiply_add,
    size_of,
    splat,
    store,
    store_first,
    sum_lanes,
)

TILE_VECTORS = {"avx512": 8, "avx2": 4, "neon": 4, "baseline": 2}[LEVEL.name]
_TAPS_AT_ONCE = 4


@staged
def width_of(like: Pointer) -> Const:
    return CACHE_LINE_BYTES // size_of(like)


@staged
def slide_along_line(out: Any, x: Pointer, taps: Any, adds: bool) -> None:
    """Correlate `x`, which is readable to the end of the last tile, with one row of taps."""
    width = width_of(x)
    chains = Variable(width)
    with when(taps.columns < width):
        chains.value = taps.columns
    with loop(0, out.columns, TILE_VECTORS * width) as first:
        sums = _tile(x + first, width, taps.data, width, chains.value, taps.columns)
        counts = [out.columns - first - at * width for at in range(TILE_VECTORS)]
        _deliver(out.data + first, width, sums, counts, adds)


@staged
def slide_over_plane(out: Any, x: Pointer, pitch: Const, taps: Any, adds: bool) -> None:
    """As `slide_along_line`, for rows of `x` that are `pitch` apart."""
    width, end = width_of(x), taps.rows * taps.row_stride
    with loop(0, out.rows, TILE_VECTORS) as top, loop(0, out.columns, width) as left:
        sums = _tile(x + (top * pitch + left), pitch, taps.data, taps.row_stride, taps.columns, end)
        counts = [(out.columns - left) & ((top + at - out.rows) >> 63) for at in range(TILE_VECTORS)]
        _deliver(out.data + (top * out.row_stride + left), out.row_stride, sums, counts, adds)


def _tile(x: Any, step: int, taps: Any, tap_step: Any, chains: Any, end: Any) -> list[Any]:
    """Return the sums. Chain `c` holds every tap from `taps[c]`, by `tap_step`, short of `taps[end]`."""
    width = width_of(x)
    sums = [Variable(splat(0, x, width)) for _ in range(TILE_VECTORS)]

    def take(samples: Any, at: Any, count: int) -> None:
        factors = [splat(taps[at + link * tap_step], x, width) for link in range(count)]
        for place in range(TILE_VECTORS + count - 1):
            vector = load(samples + place * step, width)
            for link, factor in enumerate(factors):
                if 0 <= place - link < TILE_VECTORS:
                    sums[place - link].value = multiply_add(factor, vector, sums[place - link].value)
            keep_order()

    with loop(0, chains) as chain:
        samples, rest = Variable(x + chain), Variable(chain)
        with loop(chain, end - (_TAPS_AT_ONCE - 1) * tap_step, _TAPS_AT_ONCE * tap_step) as at:
            take(samples.value, at, _TAPS_AT_ONCE)
            samples.value += _TAPS_AT_ONCE * step
            rest.value = at + _TAPS_AT_ONCE * tap_step
        for count in range(_TAPS_AT_ONCE - 1, 0, -1):
            with when(rest.value + (count - 1) * tap_step < end):
                take(samples.value, rest.value, count)
                rest.value = end
    return [total.value for total in sums]


def _deliver(out: Any, step: Any, sums: list[Any], counts: list[Any], adds: Any) -> None:
    """Store so many lanes of each sum, or add them to what is there. No count exceeds an earlier one."""
    width = width_of(out)
    is_plain = (counts[-1] >= width) & ~adds
    with when(is_plain):
        for at, total in enumerate(sums):
            store(out + at * step, total)
    with when(~is_plain):
        for at, (total, count) in enumerate(zip(sums, counts, strict=True)):
            whole = Variable(total)
            with when(adds):
                whole.value += load_first(out + at * step, count, width)
            store_first(out + at * step, whole.value, count)


@staged
def dot(x: Pointer, y: Pointer, count: int) -> Any:
    width = width_of(x)
    total, whole = Variable(splat(0, x, width)), count & -width
    with loop(0, whole, width) as at:
        total.value = multiply_add(load(x + at, width), load(y + at, width), total.value)
    x_end, y_end = (load_first(data + whole, count - whole, width) for data in (x, y))
    return sum_lanes(multiply_add(x_end, y_end, total.value))
