"""Very many short rows times a tiny matrix, as when points are rotated.

A register tile would be mostly empty. Here each vector holds consecutive elements of the result, whatever
their rows, and takes its factors by shuffles from as many consecutive rows of A as it has lanes.
"""

from __future__ import annotations

from typing import Any

from numr.contract import DType
from numr.cpu.jit import Const, Entry, Pointer, Tensor, kernel, loop, staged, when
from numr.cpu.map.tiles import BYTES_PER_THREAD
from numr.cpu.simd import (
    CACHE_LINE_BYTES,
    from_lanes,
    lanes_of,
    load,
    load_first,
    multiply_add,
    prefetch,
    shuffle,
    size_of,
    skip_bytes,
    store,
    store_first,
)
from numr.cpu.threads.pool import parallel_for, thread_count
from numr.cpu.threads.workspace import ceil_div

_TASK_ROWS = 4096
_BYTES_AHEAD = 1024


def narrow_matmul(dtype: DType, depth: int, columns: int) -> Entry:
    """Return the entry for a contiguous A of any rank, with rows of `depth`, and a matrix or vector B."""

    @kernel
    def task(index: int, seat: int, a: Pointer, b: Tensor, out: Pointer, rows: int) -> None:
        first = index * _TASK_ROWS
        _multiply_rows(
            a + first * depth, b, out + first * columns, min(_TASK_ROWS, rows - first), depth, columns
        )

    @kernel
    def drive(a: Tensor, b: Tensor, out: Tensor) -> None:
        rows = 1
        for axis in range(a.ndim - 1):
            rows *= a.shape[axis]
        threads = min(thread_count(), rows * (depth + columns) * size_of(a.data) // BYTES_PER_THREAD)
        parallel_for(ceil_div(rows, _TASK_ROWS), threads, task, a.data, b, out.data, rows)

    return Entry(drive, dtype, dtype, dtype)


@staged
def _multiply_rows(a: Pointer, b: Any, out: Pointer, rows: int, depth: Const, columns: Const) -> None:
    lanes = lanes_of(a)
    places = [range(start, start + lanes) for start in range(0, columns * lanes, lanes)]
    across = b.strides[1] if columns > 1 else 0
    factors = [
        [
            from_lanes([skip_bytes(b.data, term * b.strides[0] + at % columns * across)[0] for at in place])
            for term in range(depth)
        ]
        for place in places
    ]

    def results(elements: Any) -> Any:
        for place, of_b in zip(places, factors, strict=True):
            of_a = [
                shuffle(elements, elements, [at // columns * depth + k for at in place]) for k in range(depth)
            ]
            total = of_a[0] * of_b[0]
            for x, y in zip(of_a[1:], of_b[1:], strict=True):
                total = multiply_add(x, y, total)
            yield place.start, total

    whole = rows & -lanes
    with loop(0, whole, lanes) as row:
        for data, length in ((a, depth), (out, columns)):
            for line in range(0, length * lanes * size_of(a), CACHE_LINE_BYTES):
                prefetch(skip_bytes(data + row * length, _BYTES_AHEAD + line))
        for start, total in results(load(a + row * depth, depth * lanes)):
            store(out + row * columns + start, total)
    with when(whole < rows):
        for start, total in results(load_first(a + whole * depth, (rows - whole) * depth, depth * lanes)):
            store_first(out + whole * columns + start, total, (rows - whole) * columns - start)
