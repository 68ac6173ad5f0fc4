"""Householder QR, one matrix in each lane."""

from __future__ import annotations

from typing import Any

from numr.contract import DType
from numr.cpu.jit import Entry, Variable
from numr.cpu.lanes.frame import Group, Shapes, Stack, lanes_entry
from numr.cpu.lanes.matrices import Lanes, lesser, span, span_down, strips
from numr.cpu.lanes.numbers import (
    Running,
    add_product,
    choose,
    conjugate,
    greater,
    is_zero,
    largest_part,
    unit_scale,
)
from numr.cpu.simd import copysign, sqrt, squared_modulus


def qr(dtype: DType, shapes: Shapes, outputs: int) -> Entry:
    return lanes_entry(_qr, [dtype], [dtype] * outputs, shapes=shapes)


def _qr(group: Group, a: Stack, *outputs: Stack) -> None:
    matrix = group.read(a)
    taus = group.take(lesser(matrix.rows, matrix.columns), 1, matrix.is_complex)
    for at in span(0, taus.rows):
        group.prefetch_row(at)
        taus[at] = tau = _make_reflector(matrix, at)
        reflect(matrix, at, conjugate(tau), matrix, at + 1)
    if len(outputs) == 2:
        unitary = group.take(matrix.rows, outputs[0].columns, matrix.is_complex)
        unitary.make_identity()
        for at in span_down(0, taus.rows):
            reflect(matrix, at, taus[at], unitary, at)
        group.write(outputs[0], unitary)
    for row in span(1, outputs[-1].rows):
        for column in span(0, lesser(row, matrix.columns)):
            matrix[row, column] = 0
    group.write(outputs[-1], matrix)


def _make_reflector(matrix: Lanes, at: Any) -> Any:
    """Put `beta` on the diagonal and the tail of `v` below it, and return `tau`, as the large route does."""
    head, largest = matrix[at, at], Variable(matrix.zero.real)
    is_reduced = Variable(head.imag == 0)  # a complex head is reflected even alone, to make it real
    for row in span(at + 1, matrix.rows):
        largest.value = greater(largest.value, largest_part(matrix[row, at]))
        is_reduced.value &= is_zero(matrix[row, at])
    scale = unit_scale(greater(largest.value, largest_part(head)))
    scaled = head * scale
    squares = Variable(squared_modulus(scaled))
    for row in span(at + 1, matrix.rows):
        squares.value += squared_modulus(matrix[row, at] * scale)
    # Opposite in sign to the head, so that nothing cancels.
    beta = -copysign(sqrt(squares.value), head.real)
    gap = scaled - beta
    factor = choose(is_reduced.value, 0, conjugate(gap) / squared_modulus(gap))
    for row in span(at + 1, matrix.rows):
        matrix[row, at] = matrix[row, at] * scale * factor
    matrix[at, at] = choose(is_reduced.value, head, beta / scale)
    return choose(is_reduced.value, 0, -gap / beta)


def reflect(reflectors: Lanes, at: Any, tau: Any, other: Lanes, start: Any) -> None:
    """Multiply the columns of `other` from `start` on by I - tau v vᴴ, with `v` from column `at`."""
    for columns in strips(start, other.columns):
        sums = [Running(other[at, column]) for column in columns]
        for row in span(at + 1, other.rows):
            element = conjugate(reflectors[row, at])
            for column, total in zip(columns, sums, strict=True):
                total.value = add_product(total.value, element, other[row, column])
        factors = [total.value * -tau for total in sums]
        for column, factor in zip(columns, factors, strict=True):
            other[at, column] += factor
        for row in span(at + 1, other.rows):
            element = reflectors[row, at]
            for column, factor in zip(columns, factors, strict=True):
                other[row, column] = add_product(other[row, column], element, factor)
