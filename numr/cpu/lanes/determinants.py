"""Determinants, one in each lane. The product keeps its exponent apart, so that it cannot overflow."""

from __future__ import annotations

from functools import partial
from typing import Any

from numr.contract import DType, real_dtype
from numr.cpu.jit import Entry, Variable
from numr.cpu.lanes.frame import Group, Shapes, Stack, lanes_entry
from numr.cpu.lanes.lu import Step
from numr.cpu.lanes.matrices import Lanes, span
from numr.cpu.lanes.numbers import (
    Running,
    choose,
    constant,
    exponent_of,
    is_split,
    is_zero,
    largest_part,
    times_power_of_two,
    unit_scale,
)
from numr.cpu.map.loops import on_vectors
from numr.cpu.simd import cast, copysign, select, sqrt, squared_modulus
from numr.scalar.elements import record
from numr.scalar.logarithm import log_of_sum


def det(dtype: DType, shapes: Shapes) -> Entry:
    return lanes_entry(_det, [dtype], [dtype], shapes=shapes)


def slogdet(dtype: DType, shapes: Shapes) -> Entry:
    real = real_dtype(dtype)
    return lanes_entry(partial(_slogdet, real), [dtype], [dtype, real], shapes=shapes)


def _det(group: Group, a: Stack, out: Stack) -> None:
    matrix = group.read(a)
    mantissa, exponent = _product_of_pivots(group, matrix)
    matrix[0] = choose(is_zero(mantissa), 0, times_power_of_two(mantissa, exponent))
    group.write(out, matrix)


def _slogdet(real: DType, group: Group, a: Stack, signs: Stack, logarithms: Stack) -> None:
    matrix, logarithm = group.read(a), group.take(1, 1)
    mantissa, exponent = _product_of_pivots(group, matrix)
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


def _product_of_pivots(group: Group, matrix: Lanes) -> tuple[Any, Any]:
    """Return the determinant as a number of about 1, and the power of two that multiplies it."""
    one = constant(1, matrix.zero)
    mantissa, exponent = Running(one), Variable(exponent_of(one.real))

    def normalised(number: Any) -> Any:
        scale = unit_scale(largest_part(number))
        exponent.value -= exponent_of(scale)
        return number * scale

    for at in span(0, matrix.rows):
        group.prefetch_row(at)
        step = Step(matrix, at)
        factor = normalised(choose(step.pivot_row == at, step.pivot, -step.pivot))
        mantissa.value = normalised(mantissa.value * factor)
    return mantissa.value, exponent.value
