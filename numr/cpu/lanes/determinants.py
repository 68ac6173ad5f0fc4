"""Determinants, one in each lane. The product keeps its exponent apart, so that it cannot overflow."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from numr.contract import DType, int32, real_dtype
from numr.cpu.dense.scaling import epsilon_of
from numr.cpu.jit import Entry, Variable
from numr.cpu.lanes.frame import Group, Shapes, Stack, lanes_entry
from numr.cpu.lanes.lu import Step
from numr.cpu.lanes.matrices import Lanes, span
from numr.cpu.lanes.numbers import (
    Divisor,
    Running,
    choose,
    conjugate,
    constant,
    exponent_of,
    greater,
    is_split,
    is_zero,
    largest_part,
    times_power_of_two,
    unit_scale,
)
from numr.cpu.lanes.pulling import pull_through_lu
from numr.cpu.lanes.triangular import find_bad_pivot
from numr.cpu.map.loops import on_vectors
from numr.cpu.simd import cast, copysign, select, sqrt, squared_modulus
from numr.scalar.elements import record
from numr.scalar.logarithm import log_of_sum


def det(dtype: DType, shapes: Shapes) -> Entry:
    return lanes_entry(_det, [dtype], [dtype], shapes=shapes)


def slogdet(dtype: DType, shapes: Shapes) -> Entry:
    real = real_dtype(dtype)
    return lanes_entry(partial(_slogdet, real), [dtype], [dtype, real], shapes=shapes)


def det_factored(dtype: DType, shapes: Shapes) -> Entry:
    """In place of the matrix, this and those below take its LU factors and a column of swaps."""
    return lanes_entry(_det, [dtype, int32], [dtype], shapes=shapes)


def slogdet_factored(dtype: DType, shapes: Shapes) -> Entry:
    real = real_dtype(dtype)
    return lanes_entry(partial(_slogdet, real), [dtype, int32], [dtype, real], shapes=shapes)


def cofactors(dtype: DType, shapes: Shapes, is_relative: bool) -> Entry:
    """By the method of `dense/pulling/determinants.py`."""
    return lanes_entry(partial(_cofactors, is_relative), [dtype, int32], [dtype], shapes=shapes)


def _det(group: Group, *stacks: Stack) -> None:
    *given, out = stacks
    matrix, mantissa, exponent = _determinant(group, *given)
    matrix[0] = choose(is_zero(mantissa), 0, times_power_of_two(mantissa, exponent))
    group.write(out, matrix)


def _slogdet(real: DType, group: Group, *stacks: Stack) -> None:
    *given, signs, logarithms = stacks
    (matrix, mantissa, exponent), logarithm = _determinant(group, *given), group.take(1, 1)
    if is_split(mantissa):
        size = sqrt(squared_modulus(mantissa))
        sign = mantissa / size
    else:
        size = abs(mantissa)
        sign = select(size > 0, copysign(1, mantissa), size)
    log = record(lambda x, octaves: log_of_sum(x, None, exponent=octaves), real, real)
    matrix[0] = choose(size == 0, 0, sign)
    (logarithm[0],) = on_vectors(log, group.lanes)(size, cast(exponent, size))
    group.write(signs, matrix)
    group.write(logarithms, logarithm)


def _determinant(group: Group, a: Stack, piv: Stack | None = None) -> tuple[Lanes, Any, Any]:
    """Return a matrix that may be overwritten, and `_product_of_pivots`."""
    matrix, swaps = group.read(a), None if piv is None else group.read_integers(piv)

    def pivot_at(at: Any) -> tuple[Any, Any]:
        group.prefetch_row(at)
        if swaps is not None:
            return matrix[at, at], swaps[at]
        step = Step(matrix, at)
        return step.pivot, step.pivot_row

    return matrix, *_product_of_pivots(matrix, pivot_at)


def _product_of_pivots(matrix: Lanes, pivot_at: Callable[[Any], tuple[Any, Any]]) -> tuple[Any, Any]:
    """Return the determinant as a number of about 1, and the power of two that multiplies it."""
    one = constant(1, matrix.zero)
    mantissa, exponent = Running(one), Variable(exponent_of(one.real))

    def normalised(number: Any) -> Any:
        scale = unit_scale(largest_part(number))
        exponent.value -= exponent_of(scale)
        return number * scale

    for at in span(0, matrix.rows):
        pivot, row = pivot_at(at)
        factor = normalised(choose(row == at, pivot, -pivot))
        mantissa.value = normalised(mantissa.value * factor)
    return mantissa.value, exponent.value


def _cofactors(is_relative: bool, group: Group, lu: Stack, piv: Stack, out: Stack) -> None:
    factors, swaps = group.read(lu), group.read_integers(piv)
    result = group.take(factors.rows, factors.rows, factors.is_complex)
    result.fill(0)
    if is_relative:
        group.report(find_bad_pivot(factors)[0], factors.zero.real - 1, 1)
        for at in span(0, factors.rows):
            result[at, at] = Divisor(factors[at, at]).into(constant(1, factors.zero))
    else:
        _take_out_pivots(factors, swaps, result)
    if factors.is_complex:
        for at in span(0, factors.size):
            factors[at] = conjugate(factors[at])
    pull_through_lu(result, factors, swaps)
    group.write(out, result)


def _take_out_pivots(factors: Lanes, swaps: Lanes, others: Lanes) -> None:
    zero_rows = Variable(factors.zero.real)
    for at in span(0, factors.rows):
        largest = Variable(factors.zero.real)
        for column in span(at + 1, factors.rows):
            largest.value = greater(largest.value, largest_part(factors[at, column]))
        pivot = choose(is_zero(factors[at, at]), largest.value * epsilon_of(factors.data), factors[at, at])
        others[at, at] = is_empty = select(is_zero(pivot), 1, factors.zero.real)
        factors[at, at] = pivot + is_empty
        zero_rows.value += is_empty
    mantissa, exponent = _product_of_pivots(factors, lambda at: (factors[at, at], swaps[at]))
    for at in span(0, factors.rows):
        pivot = factors[at, at]
        scale, divisor = unit_scale(largest_part(pivot)), Divisor(pivot)
        product = times_power_of_two(Divisor(pivot * scale).into(mantissa), exponent + exponent_of(scale))
        others[at, at] = choose(zero_rows.value > others[at, at].real, 0, product)
        for column in span(at + 1, factors.rows):
            factors[at, column] = divisor.into(factors[at, column])
        factors[at, at] = 1
