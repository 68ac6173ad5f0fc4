"""Horner's rule for any degree, on enough vectors at once to hide the latency of its steps."""

from __future__ import annotations

from typing import Any

from numr.contract import DType
from numr.cpu.gemm.batch import Batch
from numr.cpu.gemm.team import work_of
from numr.cpu.jit import Entry, Pointer, Tensor, Variable, kernel, loop, staged
from numr.cpu.simd import (
    LEVEL,
    holds_complex,
    lanes_of,
    load,
    load_first,
    multiply_add,
    skip_bytes,
    splat,
    store,
    store_first,
)
from numr.cpu.threads.pool import parallel_for, thread_count
from numr.cpu.threads.workspace import ceil_div, interrupted

_VECTORS = {"avx512": 8, "avx2": 6, "neon": 8, "baseline": 6}[LEVEL.name]
#: The elements of a task: whole groups of vectors at every level, so no result depends on the threads.
_PIECE = 3 << 10
#: Moving an element takes about as long as this many steps.
_MOVE_WORK = 12
_THREAD_WORK, _SIGNAL_WORK = 400_000, 1_000_000_000


def polyval(dtype: DType) -> Entry:
    return Entry(_polyval, dtype, dtype, dtype)


@kernel
def _polyval(c: Tensor, x: Tensor, out: Tensor) -> int:
    count, each = Batch(x.shape, x.ndim, 0).count, c.shape[0] + _MOVE_WORK
    threads = max(1, min(thread_count(), work_of(count, each, 1) // _THREAD_WORK))
    step = threads * _PIECE * max(1, _SIGNAL_WORK // (_PIECE * each))
    for first in range(0, count, step):
        if first > 0 and interrupted():
            break
        some = min(step, count - first)
        parallel_for(ceil_div(some, _PIECE), threads, _take_piece, c, x.data + first, out.data + first, some)
    return 0


@kernel
def _take_piece(piece: int, seat: int, c: Tensor, x: Pointer, out: Pointer, count: int) -> None:
    first = piece * _PIECE
    _evaluate(c, x + first, out + first, min(_PIECE, count - first))


@staged
def _evaluate(c: Tensor, x: Pointer, out: Pointer, count: int) -> None:
    lanes, terms, stride = lanes_of(x), c.shape[0], c.strides[0]

    def horner(points: list[Any]) -> list[Any]:
        totals = [Variable(splat(c.data[0], x)) for _ in points]
        with loop(1, terms) as term:
            coefficient = splat(skip_bytes(c.data, term * stride)[0], x)
            for total, point in zip(totals, points, strict=True):
                total.value = multiply_add(total.value, point, coefficient)
        return [total.value for total in totals]

    offsets = range(0, _VECTORS // (1 + holds_complex(x)) * lanes, lanes)
    whole = count - count % offsets.stop
    with loop(0, whole, offsets.stop) as first:
        for offset, values in zip(offsets, horner([load(x + first + at) for at in offsets]), strict=True):
            store(out + first + offset, values)
    with loop(whole, count, lanes) as first:
        store_first(out + first, horner([load_first(x + first, count - first)])[0], count - first)
