"""The polygamma functions, and the derivatives of the gamma and beta functions, which are built on them."""

from __future__ import annotations

import math
from functools import cache, partial
from itertools import zip_longest
from typing import Any

from numr import ops, special
from numr.core.array import Array
from numr.core.derivative import Derivative
from numr.ops.chain import times
from numr.ops.elementary.derivatives import times_constant
from numr.ops.gradients import slopes
from numr.ops.mapping import Elementwise, elementwise, unary
from numr.ops.signatures import inexact
from numr.scalar.approximation import like
from numr.scalar.elementary import tan
from numr.scalar.elements import Complex, Number, parts_of, where
from numr.scalar.functions import add, multiply, real, reciprocal, square, subtract
from numr.scalar.language import Value, Values, branch, loop, rint
from numr.special.derivatives.series import Coefficients, derived, horner, power_series

#: Those of index 2, 4, 6 and so on.
_BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6, -3617 / 510)
#: From here up, plus one for each order, so many terms of Stirling's series are exact in float64.
_STIRLING_REACH = 10


def _polygamma(order: int, z: Number) -> Number:
    """Return `(-1)**(order + 1) order! Σ 1 / (z + k)**(order + 1)`. The left half-plane is reflected."""
    is_left = real(z) < 0.0
    mirrored: Any = where(is_left, subtract(like(real(z), 1.0), z), z)
    size = times_constant(_hurwitz_zeta(order + 1, mirrored), math.factorial(order))

    def reflected() -> Values:
        cotangent = reciprocal(tan(times_constant(subtract(z, rint(real(z))), math.pi)))
        poles = times_constant(horner(_cotangent_derivative(order), cotangent), -(math.pi ** (order + 1)))
        return parts_of(subtract(poles, size))

    return _number(branch(is_left, reflected, parts_of(times_constant(size, (-1) ** (order + 1)))))


def _hurwitz_zeta(power: int, z: Number) -> Number:
    """Add the first terms one by one, and the rest by the formula of Euler and Maclaurin."""
    count = _STIRLING_REACH + power - 1
    inverse = reciprocal(add(z, like(real(z), count)))
    corrections = tuple(
        b * math.comb(power + 2 * k, power - 1) / (2 * k + 2) for k, b in enumerate(_BERNOULLI)
    )
    tail = add(multiply(horner(corrections, square(inverse)), inverse), like(real(z), 0.5))
    tail = add(multiply(tail, inverse), like(real(z), 1 / (power - 1)))

    def add_term(k: Value, *parts: Value) -> Values:
        return k - 1.0, *parts_of(add(_number(parts), _power(reciprocal(add(z, k)), power)))

    start = like(real(z), count - 1), *parts_of(multiply(tail, _power(inverse, power - 1)))
    return _number(loop(lambda k, *_: k >= 0.0, add_term, start, count)[1:])


def _number(parts: Values) -> Number:
    return Complex(*parts) if len(parts) == 2 else parts[0]


def _cotangent_derivative(order: int) -> Coefficients:
    """Return a derivative of the cotangent as a polynomial in it, by `cot' = -1 - cot²`."""
    if order == 0:
        return 0.0, 1.0
    inner = derived(_cotangent_derivative(order - 1))
    return tuple(-a - b for a, b in zip_longest(inner, (0.0, 0.0, *inner), fillvalue=0.0))


def _power(x: Number, exponent: int) -> Number:
    return x if exponent == 1 else multiply(_power(x, exponent - 1), x)


def of_polygamma(order: int) -> Derivative:
    """Return the rule of digamma's derivative of this order."""
    return slopes(lambda g, x: times(g, unary(_polygamma_operation(order + 1), x)))


@cache
def _polygamma_operation(order: int) -> Elementwise:
    function = partial(_polygamma, order)
    return elementwise(function, inexact, f"polygamma_{order}", derivative=of_polygamma(order))


def rgamma_slope(x: Array, y: Array) -> Array:
    """The poles of digamma meet the zeros of `y`, so on the left the reflection formula is differentiated."""
    is_left = x < 0.5
    right = ops.where(is_left, 1 - x, x)
    from_sine = special.gamma(right) * ops.cos(math.pi * (x - 2 * ops.rint(x / 2)))
    return ops.where(is_left, from_sine, 0) - times(y, special.digamma(right))


def betaln_slope(own: Array, other: Array) -> Array:
    """Return `ψ(own) - ψ(own + other)`. Where both are large, their logarithms cancel by hand."""
    total = own + other
    far = _digamma_deficit(total) - _digamma_deficit(own) - ops.log1p(other / own)
    is_far = ops.minimum(own, total) > _STIRLING_REACH
    return ops.where(is_far, far, special.digamma(own) - special.digamma(total))


_DEFICIT = (0.0, 0.5, *(c for k, b in enumerate(_BERNOULLI, 1) for c in (b / (2 * k), 0.0)))


def _digamma_deficit(x: Array) -> Array:
    """Return `log x - ψ(x)` for a large `x`."""
    return power_series(_DEFICIT, 1 / x)
