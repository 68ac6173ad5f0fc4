"""Whether two views may share memory. Every write asks, so it is native."""

from __future__ import annotations

from numr.cpu.jit import Entry, Scratch, Tensor, inline, kernel
from numr.cpu.simd import address_of

NONE, SAME, PARTIAL = range(3)


def overlap_entry() -> Entry:
    # As scratch, the arrays' sizes do not make the call give up the GIL.
    return Entry(_overlap, Scratch, int, Scratch, int)


@kernel
def _overlap(a: Tensor, a_itemsize: int, b: Tensor, b_itemsize: int) -> int:
    a_first, a_end, a_period = _extent(a, a_itemsize)
    b_first, b_end, b_period = _extent(b, b_itemsize)
    if max(a_first, b_first) >= min(a_end, b_end):
        return NONE
    if a_itemsize == b_itemsize and _is_same_view(a, b):
        return SAME
    # Views such as two columns of a matrix interleave: all their elements start a whole period apart.
    period = _common_divisor(a_period, b_period)
    if period > 0 and a_itemsize <= (b_first - a_first) % period <= period - b_itemsize:
        return NONE
    return PARTIAL


@kernel
def _extent(x: Tensor, itemsize: int) -> tuple[int, int, int]:
    """Return the least address, the one after the greatest, and the greatest divisor of the strides."""
    first = last = address_of(x.data)
    period = 0
    for axis in range(x.ndim):
        if x.shape[axis] == 0:
            return 0, 0, 0
        if x.shape[axis] > 1:
            reach = x.strides[axis] * (x.shape[axis] - 1)
            first, last = first + min(reach, 0), last + max(reach, 0)
            period = _common_divisor(period, abs(x.strides[axis]))
    return first, last + itemsize, period


@inline
def _is_same_view(a: Tensor, b: Tensor) -> bool:
    if a.ndim != b.ndim or address_of(a.data) != address_of(b.data):
        return False
    for axis in range(a.ndim):
        if a.shape[axis] != b.shape[axis] or (a.shape[axis] > 1 and a.strides[axis] != b.strides[axis]):
            return False
    return True


@kernel
def _common_divisor(a: int, b: int) -> int:
    while a != 0:
        a, b = b % a, a
    return b
