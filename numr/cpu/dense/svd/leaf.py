"""The SVD of a small bidiagonal matrix, by implicit QR (Golub and Kahan; Demmel and Kahan)."""

from __future__ import annotations

from typing import Any

from numr.cpu.dense.rotations import plane_rotation, rotate_rows
from numr.cpu.dense.scaling import epsilon_of
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.jit import Pointer, inline, kernel, record, shared, staged
from numr.cpu.simd import cast, copysign, lanes_of, sqrt
from numr.cpu.threads.workspace import round_up

#: A block whose diagonal spans more than this is swept with no shift, which would swamp its small values.
_STEEP = 2.0**-14
#: Beside a largest element of about 1, this is nothing even to the smallest singular value worth having.
NOTHING = 2.0**-1000
_MOST_SWEEPS_EACH = 100


@record
class Block:
    """Rows `start` to `stop` of an upper bidiagonal matrix, with one more column unless they are its last.

    The singular vectors are rows of `left` and `right`, which are zero outside their block's columns.
    `order` lists each solved block's rows by ascending value.
    """

    diagonal: Pointer
    upper: Pointer
    left: Matrix
    right: Matrix
    order: Pointer
    start: int
    stop: int

    @property
    def columns_stop(self) -> int:
        return min(self.stop + 1, self.right.columns)

    def part(self, start: int, stop: int) -> Block:
        return Block(self.diagonal, self.upper, self.left, self.right, self.order, start, stop)


@record
class _Chase:
    """An unreduced piece, seen from the end at which a sweep starts. Backwards, it is its own transpose."""

    diagonal: Pointer
    upper: Pointer
    way: int
    left: Matrix
    right: Matrix


@staged
def rotate(vectors: Any, first: int, second: int, cosine: Any, sine: Any) -> None:
    """Rotate two rows by float64 factors."""
    x, y = (vectors.data + row * vectors.row_stride for row in (first, second))
    rotate_rows(x, y, vectors.columns, cast(cosine, x), cast(sine, x))


@kernel
def own_columns(vectors: Matrix, block: Block) -> Matrix:
    """Return the block's columns, widened to whole, aligned vectors."""
    lanes = lanes_of(vectors.data)
    return vectors.column_range(block.start & -lanes, round_up(block.columns_stop, lanes))


@shared
def solve_leaf(block: Block) -> bool:
    """Replace the block's diagonal with its singular values, and return whether that converged."""
    d, e, start = block.diagonal, block.upper, block.start
    left, right = own_columns(block.left, block), own_columns(block.right, block)
    if block.columns_stop > block.stop:
        _clear_last_column(block, right)
    epsilon, sweeps = epsilon_of(left.data), _MOST_SWEEPS_EACH * (block.stop - start)
    high, last_low, way = block.stop - 1, block.stop, 1
    while high > start:
        low = high
        while low > start and abs(e[low - 1]) > max(epsilon * min(abs(d[low - 1]), abs(d[low])), NOTHING):
            low -= 1
        if low > start:
            e[low - 1] = 0
        if low == high:
            high -= 1
            continue
        if high <= last_low:
            way = 1 if abs(d[low]) >= abs(d[high]) else -1
        if way == 1:
            chase = _Chase(d + low, e + low, 1, left.corner(low, 0), right.corner(low, 0))
        else:
            before, after = right.row_range(0, high + 1).upside_down, left.row_range(0, high + 1).upside_down
            chase = _Chase(d + high, e + (high - 1), -1, before, after)
        _sweep(chase, high - low)
        last_low, sweeps = low, sweeps - 1
        if sweeps == 0:
            return False
    _finish(block)
    return True


@inline
def _clear_last_column(block: Block, right: Matrix) -> None:
    d, e = block.diagonal, block.upper
    bulge = e[block.stop - 1]
    for row in range(block.stop - 1, block.start - 1, -1):
        cosine, sine, d[row] = plane_rotation(d[row], bulge)
        rotate(right, row, block.stop, cosine, sine)
        if row > block.start:
            bulge, e[row - 1] = -sine * e[row - 1], cosine * e[row - 1]


@inline
def _sweep(chase: _Chase, steps: int) -> None:
    d, e, end = chase.diagonal, chase.upper, steps * chase.way
    least = largest = abs(d[end])
    for step in range(steps):
        at = step * chase.way
        least, largest = min(least, abs(d[at])), max(largest, max(abs(d[at]), abs(e[at])))
    if least <= _STEEP * largest:
        _sweep_unshifted(chase, steps)
        return
    scale = 1 / largest
    f, g, h = abs(d[end - chase.way]) * scale, e[end - chase.way] * scale, abs(d[end]) * scale
    # The smaller singular value of the last two rows.
    shift = 2 * f * h / (sqrt((f + h) * (f + h) + g * g) + sqrt((f - h) * (f - h) + g * g)) * largest
    _sweep_shifted(chase, steps, shift)


@inline
def _sweep_shifted(chase: _Chase, steps: int, shift: float) -> None:
    d, e, way = chase.diagonal, chase.upper, chase.way
    f, g = (abs(d[0]) - shift) * (copysign(1.0, d[0]) + shift / d[0]), e[0]
    for step in range(steps):
        at = step * way
        cosine, sine, length = plane_rotation(f, g)
        rotate(chase.right, step, step + 1, cosine, sine)
        if step > 0:
            e[at - way] = length
        f, above = cosine * d[at] + sine * e[at], cosine * e[at] - sine * d[at]
        g, below = sine * d[at + way], cosine * d[at + way]
        cosine, sine, d[at] = plane_rotation(f, g)
        rotate(chase.left, step, step + 1, cosine, sine)
        f, d[at + way] = cosine * above + sine * below, cosine * below - sine * above
        if step + 1 < steps:
            g, e[at + way] = sine * e[at + way], cosine * e[at + way]
    e[(steps - 1) * way] = f


@inline
def _sweep_unshifted(chase: _Chase, steps: int) -> None:
    """With no subtraction, every element keeps its relative accuracy."""
    d, e, way = chase.diagonal, chase.upper, chase.way
    cosine, left_cosine, left_sine = 1.0, 1.0, 0.0
    for step in range(steps):
        at = step * way
        cosine, sine, length = plane_rotation(cosine * d[at], e[at])
        rotate(chase.right, step, step + 1, cosine, sine)
        if step > 0:
            e[at - way] = left_sine * length
        left_cosine, left_sine, d[at] = plane_rotation(left_cosine * length, sine * d[at + way])
        rotate(chase.left, step, step + 1, left_cosine, left_sine)
    last = cosine * d[steps * way]
    d[steps * way], e[(steps - 1) * way] = left_cosine * last, left_sine * last


@inline
def _finish(block: Block) -> None:
    """Make the values positive, and list them in order."""
    d, order = block.diagonal, block.order
    for row in range(block.start, block.stop):
        if d[row] < 0:
            for column in range(block.start, block.stop):
                block.left[row, column] = -block.left[row, column]
        d[row], place = abs(d[row]), row
        while place > block.start and d[order[place - 1]] > d[row]:
            order[place] = order[place - 1]
            place -= 1
        order[place] = row
