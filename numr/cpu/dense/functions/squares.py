"""Square matrices in working memory, and the passes and products that series are made of."""

from __future__ import annotations

from typing import Any

from numr.cpu.gemm.copying import clear_matrix
from numr.cpu.gemm.matrix import Matrix, padded_length, row_major
from numr.cpu.gemm.product import multiply
from numr.cpu.gemm.sizes import TRIANGLE_LEAF
from numr.cpu.gemm.team import Team, work_of
from numr.cpu.gemm.tile import SET
from numr.cpu.jit import Pointer, Variable, inline, kernel, loop, record, shared, staged, when
from numr.cpu.simd import as_reals, holds_complex, load, load_first, splat, sum_lanes

#: A row is summed in this many lanes at every SIMD level, so that all levels choose the same scaling.
_NORM_LANES = 16


@record
class Squares:
    """Row-major matrices of one order, end to end. Each is a whole number of vectors."""

    data: Pointer
    order: int

    @property
    def size(self) -> int:
        return self.order * padded_length(self.data, self.order)

    @property
    def real_size(self) -> int:
        return self.size * parts_in(self.data)

    def __getitem__(self, number: int) -> Matrix:
        return row_major(self.data + number * self.size, self.order, self.order)

    def clear_padding(self, count: int) -> None:
        """Passes run over the padding too, and whatever it held might be subnormal, and slow."""
        stride = padded_length(self.data, self.order)
        if stride <= 2 * self.order:
            clear_matrix(Matrix(self.data + self.order, count * self.order, stride - self.order, stride, 1))
        else:
            clear_matrix(Matrix(self.data, 1, count * self.size, 0, 1))


@inline
def room_for_squares(like: Pointer, order: int, count: int) -> int:
    return work_of(order, padded_length(like, order), count)


@inline
def parts_in(like: Pointer) -> int:
    return 2 if holds_complex(like) else 1


@kernel
def largest_row_sum(a: Matrix) -> float:
    """Return the ∞-norm of a row-major matrix, with |re| + |im| for a modulus. It is NaN if not finite."""
    largest, poison = 0.0, 0.0
    for row in range(a.rows):
        total = float(_sum_of_magnitudes(as_reals(a.at(row, 0)), a.columns * parts_in(a.data)))
        largest, poison = max(largest, total), poison + 0.0 * total
    return largest + poison


@staged
def _sum_of_magnitudes(data: Pointer, count: int) -> Any:
    total, whole = Variable(splat(0, data, _NORM_LANES)), count & -_NORM_LANES
    with loop(0, whole, _NORM_LANES) as at:
        total.value += abs(load(data + at, _NORM_LANES))
    with when(whole < count):
        total.value += abs(load_first(data + whole, count - whole, _NORM_LANES))
    return sum_lanes(total.value)


@kernel
def is_upper_triangular(a: Matrix) -> bool:
    for row in range(1, a.rows):
        for column in range(row):
            if a[row, column] != 0:
                return False
    return True


@shared
def multiply_triangles(c: Matrix, action: int, a: Matrix, b: Matrix, team: Team) -> None:
    """As `multiply`, for upper triangular matrices that may have the same 2 x 2 blocks on their diagonals."""
    order, step = c.rows, team.tuning[TRIANGLE_LEAF]
    for top in range(0, order, step):
        bottom, first = min(top + step, order), max(top - 1, 0)
        if action == SET:
            clear_matrix(c.block(top, 0, bottom - top, first))
        for start in range(top, order, step):
            left, right = first if start == top else start, min(start + step, order)
            last = min(right + 1, order)
            multiply(
                c.block(top, left, bottom - top, right - left),
                action,
                a.block(top, first, bottom - top, last - first),
                b.block(first, left, last - first, right - left),
                team,
            )
