"""The slopes of the orthogonal polynomials. Each is a polynomial of the next family, one degree lower."""

from __future__ import annotations

import math

from numr import ops, special
from numr.core.array import Array
from numr.ops.chain import over, times
from numr.ops.gradients import slopes
from numr.ops.mapping import elementwise, ternary
from numr.ops.signatures import floating
from numr.scalar.approximation import like
from numr.scalar.language import Value, Values, floor, fma, loop, select
from numr.scalar.special.orthogonal import MOST_DEGREE

DEGREE, ORDER = "its degree", "its order"


def legendre_slope(n: Array, x: Array) -> Array:
    n = ops.maximum(n, -1 - n)
    return (n + 1) / 2 * special.eval_jacobi(n - 1, 1, 1, x)


def chebyu_slope(n: Array, x: Array) -> Array:
    """The Jacobi polynomial is scaled to the slope that is known at 1."""
    degree = abs(n + 1) - 2
    factor = over(n * (n + 1) * (n + 2) / 3, special.eval_jacobi(degree, 1.5, 1.5, 1))
    return factor * special.eval_jacobi(degree, 1.5, 1.5, x)


def jacobi_slope(n: Array, alpha: Array, beta: Array, x: Array) -> Array:
    return (n + alpha + beta + 1) / 2 * special.eval_jacobi(n - 1, alpha + 1, beta + 1, x)


def _kummer_polynomial(n: Value, b: Value, x: Value) -> Value:
    """Return `hyp1f1(-n, b, x)`, which is a generalised Laguerre polynomial over its value at zero."""

    def step(k: Value, current: Value, difference: Value) -> Values:
        difference = fma(-x, current, k * difference) / (k + b)
        return k + 1.0, current + difference, difference

    is_defined = (floor(n) == n) & (n <= float(MOST_DEGREE))
    start = like(x, 0.0), like(x, 1.0), like(x, 0.0)
    found = loop(lambda k, *_: is_defined & (k < n), step, start, MOST_DEGREE)[1]
    return select(is_defined, select(n < 0.0, 0.0, found), math.nan)


def laguerre_slope(n: Array, x: Array, b: Array | float = 1) -> Array:
    return -n / b * ternary(_KUMMER_POLYNOMIAL, n - 1, b + 1, x)


_KUMMER_POLYNOMIAL = elementwise(
    _kummer_polynomial,
    floating,
    "kummer_polynomial",
    derivative=slopes(DEGREE, ORDER, lambda g, a, b, c: times(g, laguerre_slope(a, c, b))),
)


def lpmv_slope(m: Array, n: Array, x: Array, y: Array) -> Array:
    """Only order 0 is a polynomial, and goes on beyond ±1. There the others' slopes are NaN."""
    sine = ops.sqrt((1 - x) * (1 + x))
    return ops.where(m == 0, legendre_slope(n, x), -(m * x * y / sine + special.lpmv(m + 1, n, x)) / sine)


def polar_slope(n: Array, m: Array, theta: Array, phi: Array) -> Array:
    """The ladder operators divide by nothing, and so hold at the poles. A harmonic is even in `theta`."""
    turn = ops.exp(phi * 1j)
    raised = times(ops.sqrt((n - m) * (n + m + 1)), special.sph_harm_y(n, m + 1, theta, phi))
    lowered = times(ops.sqrt((n + m) * (n - m + 1)), special.sph_harm_y(n, m - 1, theta, phi))
    return (raised * ops.conj(turn) - lowered * turn) * ops.copysign(0.5, ops.sin(theta))
