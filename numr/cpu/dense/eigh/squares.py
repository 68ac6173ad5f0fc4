"""Moving the elements of a matrix about within its own memory."""

from __future__ import annotations

from numr.cpu.gemm.copying import copy_matrix
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.jit import Pointer, kernel, shared
from numr.cpu.simd import lanes_of, load_first, stack_array, store_first

_BAND = 16
_TILE = 32
_TILE_ELEMENTS = _TILE * _TILE


@shared
def copy_below_diagonal(target: Matrix, source: Matrix) -> None:
    """Copy between squares, of which one may be the other's transpose."""
    for start in range(0, source.rows, _BAND):
        stop = min(start + _BAND, source.rows)
        copy_matrix(target.block(start, 0, stop - start, start), source.block(start, 0, stop - start, start))
        for row in range(start, stop):
            for column in range(start, row):
                target[row, column] = source[row, column]


@kernel
def transpose_square(a: Matrix) -> None:
    memory = stack_array(a.data, _TILE_ELEMENTS)
    for top in range(0, a.rows, _TILE):
        for left in range(0, top + 1, _TILE):
            rows, columns = min(_TILE, a.rows - top), min(_TILE, a.rows - left)
            below, above = a.block(top, left, rows, columns), a.block(left, top, columns, rows)
            saved = Matrix(memory, rows, columns, _TILE, 1)
            copy_matrix(saved, below)
            if left < top:
                copy_matrix(below, above.T)
            copy_matrix(above, saved.T)


@kernel
def permute_rows(a: Matrix, targets: Pointer) -> None:
    """Move each row to its target, which is destroyed. A row whose target is negative may end anywhere."""
    for row in range(a.rows):
        while targets[row] >= 0 and targets[row] != row:
            other = targets[row]
            for column in range(0, a.columns, lanes_of(a.data)):
                here, there, left = a.at(row, column), a.at(other, column), a.columns - column
                moved = load_first(here, left)
                store_first(here, load_first(there, left), left)
                store_first(there, moved, left)
            targets[row] = targets[other]
            targets[other] = other
