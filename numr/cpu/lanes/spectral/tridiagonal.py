"""The QR iteration on real symmetric tridiagonal matrices, one in each lane."""

from __future__ import annotations

from typing import Any

from numr.cpu.jit import Const, Pointer, Variable, loop, shared, staged, when
from numr.cpu.lanes.matrices import Lanes
from numr.cpu.lanes.spectral.rotations import LastBlock, rotation_of
from numr.cpu.lanes.spectral.scaling import limits_of
from numr.cpu.simd import multiply_add, select, sqrt


@shared
def solve_tridiagonal(
    diagonal: Pointer, off: Pointer, vectors: Pointer, order: int, length: int, sweeps: int, lanes: Const
) -> None:
    """Drive `off` to zero, and rotate `order` rows of `length` elements alike."""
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
        for data, columns in ((diagonal, 1), (off, 1), (vectors, length))
    )
    epsilon, tiny = limits_of(d)
    block, corner = LastBlock(e), [Variable(d.zero + 1) for _ in range(3)]
    with loop(1, d.rows) as at:
        elements = above, beside, below = d[at - 1], e[at], d[at]
        is_joined = beside * beside > multiply_add(abs(above * below), epsilon**2, tiny)
        block.note(at, is_joined)
        for kept, element in zip(corner, elements, strict=True):
            kept.value = select(is_joined, element, kept.value)
    with when(block.reach.value > 0):
        above, beside, below = (kept.value for kept in corner)
        _sweep(d, e, rows, block, below, _wilkinson_step(above, beside, below))
    return block.reach.value


def _wilkinson_step(above: Any, beside: Any, below: Any) -> Any:
    """Return how far `below` exceeds the nearer eigenvalue of a 2 x 2 matrix."""
    half, square = 0.5 * (above - below), beside * beside
    radius = sqrt(multiply_add(half, half, square))
    return square / (half + select(half < 0, -radius, radius))


def _sweep(d: Lanes, e: Lanes, rows: Lanes, block: LastBlock, origin: Any, step: Any) -> None:
    """Take one QR step with the shift `origin - step`.

    The rotations are those that factor the shifted matrix, so there is no bulge that could underflow. The
    diagonal only passes amounts along, so small elements keep their digits.
    """
    pivot, passed = Variable(d[0] - origin + step), Variable(d.zero)
    cosine, sine = Variable(d.zero + 1), Variable(d.zero)
    last, is_pair = block.reach.value, block.is_pair
    with loop(1, last + 1) as at:
        is_active, beside, shifted = block.holds(at), e[at], d[at] - origin + step
        turn = rotation_of(pivot.value, beside, is_active)
        e[at - 1] = select(block.holds(at - 1), sine.value * turn.length, e[at - 1])
        beside *= cosine.value
        pivot.value = multiply_add(turn.cosine, shifted, -turn.sine * beside)
        # The shift is an eigenvalue of a pair, which this step therefore finishes.
        amount = turn.sine * multiply_add(turn.sine, shifted, turn.cosine * beside)
        amount = select(is_pair & is_active, step, amount)
        d[at - 1] += amount - passed.value
        passed.value, cosine.value, sine.value = amount, turn.cosine, select(is_pair, 0, turn.sine)
        turn.apply(rows, at, 0, rows.columns)
    e[last] = select(block.holds(last), sine.value * pivot.value, e[last])
    d[last] -= passed.value
