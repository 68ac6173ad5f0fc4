"""Copies between a symmetric matrix and its rows above the diagonal, laid end to end."""

from __future__ import annotations

from numr.contract import DType
from numr.cpu.gemm.copying import copy_matrix
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.jit import Entry, Pointer, Tensor, inline, kernel
from numr.cpu.simd import size_of

_BAND_ROWS, _MIRRORED_ROWS = 128, 8


def squareform(dtype: DType) -> Entry:
    return Entry(_squareform, dtype, dtype)


@kernel
def _squareform(x: Tensor, out: Tensor) -> None:
    size = size_of(x.data)
    if x.ndim == 1:
        _spread(x.data, x.strides[0] // size, Matrix(out.data, out.shape[0], out.shape[0], out.shape[0], 1))
    else:
        _condense(
            Matrix(x.data, x.shape[0], x.shape[0], x.strides[0] // size, x.strides[1] // size), out.data
        )


@inline
def _condense(matrix: Matrix, vector: Pointer) -> None:
    for row in range(matrix.rows - 1):
        count = matrix.rows - row - 1
        copy_matrix(Matrix(vector, 1, count, count, 1), matrix.block(row, row + 1, 1, count))
        vector += count


@inline
def _spread(vector: Pointer, stride: int, out: Matrix) -> None:
    order = out.rows
    for top in range(0, order, _BAND_ROWS):
        bottom = min(order, top + _BAND_ROWS)
        copy_matrix(out.block(top, 0, bottom - top, top), out.block(0, top, top, bottom - top).T)
        for first in range(top, bottom, _MIRRORED_ROWS):
            rows = min(_MIRRORED_ROWS, bottom - first)
            copy_matrix(out.block(first, top, rows, first - top), out.block(top, first, first - top, rows).T)
            for row in range(first, first + rows):
                for column in range(first, row):
                    out[row, column] = out[column, row]
                out[row, row], count = 0, order - row - 1
                copy_matrix(out.block(row, row + 1, 1, count), Matrix(vector, 1, count, 0, stride))
                vector += count * stride
