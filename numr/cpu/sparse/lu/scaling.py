"""Equilibration by powers of two, which round nothing.

Each sweep divides every row and column by the square root of the sum of its magnitudes (Ruiz's method).
That keeps a symmetric matrix symmetric, and finds a dominant diagonal that bad scaling had hidden, where
scaling by the greatest elements does not.
"""

from __future__ import annotations

import math
from typing import Any

from numr.contract import DType, float64, int32, int64
from numr.cpu.jit import Entry, Pointer, Scratch, Tensor, kernel, staged
from numr.cpu.simd import bit_cast, size_of, sqrt
from numr.cpu.sparse.lu.blocks import scaled
from numr.cpu.threads.workspace import open_workspace

_EXPONENT_BITS = 0x7FF << 52
_EVEN_ENOUGH = 2.0


def equilibrate(dtype: DType) -> Entry:
    return Entry(_equilibrate, Scratch, int, int64, int32, dtype, float64, dtype)


@kernel
def _equilibrate(
    scratch: Tensor, sweeps: int, indptr: Tensor, indices: Tensor, a: Tensor, scales: Tensor, out: Tensor
) -> int:
    """Write the scales of the rows and then of the columns, and the scaled values."""
    size = indptr.shape[0] - 1
    sums, space = open_workspace(scratch).take(scales.data, 2 * size)
    if space.is_short:
        return space.request
    of_rows, of_columns = scales.data, scales.data + size
    for line in range(2 * size):
        scales.data[line], sums[line] = 1.0, 0.0
    for _ in range(sweeps):
        for column in range(size):
            total = 0.0
            for at in range(indptr.data[column], indptr.data[column + 1]):
                row, value = indices.data[at], a.data[at]
                magnitude = float(max(abs(value.real), abs(value.imag))) * (of_rows[row] * of_columns[column])
                total += magnitude
                sums[row] += magnitude
            sums[size + column] = total
        if not _rescale(scales.data, sums, 2 * size, _widest_scale(a.data)):
            break
    for line in range(2 * size):
        scales.data[line] = _nearest_power_of_two(scales.data[line])
    for column in range(size):
        for at in range(indptr.data[column], indptr.data[column + 1]):
            out.data[at] = scaled(a.data[at], of_rows[indices.data[at]] * of_columns[column])
    return 0


@kernel
def _rescale(scales: Pointer, sums: Pointer, count: int, widest: float) -> bool:
    """Clear `sums`, and return whether any was so far from 1 that another sweep is worth while."""
    is_uneven = False
    for line in range(count):
        total = sums[line] if sums[line] > 0 else 1.0
        scales[line], sums[line] = min(max(scales[line] / sqrt(total), 1 / widest), widest), 0.0
        is_uneven |= (total > _EVEN_ENOUGH) | (total < 1 / _EVEN_ENOUGH)
    return is_uneven


@staged
def _nearest_power_of_two(scale: Any) -> Any:
    return bit_cast(bit_cast(scale * math.sqrt(2), int64) & _EXPONENT_BITS, float64)


@staged
def _widest_scale(like: Pointer) -> Any:
    """The product of two scales is then a normal number of this precision."""
    return 2.0**63 if size_of(like[0].real) == 4 else 2.0**511
