"""The transpose of Horner's rule: the weighted sum of each power of the points, in one pass over them."""

from __future__ import annotations

from numr.contract import DType
from numr.cpu.gemm.team import work_of
from numr.cpu.jit import Entry, Pointer, Tensor, Variable, kernel, loop, staged
from numr.cpu.simd import lanes_of, load, load_first, select, splat, stack_array, store, sum_lanes
from numr.cpu.threads.pool import parallel_for, thread_count
from numr.cpu.threads.workspace import interrupted

#: The vectors that are raised side by side, and the powers whose sums are kept at once.
_VECTORS, _POWERS = 4, 64
#: Moving an element takes about as long as this many steps.
_MOVE_WORK = 12
_THREAD_WORK, _SIGNAL_WORK = 200_000, 500_000_000


def power_sums(dtype: DType) -> Entry:
    return Entry(_power_sums, int, dtype, dtype, dtype)


@kernel
def _power_sums(piece: int, weights: Tensor, x: Tensor, out: Tensor) -> int:
    pieces, each = out.shape[0], out.shape[1] + _MOVE_WORK
    threads = max(1, min(thread_count(), work_of(x.shape[0], each, 1) // _THREAD_WORK))
    step = threads * max(1, _SIGNAL_WORK // (piece * each))
    for first in range(0, pieces, step):
        if first > 0 and interrupted():
            break
        parallel_for(min(step, pieces - first), threads, _take_piece, first, piece, weights, x, out)
    return 0


@kernel
def _take_piece(
    task: int, seat: int, first: int, piece: int, weights: Tensor, x: Tensor, out: Tensor
) -> None:
    start, powers = (first + task) * piece, out.shape[1]
    count, row = min(piece, x.shape[0] - start), out.data + (first + task) * powers
    for lowest in range(0, powers, _POWERS):
        _sum_powers(weights.data + start, x.data + start, count, row, lowest, min(lowest + _POWERS, powers))


@staged
def _sum_powers(weights: Pointer, x: Pointer, count: int, out: Pointer, lowest: int, beyond: int) -> None:
    lanes = lanes_of(x)
    sums = stack_array(x, _POWERS * lanes) + -lowest * lanes
    with loop(lowest, beyond) as power:
        store(sums + power * lanes, splat(0, x))
    with loop(0, count, _VECTORS * lanes) as first:
        places = [first + vector * lanes for vector in range(_VECTORS)]
        terms = [Variable(load_first(weights + at, count - at)) for at in places]
        points = [
            select(term.value == 0, 0, load_first(x + at, count - at))
            for term, at in zip(terms, places, strict=True)
        ]

        def raise_terms() -> None:
            for term, point in zip(terms, points, strict=True):
                term.value *= point

        with loop(0, lowest):
            raise_terms()
        with loop(lowest, beyond) as power:
            a, b, c, d = (term.value for term in terms)
            store(sums + power * lanes, load(sums + power * lanes) + ((a + b) + (c + d)))
            raise_terms()
    with loop(lowest, beyond) as power:
        out[power] = sum_lanes(load(sums + power * lanes))
