"""The QR iteration on real upper bidiagonal matrices, one in each lane."""

from __future__ import annotations

import math
from typing import Any

from numr.cpu.jit import Const, Pointer, Variable, loop, shared, staged, when
from numr.cpu.lanes.matrices import Lanes
from numr.cpu.lanes.numbers import greater
from numr.cpu.lanes.spectral.rotations import LastBlock, rotation_of
from numr.cpu.lanes.spectral.scaling import limits_of
from numr.cpu.simd import multiply_add, select, sqrt

#: An element is negligible at this many epsilons, which is more than a sweep's rounding can put back.
_EPSILONS = 4


@shared
def solve_bidiagonal(
    diagonal: Pointer, off: Pointer, vectors: Pointer, order: int, length: int, sweeps: int, lanes: Const
) -> None:
    """Drive `off` to zero. Each of `order` rows has `length` elements of a left vector, then of a right."""
    reach = order - 1
    for _ in range(sweeps):
        reach = _iterate(diagonal, off, vectors, reach, length, lanes)
        if reach == 0:
            break


@staged
def _iterate(diagonal: Pointer, off: Pointer, vectors: Pointer, reach: int, length: int, lanes: Const) -> int:
    """Deflate and sweep once. Return the last off-diagonal element that some lane had left."""
    d, e, rows = (
        Lanes(data, reach + 1, columns, False, lanes)
        for data, columns in ((diagonal, 1), (off, 1), (vectors, 2 * length))
    )
    epsilon, tiny = limits_of(d)
    tolerance = _EPSILONS * epsilon
    # Above this floor, no square underflows in a sweep that has a shift.
    floor = 8 * math.sqrt(tiny) / tolerance**2
    block, corner = LastBlock(e), [Variable(d.zero + 1) for _ in range(3)]
    least, greatest = Variable(d.zero), Variable(d.zero)
    with loop(1, d.rows) as at:
        elements = above, beside, below = abs(d[at - 1]), abs(e[at]), abs(d[at])
        larger, smaller = greater(above, below), select(above < below, above, below)
        is_joined = beside > multiply_add(larger, tolerance, floor)
        begins, larger = block.note(at, is_joined), greater(larger, beside)
        least.value = select(begins | (is_joined & (smaller < least.value)), smaller, least.value)
        greatest.value = select(begins | (is_joined & (larger > greatest.value)), larger, greatest.value)
        for kept, element in zip(corner, elements, strict=True):
            kept.value = select(is_joined, element, kept.value)
    with when(block.reach.value > 0):
        shift = _lesser_singular_value(*(kept.value for kept in corner))
        # A block that is singular to working precision soon splits under sweeps with no shift.
        _sweep(d, e, rows, block, select(least.value > tolerance * greatest.value, shift * shift, 0))
    return block.reach.value


def _lesser_singular_value(above: Any, beside: Any, below: Any) -> Any:
    """Of a 2 x 2 triangle with no negative element."""
    total, difference = (sqrt(multiply_add(x, x, beside * beside)) for x in (above + below, above - below))
    return 2 * above * below / (total + difference)


def _sweep(d: Lanes, e: Lanes, rows: Lanes, block: LastBlock, squared_shift: Any) -> None:
    """Take one Golub-Kahan step, in a differential form.

    The bulge and its neighbour are the last left sine times (`e[at]`, `pivot`), and that factor is left out,
    so that they cannot underflow. `lag` carries the shift, by products alone. With no shift it is zero, and
    this is Demmel and Kahan's sweep, which subtracts nothing and passes through zeros on the diagonal.
    """

    def lag_at(at: Any, numerator: Any) -> Any:
        is_shifted = (block.holds(at) | block.holds(at + 1)) & (squared_shift > 0)
        return select(is_shifted, numerator / d[at], 0)

    last, tiny, length = block.reach.value, limits_of(d)[1], rows.columns // 2
    lag, current = Variable(lag_at(0, -squared_shift)), Variable(d[0])
    pivot, cosine, sine = Variable(d[0] + lag.value), Variable(d.zero + 1), Variable(d.zero)
    with loop(1, last + 1) as at:
        is_active, beside, below = block.holds(at), e[at], d[at]
        right = rotation_of(pivot.value, beside, is_active)
        e[at - 1] = select(block.holds(at - 1), sine.value * right.length, e[at - 1])
        head = multiply_add(right.cosine, current.value, right.sine * (cosine.value * beside))
        left = rotation_of(head, right.sine * below, is_active, tiny)
        d[at - 1], below = left.length, right.cosine * below
        current.value = multiply_add(left.cosine, below, -left.sine * (right.sine * lag.value))
        lag.value = lag_at(at, select(is_active, lag.value * left.length, -squared_shift))
        pivot.value = multiply_add(left.cosine, lag.value, below)
        cosine.value, sine.value = left.cosine, left.sine
        right.apply(rows, at, length, rows.columns)
        left.apply(rows, at, 0, length)
    e[last] = select(block.holds(last), sine.value * pivot.value, e[last])
    d[last] = current.value
