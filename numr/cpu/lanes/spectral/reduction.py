"""Householder reduction of scaled matrices to real tridiagonal or bidiagonal form, and the way back.

Element `i` of an off-diagonal joins `i - 1` with `i`, and element 0 is zero.
"""

from __future__ import annotations

from typing import Any

from numr.cpu.jit import Variable, when
from numr.cpu.lanes.matrices import Lanes, span, span_down
from numr.cpu.lanes.numbers import Running, add_product, choose, conjugate
from numr.cpu.lanes.qr import reflect
from numr.cpu.lanes.spectral.scaling import limits_of
from numr.cpu.lanes.spectral.views import View
from numr.cpu.simd import multiply_add, select, sqrt, squared_modulus


def tridiagonalise(a: View, diagonal: Lanes, off: Lanes, taus: Lanes, work: Lanes) -> None:
    """Reduce the lower triangle of a Hermitian matrix. The reflectors are left in `a.below_first_row`."""
    off[0] = 0
    for at in span(0, a.rows - 1):
        off[at + 1] = _make_reflector(a.below_first_row, at, taus)
        with _if_reflects(a.below_first_row, at):
            _reflect_both_sides(a, at, taus[at], work)
    for at in span(0, a.rows):
        diagonal[at] = a[at, at].real


def bidiagonalise(a: View, diagonal: Lanes, off: Lanes, left_taus: Lanes, right_taus: Lanes) -> None:
    """Reduce a matrix that is not wide. The reflectors are left in `a` and in `a.T.below_first_row`."""
    off[0] = 0
    for at in span(0, a.columns):
        diagonal[at] = _eliminate(a, at, left_taus)
        with when(at + 1 < a.columns):
            off[at + 1] = _eliminate(a.T.below_first_row, at, right_taus)


def embed(target: View, square: View) -> None:
    """Fill `target` with the identity, but for a real square in its leading corner."""
    for row in span(0, target.rows):
        for column in span(0, target.columns):
            target[row, column] = 0
    for at in span(square.rows, target.columns):
        target[at, at] = 1
    for row in span(0, square.rows):
        for column in span(0, square.rows):
            # The sign of a zero depends on how long the other lanes kept rotating, and adding 0 clears it.
            target[row, column] = square[row, column] + 0


def transform_back(target: View, reflectors: View, taus: Lanes, count: Any) -> None:
    """Multiply `target` by the product of `count` reflectors."""
    for at in span_down(0, count):
        with _if_reflects(reflectors, at):
            reflect(reflectors, at, taus[at], target, 0)


def _if_reflects(a: View, at: Any) -> Any:
    """A single real element needs no reflector."""
    return when(a.is_complex or at + 1 < a.rows)


def _eliminate(a: View, at: Any, taus: Lanes) -> Any:
    """Clear a column below its diagonal, and return what is left on it."""
    beta = _make_reflector(a, at, taus)
    with _if_reflects(a, at):
        reflect(a, at, conjugate(taus[at]), a, at + 1)
    return beta


def _make_reflector(a: View, at: Any, taus: Lanes) -> Any:
    """Put `v` in a column from its diagonal down, and return the real `beta`.

    Unlike QR's, it need not scale: a tail whose squares underflow is far below rounding, and is dropped.
    """
    head = a[at, at]
    result = Variable(head.real)
    with _if_reflects(a, at):
        tail = Variable(head.imag * head.imag if a.is_complex else a.zero)
        for row in span(at + 1, a.rows):
            tail.value += squared_modulus(a[row, at])
        is_needed = tail.value > limits_of(a)[1]
        length = sqrt(multiply_add(head.real, head.real, tail.value))
        beta = select(head.real < 0, length, -length)
        gap = head - beta
        inverse = conjugate(gap) * (1 / squared_modulus(gap)) if a.is_complex else 1 / gap
        factor = choose(is_needed, inverse, 0)
        for row in span(at + 1, a.rows):
            a[row, at] *= factor
        a[at, at], taus[at] = 1, choose(is_needed, -gap / beta, 0)
        result.value = select(is_needed, beta, head.real)
    return result.value


def _reflect_both_sides(a: View, at: Any, tau: Any, w: Lanes) -> None:
    """Replace the triangle after column `at` with Hᴴ A H, which is A - v wᴴ - w vᴴ."""
    start = at + 1
    for row in span(start, a.rows):
        own = a[row, at]
        total = Running(own * a[row, row].real)
        for column in span(start, row):
            total.value = add_product(total.value, a[row, column], a[column, at])
            w[column] = add_product(w[column], conjugate(a[row, column]), own)
        w[row] = total.value
    form = Variable(a.zero.real)
    for row in span(start, a.rows):
        form.value += (conjugate(a[row, at]) * w[row]).real
    correction = -0.5 * squared_modulus(tau) * form.value
    for row in span(start, a.rows):
        w[row] = add_product(w[row] * tau, a[row, at], correction)
        own_v, own_w = -a[row, at], -w[row]
        for column in span(start, row + 1):
            half_done = add_product(a[row, column], own_v, conjugate(w[column]))
            a[row, column] = add_product(half_done, own_w, conjugate(a[column, at]))
