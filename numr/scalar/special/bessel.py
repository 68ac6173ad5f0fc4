"""The Bessel functions of orders 0 and 1, each as two polynomial pieces.

J and Y are a modulus times the sine of a phase from 8 upward. Below that, J has its two zeros as factors.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from numr.contract import DType
from numr.scalar.approximation import like, padded_square, series, unless
from numr.scalar.exponential import exp
from numr.scalar.floats import FORMATS, at_least, at_most, copysign
from numr.scalar.language import Value, fma, select, sqrt
from numr.scalar.logarithm import log
from numr.scalar.special import bessel_coefficients as fitted
from numr.scalar.special.phases import sine, tamed

Table = Mapping[DType, Sequence[float]]


class _Order(NamedTuple):
    n: int
    zeros: tuple[Table, Table]
    j: Table
    y: Table
    modulus: Table
    phase: Table
    i: Table
    near_i: Table
    far_i: Table
    k: Table
    far_k: Table


_ZERO = _Order(
    0, (fitted.J0_ZERO_SQUARED, fitted.J0_NEXT_ZERO_SQUARED), fitted.J0, fitted.Y0, fitted.MODULUS0,
    fitted.PHASE0, fitted.I0, fitted.NEAR_I0, fitted.FAR_I0, fitted.K0, fitted.FAR_K0,
)  # fmt: skip
_ONE = _Order(
    1, (fitted.J1_ZERO_SQUARED, fitted.J1_NEXT_ZERO_SQUARED), fitted.J1, fitted.Y1, fitted.MODULUS1,
    fitted.PHASE1, fitted.I1, fitted.NEAR_I1, fitted.FAR_I1, fitted.K1, fitted.FAR_K1,
)  # fmt: skip


def j0(x: Value) -> Value:
    return _j(_ZERO, abs(x))


def j1(x: Value) -> Value:
    return _j(_ONE, abs(x)) * copysign(like(x, 1.0), x)


def y0(x: Value) -> Value:
    return _y(_ZERO, x)


def y1(x: Value) -> Value:
    return _y(_ONE, x)


def i0(x: Value) -> Value:
    return _i(_ZERO, abs(x))


def i1(x: Value) -> Value:
    return copysign(_i(_ONE, abs(x)), x)


def i0e(x: Value) -> Value:
    return _scaled_i(_ZERO, abs(x))


def i1e(x: Value) -> Value:
    return copysign(_scaled_i(_ONE, abs(x)), x)


def k0(x: Value) -> Value:
    return select(x > 1.0, _far_k(_ZERO, x) * exp(-x), _near_k(_ZERO, x))


def k1(x: Value) -> Value:
    return select(x > 1.0, _far_k(_ONE, x) * exp(-x), _near_k(_ONE, x))


def k0e(x: Value) -> Value:
    return _scaled_k(_ZERO, x)


def k1e(x: Value) -> Value:
    return _scaled_k(_ONE, x)


def _j(order: _Order, x: Value) -> Value:
    return select(x < 8.0, _near_j(order, x), _wave(order, x, 1 - 2 * order.n))


def _y(order: _Order, x: Value) -> Value:
    def near() -> Value:
        regular = series(fma(x, x, -32.0), order.y[x.dtype])
        singular = log(x) * _near_j(order, x) * (2 / math.pi)
        total = fma(regular, x, singular) - (2 / math.pi) / x if order.n else regular + singular
        return select(x == 0.0, -math.inf, total)

    return unless(x < 8.0, near, _wave(order, x, -1 - 2 * order.n))


def _near_j(order: _Order, x: Value) -> Value:
    """About the far end of its interval the polynomial has no negative term, so nothing cancels."""
    first, second = (fma(-x, x, zero[x.dtype][0]) + zero[x.dtype][1] for zero in order.zeros)
    even = first * second * series(fma(-x, x, 64.0), order.j[x.dtype])
    # Two terms of the series keep J0 from straying above 1.
    start = fma(padded_square(x), -1 / 16 if order.n else -0.25, 1 / (1 + order.n))
    even = select(x < 2.0 ** -(FORMATS[x.dtype].precision // 4), start, even)
    return even * x if order.n else even


def _wave(order: _Order, x: Value, eighths: int) -> Value:
    inverse = 1.0 / at_least(x, 8.0)
    t = fma(inverse * 64.0, inverse, -0.5)
    angle, shift = tamed(x, series(t, order.phase[x.dtype]) * inverse)
    return series(t, order.modulus[x.dtype]) * sqrt(inverse) * sine(angle, eighths, shift)


def _i(order: _Order, x: Value) -> Value:
    def far() -> Value:
        root = exp(x * 0.5)  # the whole exponential overflows before I does
        return select(x == math.inf, x, root * _far_i(order, x) * root)

    return unless(x > 12.0, far, _near_i(order, x))


def _scaled_i(order: _Order, x: Value) -> Value:
    near = at_most(x, 12.0)
    return unless(x > 12.0, lambda: _far_i(order, x), _near_i(order, near) * exp(-near))


def _near_i(order: _Order, x: Value) -> Value:
    square = padded_square(x)
    even = fma(square, series(square, order.i[x.dtype]), 1 / (1 + order.n))
    return even * x if order.n else even


def _far_i(order: _Order, x: Value) -> Value:
    inverse_root = 1.0 / sqrt(x)
    return series(fma(inverse_root * 12.0, inverse_root, -0.5), order.far_i[x.dtype]) * inverse_root


def _scaled_k(order: _Order, x: Value) -> Value:
    return unless(x <= 1.0, lambda: _near_k(order, x) * exp(at_most(x, 1.0)), _far_k(order, x))


def _near_k(order: _Order, x: Value) -> Value:
    square = padded_square(x)
    regular, factor = series(square, order.k[x.dtype]), series(square, order.near_i[x.dtype])
    if not order.n:
        return fma(-log(x), factor, regular)
    return select(x == 0.0, math.inf, fma(fma(log(x), factor, regular), x, 1.0 / x))


def _far_k(order: _Order, x: Value) -> Value:
    inverse_root = 1.0 / sqrt(x)
    return series(inverse_root - 0.5, order.far_k[x.dtype]) * inverse_root
