"""Legendre's elliptic integrals of the first and second kinds, in the parameter m."""

from __future__ import annotations

import math
from collections.abc import Sequence

from numr.scalar.approximation import like, series, unless
from numr.scalar.floats import FORMATS, at_least, at_most, copysign, is_infinite, is_nan, polynomial
from numr.scalar.language import Value, Values, fma, loop, rint, select, sqrt
from numr.scalar.logarithm import log
from numr.scalar.special.elliptic_coefficients import E_LOGARITHMIC, E_REGULAR, K_LOGARITHMIC, K_REGULAR
from numr.scalar.trigonometric import sin_and_cos

#: Each halves the logarithm of the arguments' ratio, and then quarters their spread.
_MOST_DUPLICATIONS = 24


def ellipk(m: Value) -> Value:
    p = _complement(m)
    value = _with_logarithm(p, K_REGULAR[m.dtype], K_LOGARITHMIC[m.dtype])
    return select(m == 0.0, math.pi / 2, unless(m < 0.0, lambda: value / sqrt(1.0 - m), value))


def ellipe(m: Value) -> Value:
    p = _complement(m)
    value = select(m == 1.0, 1.0, _with_logarithm(p, E_REGULAR[m.dtype], E_LOGARITHMIC[m.dtype]))
    return select(m == 0.0, math.pi / 2, unless(m < 0.0, lambda: value * sqrt(1.0 - m), value))


def ellipkinc(phi: Value, m: Value) -> Value:
    half_turns, sin, cos_squared, delta_squared = _amplitude(phi, m)
    part = sin * _carlson(cos_squared, delta_squared, like(m, 1.0))[0]
    whole = unless(half_turns != 0.0, lambda: fma(half_turns * 2.0, ellipk(m), part), part)
    is_endless = is_infinite(phi) | ((m == 1.0) & (abs(phi) >= math.pi / 2))
    return _at_the_edges(phi, m, select(is_endless, phi * math.inf, whole), phi * 0.0)


def ellipeinc(phi: Value, m: Value) -> Value:
    """Each sign of m has a form in Carlson's integrals with no negative term (DLMF 19.25.9 and 19.25.10)."""
    half_turns, sin, cos_squared, delta_squared = _amplitude(phi, m)
    is_negative, one = m < 0.0, like(m, 1.0)
    y, z = select(is_negative, delta_squared, one), select(is_negative, one, delta_squared)
    first, second = _carlson(cos_squared, y, z)
    core = fma(abs(m) * sin * sin * (1 / 3), second, first)
    part = sin * select(is_negative, core, fma(1.0 - m, core, m * sqrt(cos_squared / delta_squared)))
    whole = unless(half_turns != 0.0, lambda: fma(half_turns * 2.0, ellipe(m), part), part)
    return _at_the_edges(
        phi, m, select(is_infinite(phi), phi, whole), select(phi == 0.0, phi, phi * math.inf)
    )


def _complement(m: Value) -> Value:
    """Return `1 - m`, or for a negative m the complement of `m / (m - 1)`, to which it transforms."""
    return unless(m < 0.0, lambda: at_least(1.0 / (1.0 - m), 2.0 ** -(FORMATS[m.dtype].bias + 2)), 1.0 - m)


def _with_logarithm(p: Value, regular: Sequence[float], logarithmic: Sequence[float]) -> Value:
    return fma(-log(p), series(p, logarithmic), series(p, regular))


def _amplitude(phi: Value, m: Value) -> Values:
    """Write `phi = kπ + r` with `|r| <= π/2`. Return `k`, `sin r`, `cos² r` and `1 - m sin² r`."""
    sin, cos = sin_and_cos(phi)
    sin = sin * copysign(like(phi, 1.0), cos)
    delta_squared = fma((1.0 - m) * sin, sin, cos * cos)
    return rint(fma(phi, 1 / math.pi, sin * -0.5)), sin, cos * cos, delta_squared


def _at_the_edges(phi: Value, m: Value, ordinary: Value, at_minus_infinity: Value) -> Value:
    value = select(m == -math.inf, at_minus_infinity, select(m == 0.0, phi, ordinary))
    return select((m > 1.0) | is_nan(m), math.nan, value)


def _carlson(x: Value, y: Value, z: Value) -> tuple[Value, Value]:
    """Return RF and RD. Duplication draws the arguments together, and series about their means finish."""
    closeness = 2.0 ** -((FORMATS[x.dtype].precision + 1) / 6)

    def are_apart(x: Value, y: Value, z: Value, *_: Value) -> Value:
        return at_least(at_least(x, y), z) > at_most(at_most(x, y), z) * (1 + closeness)

    def duplicate(x: Value, y: Value, z: Value, weight: Value, total: Value) -> Values:
        root_x, root_y, root_z = sqrt(x), sqrt(y), sqrt(z)
        shift = fma(root_x, root_y + root_z, root_y * root_z)
        x, y, following = (fma(argument, 0.25, shift * 0.25) for argument in (x, y, z))
        return x, y, following, weight * 0.25, total + weight / (root_z * following)

    start = x, y, z, like(x, 0.75), like(x, 0.0)
    x, y, z, weight, total = loop(are_apart, duplicate, start, _MOST_DUPLICATIONS)

    inverse = 3.0 / (x + y + z)
    u, v = fma(-x, inverse, 1.0), fma(-y, inverse, 1.0)
    e2, e3 = fma(u, v, -(u + v) * (u + v)), -u * v * (u + v)
    first = fma(e3, fma(e2, -3 / 44, 1 / 14), e2 * fma(e2, 1 / 24, -0.1)) + 1.0
    first *= sqrt(inverse)

    inverse = 5.0 / fma(z, 3.0, x + y)
    u, v = fma(-x, inverse, 1.0), fma(-y, inverse, 1.0)
    product, w = u * v, (u + v) * (-1 / 3)
    e2, e3 = fma(w * -6.0, w, product), fma(w * -8.0, w, product * 3.0) * w
    e4, e5 = fma(-w, w, product) * w * w * 3.0, product * w * w * w
    second = fma(e3, fma(e2, -9 / 52, 1 / 6), fma(e4, -3 / 22, e5 * (3 / 26)))
    second += polynomial(e2, (1.0, -3 / 14, 9 / 88))
    return first, fma(weight * (4 / 3) * inverse * sqrt(inverse), second, total)
