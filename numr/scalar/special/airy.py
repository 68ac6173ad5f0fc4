"""The Airy functions and Fresnel's integrals: polynomials near zero, and slowly varying factors beyond."""

from __future__ import annotations

import math

from numr.scalar import coefficients
from numr.scalar.approximation import like, padded_square, series, unless
from numr.scalar.floats import FORMATS, at_most, copysign, two_product
from numr.scalar.language import Value, Values, branch, fma, rint, select
from numr.scalar.special import airy_coefficients as fitted
from numr.scalar.special.pair_coefficients import TWO_THIRDS
from numr.scalar.special.pairs import Pair, exactly, exp_parts, scaled, tabled
from numr.scalar.special.phases import sine, square_root, widest_phase, within_a_turn

_AI_AT_ZERO, _AI_FALL_AT_ZERO = 0.3550280538878172, 0.2588194037928068
_BI_AT_ZERO, _BI_RISE_AT_ZERO = 0.6149266274460007, 0.4482883573538264
#: Below here the functions are waves, and above here Bi has no trace of a decaying part.
_WAVES, _PURE_GROWTH = -4.17, 9.5


def airy(x: Value) -> Values:
    """Return Ai, Ai', Bi and Bi'."""
    square = padded_square(x)
    t = fma(square, x, 36.0)
    f, g = series(t, fitted.F[x.dtype]), x * series(t, fitted.G[x.dtype])
    f_slope, g_slope = square * series(t, fitted.F_SLOPE[x.dtype]), series(t, fitted.G_SLOPE[x.dtype])
    near = _ai(f, g), _ai(f_slope, g_slope), _bi(f, g), _bi(f_slope, g_slope)
    return branch(x < _WAVES, lambda: _waves(-x), branch(x > 1.0, lambda: _exponentials(x), near))


def fresnel(x: Value) -> Values:
    """Return S and C."""
    size = abs(x)

    def far() -> Values:
        inverse = 1.0 / size
        t = fma(inverse * 4.0, inverse, -0.5)
        f, g = (series(t, table[x.dtype]) * inverse for table in (fitted.FRESNEL_F, fitted.FRESNEL_G))
        # The phase is πx²/2. Each half of the exact square sheds its multiples of 4.
        bounded = at_most(size, 2.0 ** (FORMATS[x.dtype].precision + 2))
        high, low = (fma(rint(part * 0.25), -4.0, part) for part in two_product(bounded, bounded))
        angle, zero = (high + low) * coefficients.HALF_PI[x.dtype][0], like(x, 0.0)
        sin, cos = sine(angle, 0, zero), sine(angle, 2, zero)
        return 0.5 - fma(f, cos, g * sin), 0.5 + fma(f, sin, -g * cos)

    square = size * size
    t = fma(square, square, -8.0)
    near = series(t, fitted.FRESNEL_S[x.dtype]) * square * size, series(t, fitted.FRESNEL_C[x.dtype]) * size
    return tuple(copysign(part, x) for part in branch(size > 2.0, far, near))


def _ai(f: Value, g: Value) -> Value:
    return fma(f, _AI_AT_ZERO, g * -_AI_FALL_AT_ZERO)


def _bi(f: Value, g: Value) -> Value:
    return fma(f, _BI_AT_ZERO, g * _BI_RISE_AT_ZERO)


def _exponent(x: Value) -> tuple[Pair, Value, Value]:
    """Return `ξ = 2 x^(3/2) / 3`, and x to the powers 1/4 and -1/4."""
    root = square_root(exactly(x))
    fourth_root = square_root(root).high
    return root * x * tabled(TWO_THIRDS, x), fourth_root, 1.0 / fourth_root


def _exponentials(x: Value) -> Values:
    x = at_most(x, 2.0**10)  # all four are out of range long before
    exponent, rising, falling = _exponent(x)
    mantissa, k = exp_parts(exponent)
    growth, decay = mantissa.high, 1.0 / mantissa.high
    t = fma(falling, falling, -0.5)
    ai, ai_slope = series(t, fitted.AI[x.dtype]) * falling, series(t, fitted.AI_SLOPE[x.dtype]) * rising

    def by_series() -> Value:
        cube = x * x * x * (1 / 1024)
        f, g = (series(cube, table[x.dtype]) for table in (fitted.GROWING_F, fitted.GROWING_G))
        return scaled(_bi(f, x * g) * decay, -k)

    bi = unless(x < _PURE_GROWTH, by_series, series(1.0 / exponent.high, fitted.BI[x.dtype]) * falling)
    bi_slope = fma(ai_slope, bi, 1 / math.pi) / ai  # by the Wronskian
    return *(scaled(y * decay, -k) for y in (ai, ai_slope)), *(scaled(y * growth, k) for y in (bi, bi_slope))


def _waves(depth: Value) -> Values:
    exponent, rising, falling = _exponent(depth)
    zero = like(depth, 0.0)
    angle = select(exponent.high < widest_phase(depth), within_a_turn(exponent, zero), math.nan)
    sin, cos = sine(angle, -1, zero), sine(angle, 1, zero)
    inverse = 1.0 / exponent.high
    t = fma(inverse, inverse, -1 / 64)
    p, q = series(t, fitted.IN_PHASE[t.dtype]), series(t, fitted.QUADRATURE[t.dtype]) * inverse
    r, s = series(t, fitted.IN_PHASE_SLOPE[t.dtype]), series(t, fitted.QUADRATURE_SLOPE[t.dtype]) * inverse
    return (
        fma(p, cos, -q * sin) * falling,
        fma(r, sin, s * cos) * rising,
        fma(p, sin, q * cos) * -falling,
        fma(r, cos, -s * sin) * rising,
    )
