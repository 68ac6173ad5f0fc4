"""Whether balancing has ruined eigenvectors, whose errors can grow by the ratio of its scales."""

from __future__ import annotations

from numr.cpu.dense.scaling import epsilon_of, largest_entry, unit_scale
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.jit import Pointer, inline, kernel
from numr.cpu.simd import cast, sqrt, taxicab_modulus

#: About the error of an eigenvector of the balanced matrix, in epsilons.
_USUAL_ERROR = 16


@inline
def could_be_ruined(scales: Pointer, count: int) -> bool:
    least, greatest = float(scales[0]), float(scales[0])
    for at in range(count):
        least, greatest = min(least, scales[at]), max(greatest, scales[at])
    return _USUAL_ERROR * sqrt(epsilon_of(scales)) * greatest > least


@kernel
def is_ruined(a: Matrix, values: Matrix, v: Matrix, spare: Pointer) -> bool:
    """Whether A V x and V Λ x share under half of their digits, for one x. `spare` holds two columns."""
    mixed, stretched = spare, spare + v.rows
    scale = cast(unit_scale(largest_entry(a), spare), values[0, 0].real)
    for row in range(v.rows):
        mixed[row] = stretched[row] = 0
    for column in range(v.columns):
        weight, value = 1 + column * 7919 % 101 / 101, values[column, 0] * scale
        for row in range(v.rows):
            mixed[row] += v[row, column] * weight
            stretched[row] += v[row, column] * weight * value
    error, norm = 0.0, 0.0
    for row in range(v.rows):
        residual, size = stretched[row], 0.0
        for column in range(v.rows):
            element = a[row, column] * scale
            residual, size = residual - element * mixed[column], size + taxicab_modulus(element)
        error, norm = max(error, taxicab_modulus(residual)), max(norm, size)
    return error > sqrt(epsilon_of(spare)) * norm
