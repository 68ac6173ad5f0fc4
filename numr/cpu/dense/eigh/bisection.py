"""Eigenvalues of a tridiagonal matrix by counting and halving, one in each lane (LAPACK's stebz)."""

from __future__ import annotations

from typing import Any

from numr.contract import float64, int64, uint64
from numr.cpu.dense.eigh.conquer import Tridiagonal
from numr.cpu.gemm.team import Team
from numr.cpu.jit import Const, Pointer, Variable, kernel, loop, staged, when
from numr.cpu.simd import any_lane, bit_cast, cast, from_lanes, lanes_of, select, splat, store_first
from numr.cpu.threads.pool import parallel_for
from numr.cpu.threads.workspace import ceil_div

#: The eigenvalues of a normalised matrix lie within ±16, whose bits these are.
_BOUND_BITS = 0x4030 << 48
#: Halving the range of a number's bits, rather than of its value, finds every bit of a tiny eigenvalue too.
_HALVINGS = 64
#: What a pivot of zero is taken to be, so that an eigenvalue at a bound counts as below it.
_ZERO_PIVOT = -(2.0**-1022)
#: A row of a count takes about as long as this many multiply-adds.
_ROW_WORK = 400


@staged
def _group_size(like: Pointer) -> Const:
    """Two registers are divided in the time that it takes to wait for one."""
    return 2 * lanes_of(like)


@staged
def count_up_to(matrix: Any, bounds: Any) -> Any:
    """Return how many eigenvalues are not above each bound: the pivots of T - bound that are not positive."""
    pivots, square, counts = Variable(splat(1, bounds)), Variable(0.0), Variable(splat(0, bounds))
    with loop(0, matrix.order) as row:
        pivot = (matrix.values[row] - bounds) - square.value / pivots.value
        counts.value += select(pivot <= 0, splat(1, bounds), 0)
        pivots.value = select(pivot == 0, _ZERO_PIVOT, pivot)
        square.value = matrix.off_diagonal[row] * matrix.off_diagonal[row]
    return counts.value


@kernel
def bisect(matrix: Tridiagonal, first: int, count: int, found: Pointer, team: Team) -> bool:
    """Write `count` eigenvalues of a normalised matrix, from rank `first`. Return false on Ctrl-C."""
    size, work = _group_size(found), _HALVINGS * _ROW_WORK * matrix.order
    groups, step = ceil_div(count, size), max(team.threads, team.round_work // work)
    for start in range(0, groups, step):
        tasks, done = min(step, groups - start), start * size
        threads = team.threads_for(tasks * work)
        parallel_for(tasks, threads, _bisect_group, matrix, first + done, count - done, found + done)
        if team.should_stop(tasks * work):
            return False
    return True


@staged
def _bisect_group(group: int, seat: int, matrix: Any, first: int, count: int, found: Pointer) -> None:
    """If there are lanes to spare, several cut each interval. Every count narrows every interval."""
    size = _group_size(found)
    left, lanes = count - group * size, from_lanes([cast(lane, int64) for lane in range(size)])
    wanted = select(left < size, left, size)
    cuts = (size - 1 - lanes % wanted) // wanted + 1
    ranks = cast(first + group * size + lanes % wanted, found)
    fractions = cast(lanes // wanted + 1, found) / cast(cuts + 1, found)
    low, high = (Variable(splat(bits, int64, size)) for bits in (-_BOUND_BITS, _BOUND_BITS))
    with loop(0, _HALVINGS + 1), when(any_lane(low.value + 1 < high.value)):
        width = cast(bit_cast(high.value - low.value, uint64), found)
        probes = low.value + cast(width * fractions + 0.5, int64)
        counts = count_up_to(matrix, _number(probes))
        with loop(0, size) as lane:
            is_inside = (low.value < probes[lane]) & (high.value > probes[lane])
            high.value = select(is_inside & (ranks < counts[lane]), probes[lane], high.value)
            low.value = select(is_inside & (ranks >= counts[lane]), probes[lane], low.value)
    store_first(found + group * size, _number(high.value), left)


def _number(position: Any) -> Any:
    """Return the float64 that is so many steps from zero."""
    magnitude = bit_cast(abs(position), float64)
    return select(position < 0, -magnitude, magnitude)
