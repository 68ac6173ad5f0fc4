"""Equilibration by powers of two, which round nothing.

Each sweep divides every row and column by the square root of its greatest element (Ruiz's method).
That keeps a symmetric matrix symmetric, and so a dominant diagonal stays a fit choice of pivots.
"""

from __future__ import annotations

from typing import Any

from numr.contract import DType, float64, int32, int64
from numr.cpu.jit import Entry, Pointer, Scratch, Tensor, inline, kernel, staged
from numr.cpu.simd import bit_cast, size_of
from numr.cpu.sparse.lu.blocks import scaled
from numr.cpu.threads.workspace import open_workspace

_FRACTION_BITS, _EXPONENT_BIAS = 52, 1023


def equilibrate(dtype: DType) -> Entry:
    return Entry(_equilibrate, Scratch, int, int64, int32, dtype, float64, dtype)


@kernel
def _equilibrate(
    scratch: Tensor, sweeps: int, indptr: Tensor, indices: Tensor, a: Tensor, scales: Tensor, out: Tensor
) -> int:
    """Write the scales of the rows and then of the columns, and the scaled values."""
    size = indptr.shape[0] - 1
    greatest, space = open_workspace(scratch).take(scales.data, 2 * size)
    if space.is_short:
        return space.request
    of_rows, of_columns = scales.data, scales.data + size
    for line in range(2 * size):
        scales.data[line], greatest[line] = 1.0, 0.0
    for _ in range(sweeps):
        for column in range(size):
            best = 0.0
            for at in range(indptr.data[column], indptr.data[column + 1]):
                row, value = indices.data[at], a.data[at]
                magnitude = float(max(abs(value.real), abs(value.imag))) * (of_rows[row] * of_columns[column])
                best, greatest[row] = max(best, magnitude), max(greatest[row], magnitude)
            greatest[size + column] = best
        if not _rescale(scales.data, greatest, 2 * size, _widest_scale(a.data)):
            break
    for column in range(size):
        for at in range(indptr.data[column], indptr.data[column + 1]):
            out.data[at] = scaled(a.data[at], of_rows[indices.data[at]] * of_columns[column])
    return 0


@kernel
def _rescale(scales: Pointer, greatest: Pointer, count: int, widest: float) -> bool:
    """Clear `greatest`, and return whether any line was so far from 1 that another sweep is worth while."""
    farthest = 0
    for line in range(count):
        shift = _halved_exponent(greatest[line]) if greatest[line] > 0 else 0
        scales[line] = min(max(scales[line] * _power_of_two(-shift), 1 / widest), widest)
        greatest[line], farthest = 0.0, max(farthest, abs(shift))
    return farthest > 1


@inline
def _halved_exponent(magnitude: float) -> int:
    return ((_bits(magnitude) >> _FRACTION_BITS) - _EXPONENT_BIAS + 1) >> 1


@staged
def _bits(magnitude: Any) -> Any:
    return bit_cast(magnitude, int64)


@staged
def _power_of_two(exponent: int) -> Any:
    return bit_cast((exponent + _EXPONENT_BIAS) << _FRACTION_BITS, float64)


@staged
def _widest_scale(like: Pointer) -> Any:
    """The product of two scales is then a normal number of this precision."""
    return 2.0**63 if size_of(like[0].real) == 4 else 2.0**511
