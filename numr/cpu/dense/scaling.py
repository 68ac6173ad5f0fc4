"""Keeping a matrix clear of overflow and underflow, by powers of two, which round nothing."""

from __future__ import annotations

import math
from typing import Any

from numr.contract import float64, int64
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.jit import Const, Pointer, Variable, inline, kernel, loop, shared, staged, when
from numr.cpu.simd import (
    as_reals,
    bit_cast,
    cast,
    holds_complex,
    lanes_of,
    load,
    load_first,
    max_lanes,
    multiply_add,
    select,
    size_of,
    splat,
    store,
    store_first,
    sum_lanes,
)

_NAN = math.nan
_FRACTION_BITS, _EXPONENT_BIAS = 52, 1023


@staged
def epsilon_of(like: Any) -> Any:
    """Return the gap between 1 and the next number of this precision, as a float64."""
    return 2.0**-23 if _is_single(like) else 2.0**-52


@staged
def _is_single(like: Any) -> Const:
    return size_of(like) == (8 if holds_complex(like) else 4)


@kernel
def largest_entry(a: Matrix) -> float:
    """Return the greatest |re| or |im| as a float64, or NaN if any element is NaN or infinite."""
    if a.column_stride != 1 or a.columns == 1:
        a = a.T
    parts, largest, poison = 2 if holds_complex(a.data) else 1, 0.0, 0.0
    run = a.columns if a.column_stride == 1 else 1
    for row in range(a.rows):
        for column in range(0, a.columns, max(run, 1)):
            size = largest_real(as_reals(a.at(row, column)), parts * run)
            largest, poison = max(largest, size), poison + 0.0 * size
    return largest + poison


@staged
def largest_real(data: Pointer, count: int) -> Any:
    """As `largest_entry`, for consecutive reals."""
    lanes = lanes_of(data)
    largest, poison = Variable(splat(0, data)), Variable(splat(0, data))

    def take(vector: Any) -> None:
        largest.value = select(abs(vector) > largest.value, abs(vector), largest.value)
        poison.value = multiply_add(vector, 0, poison.value)

    whole = count & -lanes
    with loop(0, whole, lanes) as at:
        take(load(data + at))
    with when(whole < count):
        take(load_first(data + whole, count - whole))
    return cast(max_lanes(largest.value) + sum_lanes(poison.value), float64)


@staged
def unit_scale(largest: Any, like: Any) -> Any:
    """Return the power of two that brings the finite `largest` to about 1, as a float64.

    It and its reciprocal are normal numbers in the precision of `like`.
    """
    most = 126 if _is_single(like) else 1022
    exponent = (bit_cast(cast(largest, float64), int64) >> _FRACTION_BITS) - _EXPONENT_BIAS
    exponent = select(exponent > most, most, select(exponent < -most, -most, exponent))
    return bit_cast((_EXPONENT_BIAS - exponent) << _FRACTION_BITS, float64)


@inline
def safe_scale(largest: float, like: Any) -> float:
    """As `unit_scale`, but 1 if the matrix is far enough from overflow and underflow as it is."""
    bound = 2.0**20 if _is_single(like) else 2.0**200
    return 1.0 if largest == 0 or 1 / bound < largest < bound else unit_scale(largest, like)


@kernel
def scale_matrix(a: Matrix, factor: float) -> None:
    """Multiply by a real number. The rows or the columns must be contiguous."""
    if a.column_stride != 1:
        a = a.T
    for row in range(a.rows):
        scale_reals(as_reals(a.at(row, 0)), a.columns * (2 if holds_complex(a.data) else 1), factor)


@staged
def scale_reals(data: Pointer, count: int, factor: Any) -> None:
    whole = count & -lanes_of(data)
    with loop(0, whole, lanes_of(data)) as at:
        store(data + at, load(data + at) * factor)
    with when(whole < count):
        store_first(data + whole, load_first(data + whole, count - whole) * factor, count - whole)


@shared
def fill_with_nan(a: Matrix) -> None:
    for row in range(a.rows):
        for column in range(a.columns):
            parts = as_reals(a.at(row, column))
            parts[0] = _NAN
            parts[1 if holds_complex(a.data) else 0] = _NAN
