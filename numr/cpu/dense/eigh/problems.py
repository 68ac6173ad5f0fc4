"""The standard and the generalised eigenproblem, as ways to fill the square that is reduced.

With b = L Lᴴ, the generalised problem is the standard one of L⁻¹ a L⁻ᴴ, or for types 2 and 3 of Lᴴ a L.
"""

from __future__ import annotations

import math

from numr.cpu.dense.cholesky.factor import factor_cholesky
from numr.cpu.dense.eigh.squares import copy_below_diagonal
from numr.cpu.dense.eigh.sweep import vector_length
from numr.cpu.dense.scaling import largest_entry, safe_scale, scale_matrix
from numr.cpu.dense.triangular.solve import Triangle, solve_columns
from numr.cpu.gemm.batch import Batch
from numr.cpu.gemm.copying import MOVE_WORK, clear_matrix, copy_in_parallel, copy_matrix
from numr.cpu.gemm.matrix import Matrix, row_major
from numr.cpu.gemm.product import multiply
from numr.cpu.gemm.sizes import TRIANGLE_LEAF
from numr.cpu.gemm.team import Team
from numr.cpu.gemm.tile import ADD, SET
from numr.cpu.jit import Pointer, Tensor, inline, kernel, record, shared
from numr.cpu.simd import address_of, stack_array
from numr.cpu.threads.workspace import round_up

#: The triangle is copied in bands of columns, so that a transposed input is copied in blocks too.
_BAND = 16
#: One triangle of a Hermitian result is found in about this many bands of columns.
_TRIANGLE_BANDS = 8
#: A product with a small triangle passes through a tile of this shape.
_TILE_ROWS, _TILE_COLUMNS = 32, 96
_TILE_ELEMENTS = _TILE_ROWS * _TILE_COLUMNS
_NAN = math.nan


@record
class Standard:
    a: Matrix

    def fill(self, square: Matrix, scale: Pointer, team: Team) -> None:
        """Make the lower triangle, times `scale[0]`. That is NaN if it cannot be made."""
        _copy_scaled(square, self.a, scale, team)

    def restore(self, vectors: Matrix, team: Team) -> None:
        """Turn the square's eigenvectors into the problem's."""

    def status(self, status: int) -> int:
        return status


@record
class Pencil:
    a: Matrix
    factor: Matrix
    kind: int
    #: The pivot at which `b` proved not to be definite, or -1.
    failed: int

    def fill(self, square: Matrix, scale: Pointer, team: Team) -> None:
        scale[0] = _NAN
        if self.failed < 0 and _copy_triangle(square, self.a, team) >= 0:
            whole = square.block(0, 0, self.a.rows, self.a.rows)
            _absorb(whole, self.factor, self.kind, team)
            _copy_scaled(square, whole, scale, team)

    def restore(self, vectors: Matrix, team: Team) -> None:
        is_product = self.kind == 3
        _apply(
            Triangle(self.factor if is_product else self.factor.H, is_product, False),
            is_product,
            vectors,
            team,
        )

    def status(self, status: int) -> int:
        """Count as if each matrix were followed by one more for each pivot of its `b`."""
        index, diverged = divmod(status - 1, 2)
        return 1 + 2 * (index * (self.a.rows + 1) + self.failed + 1) + diverged if status else 0


@inline
def open_standard(batch: Batch, index: int, memory: Pointer, team: Team, a: Tensor) -> Standard:
    return Standard(batch.matrix(a, index))


@kernel
def open_pencil(
    batch: Batch, index: int, memory: Pointer, team: Team, kind: int, a: Tensor, b: Tensor
) -> Pencil:
    """Factor `b` in `memory`, which holds a padded square."""
    source = batch.matrix(b, index)
    factor = row_major(memory, source.rows, source.rows)
    copy_in_parallel(factor, source, team)
    failed = factor_cholesky(factor, team)
    for row in range(factor.rows):
        clear_matrix(factor.block(row, row + 1, 1, factor.rows - row - 1))
    return Pencil(batch.matrix(a, index), factor, kind, failed)


@kernel
def _copy_triangle(square: Matrix, a: Matrix, team: Team) -> float:
    """Return the largest entry, or NaN if one is not finite, or on Ctrl-C. `a` may be in place already."""
    order, largest, is_in_place = a.rows, 0.0, address_of(a.data) == address_of(square.data)
    if order < square.rows and not is_in_place:
        clear_matrix(square.corner(order & -vector_length(a.data), 0))
    for start in range(0, order, _BAND):
        band = square.block(start, start, order - start, min(_BAND, order - start))
        if not is_in_place:
            copy_matrix(band, a.block(start, start, band.rows, band.columns))
        for column in range(band.columns):
            band[column, column] = band[column, column].real
            for row in range(column):
                band[row, column] = 0
        size = largest_entry(band)
        if size != size or team.should_stop(MOVE_WORK * band.rows * band.columns):
            return _NAN
        largest = max(largest, size)
    return largest


@shared
def _copy_scaled(square: Matrix, a: Matrix, scale: Pointer, team: Team) -> None:
    order, largest = a.rows, _copy_triangle(square, a, team)
    scale[0] = safe_scale(largest, a.data) if largest == largest else _NAN
    for start in range(0, order if scale[0] != 1 and largest == largest else 0, _BAND):
        scale_matrix(square.block(start, start, order - start, min(_BAND, order - start)), scale[0])


@shared
def _absorb(a: Matrix, factor: Matrix, kind: int, team: Team) -> None:
    """Take the factor into the lower triangle: from the right in full, and from the left in one triangle."""
    order, is_product = a.rows, kind != 1
    left = factor.H if is_product else factor
    copy_below_diagonal(a.T, a.conjugate)
    _apply(Triangle(left.conjugate, not is_product, False), is_product, a.T, team)
    step = round_up(1 + order // _TRIANGLE_BANDS, team.tuning[TRIANGLE_LEAF])
    for start in range(0, order, step):
        stop = min(start + step, order)
        # Rows of a product need only those below them, and rows of a solution only those above.
        top, bottom = (start, order) if is_product else (0, stop)
        part = Triangle(left, not is_product, False).part(top, bottom)
        _apply(part, is_product, a.block(top, start, bottom - top, stop - start), team)
    if not is_product:
        copy_below_diagonal(a, a.H)


@kernel
def _apply(a: Triangle, is_product: bool, x: Matrix, team: Team) -> None:
    if is_product:
        _multiply_columns(a, x, team)
    else:
        solve_columns(a, x, team)


@shared
def _multiply_columns(a: Triangle, x: Matrix, team: Team) -> None:
    """Overwrite `x` with `a @ x` (LAPACK's trmm). The other triangle of `a` must be zero."""
    order = x.rows
    if order <= min(team.tuning[TRIANGLE_LEAF], _TILE_ROWS):
        memory = stack_array(x.data, _TILE_ELEMENTS)
        for start in range(0, x.columns, _TILE_COLUMNS):
            columns = x.column_range(start, min(start + _TILE_COLUMNS, x.columns))
            saved = Matrix(memory, order, columns.columns, _TILE_COLUMNS, 1)
            copy_matrix(saved, columns)
            multiply(columns, SET, a.matrix, saved, team)
    elif not team.should_stop(0):
        half = order // 2
        first, second = ((half, order), (0, half)) if a.is_lower else ((0, half), (half, order))
        _multiply_columns(a.part(*first), x.row_range(*first), team)
        multiply(
            x.row_range(*first),
            ADD,
            a.matrix.row_range(*first).column_range(*second),
            x.row_range(*second),
            team,
        )
        _multiply_columns(a.part(*second), x.row_range(*second), team)
