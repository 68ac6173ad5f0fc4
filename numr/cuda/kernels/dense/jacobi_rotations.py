"""The rotations that make a 2 by 2 matrix diagonal."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from numr.cuda.jit import Number, Value, constant, convert, fma, select, squared_size
from numr.cuda.kernels.dense.jacobi_scalars import (
    epsilon,
    greatest,
    polar,
    quotient,
    root,
    rough_inverse_root,
    scales,
    size_of,
    unit,
)


class Rotation(NamedTuple):
    """The matrix `[[cosine, sine], [-conj(sine), cosine]]`, whose cosine is real."""

    cosine: Value
    sine: Number

    def of_columns(self, x: Number, y: Number) -> tuple[Number, Number]:
        """Return the row `[x, y]` times this matrix."""
        return fma(-self.sine.conj(), y, x * self.cosine), fma(self.sine, x, y * self.cosine)

    def of_rows(self, x: Number, y: Number) -> tuple[Number, Number]:
        """Return this matrix's adjoint times the column `[x, y]`."""
        return Rotation(self.cosine, self.sine.conj()).of_columns(x, y)

    def only_if(self, condition: Value) -> Rotation:
        return Rotation(select(condition, self.cosine, 1), select(condition, self.sine, 0))


class Solution(NamedTuple):
    """`leftᴴ @ matrix @ right` has this diagonal, and nothing else."""

    left: Rotation
    right: Rotation
    diagonal: Sequence[Number]


def matters(off: Value, first: Value, second: Value, least: float, epsilons: float = 0.5) -> Value:
    """Return whether an element of size `off` is more than rounding, beside those on the diagonal."""
    return off > greatest([first, second, constant(off.dtype, least)]) * (epsilons * epsilon(off.dtype))


def _inner_rotation(first: Value, second: Value, off: Number) -> tuple[Rotation, Value]:
    """Return Jacobi's rotation of at most 45 degrees, and how far it moves the diagonal's elements apart."""
    half_gap, square = (second - first) * 0.5, squared_size(off)
    run = abs(half_gap) + root(fma(half_gap, half_gap, square))
    inverse = rough_inverse_root(run)
    return Rotation(*unit(run, select(first > second, -off, off))), quotient(square, run, inverse * inverse)


def solve_hermitian(first: Value, second: Value, upper: Number) -> Solution:
    rotation, spread = _inner_rotation(first, second, upper)
    shift = select(first > second, -spread, spread)
    return Solution(rotation, rotation, [convert(x, upper.dtype) for x in (first - shift, second + shift)])


def solve_general(*elements: Number) -> Solution:
    """The right rotation makes the columns orthogonal, and the left one lays the longer along its axis.

    The elements come row by row. The diagonal keeps its signs or phases, so small angles stay small.
    """
    down, up = scales(greatest(map(size_of, elements)))
    a, b, c, d = (x * down for x in elements)
    first, second = squared_size(a) + squared_size(c), squared_size(b) + squared_size(d)
    overlap, is_first, longer = fma(a.conj(), b, c.conj() * d), first > second, greatest([first, second])
    is_oblique = size_of(overlap) > longer * (epsilon(a.dtype) / 4)
    right, spread = _inner_rotation(first, second, overlap)
    right, square = right.only_if(is_oblique), longer + select(is_oblique, spread, 0)

    top, bottom = right.of_columns(a, b), right.of_columns(c, d)
    along, across = select(is_first, (top[0], bottom[0]), (bottom[1], top[1]))
    length, phase = polar(along)
    cosine, sine = unit(length, across * phase.conj())

    # The determinant gives the smaller value. At small angles the quotient is exactly 1, so nothing drifts.
    value, inverse = root(square), rough_inverse_root(square)
    near, far = select(is_first, (a, d), (d, a))
    smaller = fma(
        quotient(near * phase.conj(), value, inverse), far, -quotient(b * c * phase.conj(), value, inverse)
    )
    diagonal = [phase * value * up, smaller * up]
    left = Rotation(cosine, select(is_first, -sine.conj(), sine))
    return Solution(left, right, select(is_first, diagonal, diagonal[::-1]))
