"""exp, log, real powers and the hyperbolic pair, as branch-free polynomials."""

from __future__ import annotations

import math

from numr.scalar import coefficients
from numr.scalar.floats import (
    FORMATS,
    at_least,
    at_most,
    copysign,
    has_sign,
    is_finite,
    is_nan,
    polynomial,
    scale,
    split_exponent,
    two_product,
    two_sum,
)
from numr.scalar.language import Value, constant, floor, fma, rint, select


def exp(x: Value) -> Value:
    """Write `x = k ln 2 + r`, so that `exp x = 2**k exp r`."""
    k, r = _take_out_ln2(x)
    r = fma(k, -coefficients.LN2[x.dtype][1], r)
    return scale(polynomial(r, (1.0, 1.0, *coefficients.EXP[x.dtype])), k)


def exp_as_product(x: Value) -> tuple[Value, Value]:
    """Return two factors of `exp x`, which a small multiplier can meet before they overflow."""
    large = x > (FORMATS[x.dtype].bias - 1) * math.log(2)
    first = exp(select(large, x * 0.5, x))
    return first, select(large, first, 1.0)


def sinh_and_cosh(x: Value) -> tuple[Value, Value, Value]:
    """Return sinh x and cosh x, each still to be multiplied by the third result."""
    growing, factor = exp_as_product(abs(x))
    half, shrinking = growing * 0.5, 0.5 / growing
    square = x * x
    near_zero = fma(x * square, polynomial(square, coefficients.SINH[x.dtype]), x)
    return select(square < 1.0, near_zero, copysign(half - shrinking, x)), half + shrinking, factor


def log(x: Value, exponent: Value | None = None) -> Value:
    """Return the logarithm of `x`, or of `x 2**exponent`.

    Write `x = 2**k (1 + f)` and `s = f / (2 + f)`. Then `log(1 + f) = 2 atanh s`, whose leading
    term is `2s = f - s f`: starting from the exact `f` keeps the rounding of `s` out of it.
    """
    mantissa, k = split_exponent(x, math.sqrt(0.5))
    if exponent is not None:
        k = k + exponent
    f = mantissa - 1.0
    s = f / (mantissa + 1.0)
    square = s * s
    ln2, ln2_low = coefficients.LN2[x.dtype]
    excess = fma(square, polynomial(square, coefficients.LOG[x.dtype]), -f)
    return _with_log_limits(x, fma(k, ln2, f + fma(s, excess, k * ln2_low)))


def power(x: Value, y: Value) -> Value:
    """Return `exp(y log |x|)` with C's signs and special cases. Twice the precision keeps 3**2 at 9."""
    size = abs(x)
    logarithm, logarithm_low = _log_extended(size)
    product, lost = two_product(y, _with_log_limits(size, logarithm))
    magnitude = _exp_extended(product, fma(y, logarithm_low, lost))
    magnitude = select((size == 1.0) & ~is_nan(y), 1.0, magnitude)
    whole = floor(y) == y
    odd = whole & (floor(y * 0.5) != y * 0.5)
    signed = select(odd & has_sign(x), -magnitude, magnitude)
    real = select((x < 0.0) & is_finite(x) & ~whole, math.nan, signed)
    return select((y == 0.0) | (x == 1.0), 1.0, real)


def _exp_limit(x: Value) -> float:
    """Return a size of argument beyond which exp is 0 or infinite."""
    form = FORMATS[x.dtype]
    return (form.bias + form.precision + 2) * math.log(2)


def _take_out_ln2(x: Value) -> tuple[Value, Value]:
    """Return the nearest multiple `k` of ln 2, and exactly `x - k * (the rounded ln 2)`."""
    x = at_least(at_most(x, _exp_limit(x)), -_exp_limit(x))
    k = rint(x * (1 / math.log(2)))
    return k, fma(k, -coefficients.LN2[x.dtype][0], x)


def _exp_extended(x: Value, low: Value) -> Value:
    """Return `exp(x + low)`, with little error but that of the last rounding."""
    k, r = _take_out_ln2(x)
    low = select(abs(x) < _exp_limit(x), low, 0.0)
    r, r_low = two_sum(r, fma(k, -coefficients.LN2[x.dtype][1], low))
    leading = r + 1.0
    lost = (1.0 - leading) + r
    rest = fma(r * r, polynomial(r, coefficients.EXP[x.dtype]), fma(r_low, leading, lost))
    return scale(leading + rest, k)


def _log_extended(x: Value) -> tuple[Value, Value]:
    """Return `log x` as an unevaluated sum, for finite `x > 0`."""
    mantissa, k = split_exponent(x, math.sqrt(0.5))
    f = mantissa - 1.0
    divisor = f + 2.0
    s = f / divisor
    s_low = fma(-s, (2.0 - divisor) + f, fma(-s, divisor, f)) / divisor

    square, square_low = two_product(s, s)
    cube, cube_low = two_product(square, s)
    two_thirds, two_thirds_low = coefficients.TWO_THIRDS[x.dtype]
    cubic, low = two_product(cube, two_thirds)
    low = fma(cube, two_thirds_low, fma(fma(square_low, s, cube_low), two_thirds, low))
    # The derivative of 2 atanh s is 2 / (1 - s²).
    low = fma(s_low, polynomial(square, (2.0, 2.0, 2.0)), low)
    low = fma(cube * square, polynomial(square, coefficients.LOG_EXTENDED[x.dtype]), low)

    ln2, ln2_low = coefficients.LN2[x.dtype]
    octaves, octaves_low = two_product(k, ln2)
    series, series_low = two_sum(s + s, cubic)
    total, total_low = two_sum(octaves, series)
    return two_sum(total, (low + series_low) + (fma(k, ln2_low, octaves_low) + total_low))


def _with_log_limits(x: Value, ordinary: Value) -> Value:
    not_positive = select(x == 0.0, -math.inf, constant(x.dtype, math.nan))
    return select(x > 0.0, select(x < math.inf, ordinary, x), not_positive)
