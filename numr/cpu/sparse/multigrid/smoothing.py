"""The step of Jacobi's iteration that smooths a tentative prolongator: P = (I - ω J) T."""

from __future__ import annotations

from typing import Any

from numr.contract import DType, float32, float64, int32
from numr.cpu.dense.triangular.pivots import is_finite, reciprocal
from numr.cpu.jit import Entry, Pointer, kernel, staged
from numr.cpu.jit.types import is_complex
from numr.cpu.simd import cast, multiply_add, select, sqrt, squared_modulus, taxicab_modulus
from numr.cpu.sparse.multigrid.rows import Rows, RowsOf, entry

#: Taking this from the eigenvalues, which start at 0, makes the largest stand out sooner.
_SHIFT = 0.5


def filtered(dtype: DType) -> Entry:
    return entry(_filtered, RowsOf(dtype), dtype, float32, float, dtype, int, dtype)


def scaled(dtype: DType) -> Entry:
    return entry(_scaled, RowsOf(dtype), dtype, int, dtype)


def radius(dtype: DType) -> Entry:
    return entry(_radius, RowsOf(dtype), dtype, int, dtype, dtype, float64)


def smooth(dtype: DType) -> Entry:
    return entry(_smooth, RowsOf(dtype), float, RowsOf(dtype), int, RowsOf(dtype), int32)


@kernel
def _filtered(
    a: Rows, diagonal: Pointer, strengths: Pointer, theta: float, b: Pointer, longest: int, j: Pointer
) -> None:
    """Write J's values, without the weak entries, which would widen P for no gain.

    They join the diagonal so that J b stays as small as A b. A row with over `longest` entries gives zeros.
    """
    zero = cast(0, j)
    for row in range(a.count):
        first, last = a.first(row), a.last(row)
        weak, strong, middle, unit = zero, zero.real, -1, reciprocal(diagonal[row] * b[row])
        for at in range(first, last):
            term, is_strong = unit * a.values[at] * b[a.columns[at]], strengths[at] > theta
            weak += select(is_strong, zero, term)
            strong += select(is_strong, _magnitude(term), zero.real)
            middle = select(a.columns[at] == row, at, middle)
        share = reciprocal(max(_magnitude(weak), strong))
        is_smoothed = (strong > 0) & (last - first <= longest) & is_finite(share * weak + strong)
        scale = select(is_smoothed, share * unit * b[row], zero)
        for at in range(first, last):
            j[at] = select(strengths[at] > theta, scale, zero) * a.values[at]
        if is_smoothed:
            j[middle] = share * weak


@staged
def _magnitude(value: Any) -> Any:
    """As `modulus`, and quicker, for a value of moderate size."""
    return sqrt(squared_modulus(value)) if is_complex(value.type) else abs(value)


@kernel
def _scaled(a: Rows, diagonal: Pointer, longest: int, j: Pointer) -> None:
    """As `_filtered` with every entry kept, since no diagonal makes up for them on several candidates."""
    for row in range(a.count):
        is_smoothed = (diagonal[row] != 0) & (a.last(row) - a.first(row) <= longest)
        scale = select(is_smoothed, reciprocal(diagonal[row]), cast(0, j))
        for at in range(a.first(row), a.last(row)):
            j[at] = scale * a.values[at]


@kernel
def _radius(j: Rows, diagonal: Pointer, steps: int, x: Pointer, y: Pointer, out: Pointer) -> None:
    """Estimate J's largest eigenvalue from below, by the power method in the norm of the diagonal."""
    state = 1
    for row in range(j.count):
        state = (state * 1664525 + 1013904223) & 0xFFFFFFFF
        size = float(taxicab_modulus(diagonal[row]))
        x[row] = select(size > 0, (state * 2.0**-32 - 0.5) / sqrt(size), 0.0)
    for _ in range(steps):
        for row in range(j.count):
            total = x[row] * cast(-_SHIFT, x)
            for at in range(j.first(row), j.last(row)):
                total = multiply_add(j.values[at], x[j.columns[at]], total)
            y[row] = total
        x, y = y, x
    before, after = 0.0, 0.0
    for row in range(j.count):
        weight = float(taxicab_modulus(diagonal[row]))
        before, after = before + weight * squared_modulus(y[row]), after + weight * squared_modulus(x[row])
    out[0] = _SHIFT + sqrt(after / before)


@kernel
def _smooth(j: Rows, omega: float, t: Rows, width: int, p: Rows, places: Pointer) -> int:
    """Write P, and return whether it did not fit."""
    for column in range(width):
        places[column] = -1
    end = p.starts[0] = 0
    for row in range(j.count):
        begin = end
        if end + t.last(row) - t.first(row) > p.capacity:
            return 1
        for at in range(t.first(row), t.last(row)):
            places[t.columns[at]], p.columns[end], p.values[end] = end, t.columns[at], t.values[at]
            end += 1
        for link in range(j.first(row), j.last(row)):
            if j.values[link] != 0:
                other, weight = j.columns[link], j.values[link] * cast(-omega, j.values)
                for at in range(t.first(other), t.last(other)):
                    column = t.columns[at]
                    if places[column] >= begin:
                        p.values[places[column]] += weight * t.values[at]
                    elif end < p.capacity:
                        places[column], p.columns[end], p.values[end] = end, column, weight * t.values[at]
                        end += 1
                    else:
                        return 1
        p.starts[row + 1] = end
    return 0
