"""One step of iterative refinement, but for the solve."""

from __future__ import annotations

import math

from numr.contract import DType, float64, int32, int64
from numr.cpu.dense.triangular.pivots import is_finite
from numr.cpu.jit import Entry, Pointer, Scratch, Tensor, inline, kernel, record
from numr.cpu.simd import conj, multiply_add, select, taxicab_modulus
from numr.cpu.threads.workspace import open_workspace


@record
class _Operator:
    size: int
    indptr: Pointer
    indices: Pointer
    values: Pointer
    is_transposed: bool
    is_conjugated: bool


def residual(dtype: DType) -> Entry:
    return Entry(_residual, Scratch, int, int, int64, int32, dtype, dtype, dtype, dtype, float64)


def add_to(dtype: DType) -> Entry:
    return Entry(_add_to, dtype, dtype)


@kernel
def _add_to(target: Tensor, other: Tensor) -> None:
    for at in range(target.shape[0] * target.shape[1]):
        target.data[at] += other.data[at]


@kernel
def _residual(
    scratch: Tensor,
    is_transposed: int,
    is_conjugated: int,
    indptr: Tensor,
    indices: Tensor,
    a: Tensor,
    b: Tensor,
    x: Tensor,
    r: Tensor,
    errors: Tensor,
) -> int:
    """Write `b - A x`, and the worst column's backward errors: in norm, and element by element.

    A is compressed by columns, and the others are row-major. A column of `b` that is not finite is passed
    over. If only `x` is not, the error in norm is infinite.
    """
    size, columns = b.shape[0], b.shape[1]
    vectors, space = open_workspace(scratch).take_each(a.data, size, 2)
    sums, space = space.take_each(errors.data, size, 2)
    if space.is_short:
        return space.request
    operator = _Operator(size, indptr.data, indices.data, a.data, is_transposed != 0, is_conjugated != 0)
    known, rest, bounds = vectors[0], vectors[1], sums[0]
    norm, in_norm, by_elements = _norm(operator, sums[1]), 0.0, 0.0
    for column in range(columns):
        largest_x, largest_b, largest_r = 0.0, 0.0, 0.0
        is_x_finite, is_b_finite = True, True
        for row in range(size):
            known[row], rest[row] = x.data[row * columns + column], b.data[row * columns + column]
            bounds[row] = taxicab_modulus(rest[row])
            largest_x, largest_b = max(largest_x, taxicab_modulus(known[row])), max(largest_b, bounds[row])
            is_x_finite, is_b_finite = is_x_finite & is_finite(known[row]), is_b_finite & is_finite(rest[row])
        _subtract_product(operator, known, rest, bounds)
        for row in range(size):
            r.data[row * columns + column] = rest[row]
            left = float(taxicab_modulus(rest[row]))
            largest_r = max(largest_r, left)
            if left > by_elements * bounds[row]:
                by_elements = left / bounds[row]
        if is_b_finite and not is_x_finite:
            in_norm = math.inf
        elif largest_r > 0:
            in_norm = max(in_norm, largest_r / (norm * largest_x + largest_b))
    errors.data[0], errors.data[1] = in_norm, by_elements
    return 0


@inline
def _norm(a: _Operator, sums: Pointer) -> float:
    for row in range(a.size):
        sums[row] = 0.0
    for column in range(a.size):
        for at in range(a.indptr[column], a.indptr[column + 1]):
            sums[column if a.is_transposed else a.indices[at]] += taxicab_modulus(a.values[at])
    norm = 0.0
    for row in range(a.size):
        norm = max(norm, sums[row])
    return norm


@inline
def _subtract_product(a: _Operator, x: Pointer, rest: Pointer, bounds: Pointer) -> None:
    for line in range(a.size):
        for at in range(a.indptr[line], a.indptr[line + 1]):
            row, column = (line, int(a.indices[at])) if a.is_transposed else (int(a.indices[at]), line)
            value = select(a.is_conjugated, conj(a.values[at]), a.values[at])
            rest[row] = multiply_add(-value, x[column], rest[row])
            bounds[row] += float(taxicab_modulus(value)) * taxicab_modulus(x[column])
