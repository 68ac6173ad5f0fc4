"""A banded matrix as it is given, and as it is held during elimination.

Element (i, j) is held at `i * stride + j`, so that any block of the band is an ordinary row-major matrix.
The stride is only as wide as one step's block. Further right, a row overlaps the start of the next, which
holds only spent multipliers, because the right-hand sides are eliminated as the multipliers are made.
"""

from __future__ import annotations

from numr.cpu.gemm.batch import Batch, length_from_end
from numr.cpu.gemm.copying import MOVE_WORK
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.gemm.team import work_of
from numr.cpu.jit import Pointer, Tensor, inline, record


@record
class Band:
    """A stack in SciPy's form. `below` and `above` leave out diagonals that lie wholly outside the matrix."""

    ab: Tensor
    order: int
    below: int
    above: int
    #: The row of `ab` that holds the main diagonal.
    middle: int

    def given(self, batch: Batch, index: int) -> Matrix:
        """Return a view of the whole matrix, which may be read only within the band."""
        ab = batch.matrix(self.ab, index)
        skew = ab.column_stride - ab.row_stride
        return Matrix(ab.at(self.middle, 0), self.order, self.order, ab.row_stride, skew)

    def held(self, memory: Pointer, step: int) -> Matrix:
        """Return the working copy for eliminating `step` pivots at a time."""
        return Matrix(memory, self.order, self.order, self.below + self.above + step, 1)

    def held_size(self, step: int) -> int:
        return work_of(self.order + 1, self.below + self.above + step + 1, 1)

    def columns_of(self, row: int) -> tuple[int, int]:
        return max(0, row - self.below), min(self.order, row + self.above + 1)


@inline
def open_band(below: int, above: int, ab: Tensor, b: Tensor, x: Tensor) -> tuple[Band, Batch]:
    order, columns = length_from_end(ab, 1), length_from_end(b, 1) if b.ndim > 1 else 1
    band = Band(ab, order, min(below, order - 1), min(above, order - 1), above)
    work = work_of(order, band.below + MOVE_WORK, band.below + band.above + columns) if columns > 0 else 0
    return band, Batch(x.shape, x.ndim - min(b.ndim, 2), work)
