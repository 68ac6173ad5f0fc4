"""The slopes of the elliptic integrals by `m`. Closed forms divide by it, so a small one takes a series."""

from __future__ import annotations

import math
from functools import cache, partial

from numr import ops, special
from numr.core.array import Array
from numr.ops.chain import times
from numr.ops.gradients import slopes
from numr.ops.mapping import Elementwise, binary, elementwise
from numr.ops.signatures import floating
from numr.scalar.approximation import like
from numr.scalar.language import Value, fma
from numr.scalar.trigonometric import sin_and_cos
from numr.special.derivatives.series import Coefficients, derived, power_series

_SMALL, _TERMS = 0.125, 24
#: The series of the two integrands in `m sin² t`. The first is also the mean of each even power of the sine.
_FIRST_KIND = tuple(math.comb(2 * k, k) / 4**k for k in range(_TERMS))
_SECOND_KIND = tuple(c / (1 - 2 * k) for k, c in enumerate(_FIRST_KIND))


def root_of_integrand(phi: Array, m: Array) -> Array:
    """Return `sqrt(1 - m sin² phi)`, from terms of one sign."""
    return ops.sqrt(ops.cos(phi) ** 2 + (1 - m) * ops.sin(phi) ** 2)


def ellipk_slope(m: Array, first: Array) -> Array:
    closed = (special.ellipe(m) - times(1 - m, first)) / (2 * m * (1 - m))
    return ops.where(abs(m) < _SMALL, _complete_slope(_FIRST_KIND, m), closed)


def ellipe_slope(m: Array, second: Array) -> Array:
    closed = (second - special.ellipk(m)) / (2 * m)
    return ops.where(abs(m) < _SMALL, _complete_slope(_SECOND_KIND, m), closed)


def ellipkinc_slope(phi: Array, m: Array, first: Array) -> Array:
    boundary = ops.sin(2 * phi) / (2 * root_of_integrand(phi, m))
    closed = ((special.ellipeinc(phi, m) - (1 - m) * first) / m - boundary) / (2 * (1 - m))
    return ops.where(abs(m) < _SMALL, _integral(derived(_FIRST_KIND), 1, phi, m), closed)


def ellipeinc_slope(phi: Array, m: Array, second: Array) -> Array:
    closed = (second - special.ellipkinc(phi, m)) / (2 * m)
    return ops.where(abs(m) < _SMALL, _integral(derived(_SECOND_KIND), 1, phi, m), closed)


def _complete_slope(integrand: Coefficients, m: Array) -> Array:
    terms = tuple(math.pi / 2 * c * mean for c, mean in zip(integrand, _FIRST_KIND, strict=True))
    return power_series(derived(terms), m)


def _integral(integrand: Coefficients, lift: int, phi: Array, m: Array) -> Array:
    """Return the integral, from 0 to `phi`, of `(sin² t)**lift` times a power series in `m sin² t`."""
    return binary(_integral_operation(integrand, lift), phi, m)


@cache
def _integral_operation(integrand: Coefficients, lift: int) -> Elementwise:
    def by_amplitude(g: Array, a: Array, b: Array) -> Array:
        squared = ops.sin(a) ** 2
        return times(g, squared**lift * power_series(integrand, b * squared))

    rule = slopes(by_amplitude, lambda g, a, b: times(g, _integral(derived(integrand), lift + 1, a, b)))
    return elementwise(partial(_by_terms, integrand, lift), floating, "elliptic_series", derivative=rule)


def _by_terms(integrand: Coefficients, lift: int, phi: Value, m: Value) -> Value:
    """Integration by parts gives the integral of each even power of the sine from the last."""
    sin, cos = sin_and_cos(phi)
    integrals, boundary = [phi], sin * cos
    for k in range(1, lift + len(integrand)):
        integrals.append(fma(integrals[-1], 2.0 * k - 1.0, -boundary) * (0.5 / k))
        boundary *= sin * sin
    total = like(m, 0.0)
    for coefficient, integral in zip(reversed(integrand), reversed(integrals[lift:]), strict=True):
        total = fma(total, m, integral * coefficient)
    return total
