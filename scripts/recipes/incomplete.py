"""Temme's uniform expansions of the incomplete gamma and beta functions.

In the variable ζ that makes the integrand `exp(-m ζ²/2) f(ζ)`, `f - ζ f' = f³ + δ ζ f² - ρ ζ² f`. The beta
function has `δ = (b - a) / (a + b)` and `ρ = (1 - δ²) / 4`, and the gamma function is the limit `δ = 1`.
"""

from fractions import Fraction

import mpmath as mp
import numpy as np
from fit_special import numbers
from numpy.polynomial.polynomial import polyadd, polymul


def taylor_series(terms, rho):
    """Return each coefficient of `f` as a polynomial in ρ. The odd ones lack their factor δ."""

    def total(*parts):
        return parts[0] if len(parts) == 1 else polyadd(parts[0], total(*parts[1:]))

    def product(first, i, second, j):
        both = polymul(first, second)
        return polyadd(both, -4 * polymul(both, rho)) if i % 2 and j % 2 else both

    one, zero = np.array([Fraction(1)]), np.array([Fraction(0)])
    f, square = [one], [one]
    for m in range(1, terms + 1):
        inner = total(zero, *(product(f[i], i, f[m - i], m - i) for i in range(1, m)))
        cube = total(inner, *(product(f[i], i, square[m - i], m - i) for i in range(1, m)))
        rest = total(cube, product(one, 1, square[m - 1], m - 1), -polymul(rho, f[m - 2]) if m > 1 else zero)
        f.append(-rest / (m + 2))
        square.append(total(inner, 2 * f[m]))
    return f


def flat(rows):
    return [mp.mpf(x.numerator) / x.denominator for row in rows for x in map(Fraction, row)]


def tables():
    yield from numbers("GAMMA_SERIES", "Taylor's series of f", flat(taylor_series(30, [Fraction(0)])), 15)
    rows = taylor_series(21, [Fraction(0), Fraction(1)])
    assert all(len(row) == m // 2 + 1 for m, row in enumerate(rows))
    comment = "Its term m is a polynomial of degree m // 2 in ρ, times δ if m is odd. They lie end to end."
    yield from numbers("BETA_SERIES", comment, flat(rows), len(flat(rows[:10])))
