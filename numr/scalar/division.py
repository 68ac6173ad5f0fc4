"""Floored division and its remainder, which has the sign of the divisor."""

from __future__ import annotations

import math

from numr.scalar.floats import FORMATS, at_least, copysign, is_finite, is_nan, scale, split_exponent
from numr.scalar.language import Value, Values, constant, floor, fma, loop, quotient, select


def trunc_divide(a: Value, b: Value) -> Value:
    """Divide integers toward zero without trapping: `x / 0` is 0, and `MIN / -1` wraps to MIN."""
    if a.dtype.kind == "u":
        return select(b == 0, 0, quotient(a, select(b == 0, 1, b)))
    ordinary = quotient(a, select((b == 0) | (b == -1), 1, b))
    return select(b == 0, 0, select(b == -1, -a, ordinary))


def integer_divmod(a: Value, b: Value) -> tuple[Value, Value]:
    """Return `a // b` and `a % b`. Both are 0 where `b` is."""
    whole = trunc_divide(a, b)
    rest = select(b == 0, 0, a - whole * b)
    if a.dtype.kind == "u":
        return whole, rest
    rounded_up = (rest != 0) & ((rest ^ b) < 0)
    return select(rounded_up, whole - 1, whole), select(rounded_up, rest + b, rest)


def float_divmod(a: Value, b: Value) -> tuple[Value, Value]:
    """Return `a // b` and `a % b` as Python does, but `a / 0` and NaN where `b` is zero."""
    rest = fmod(a, b)
    nearly_whole = (a - rest) / b
    rounded_up = (rest != 0.0) & ((rest < 0.0) ^ (b < 0.0))
    nearly_whole = select(rounded_up, nearly_whole - 1.0, nearly_whole)
    whole = floor(nearly_whole)
    whole = select(nearly_whole - whole > 0.5, whole + 1.0, whole)
    whole = select(b == 0.0, a / b, copysign(whole, a / b))
    return whole, copysign(select(rounded_up, rest + b, rest), b)


def fmod(a: Value, b: Value) -> Value:
    """Return the exact remainder with the sign of `a`, by long division in digits that a float holds."""
    form = FORMATS[a.dtype]
    digit_bits = form.precision - 3
    divisor = abs(b)
    mantissa, exponent = split_exponent(divisor)

    def take_one_digit(rest: Value) -> Values:
        shifted = scale(mantissa, at_least(split_exponent(rest)[1] - digit_bits, exponent))
        rest = fma(-floor(rest / shifted), shifted, rest)
        # The division may have rounded up to the next digit.
        return (select(rest < 0.0, rest + shifted, rest),)

    defined = is_finite(a) & (b != 0.0) & ~is_nan(b)
    start = select(defined, abs(a), constant(a.dtype, math.nan))
    most_digits = (2 * form.bias + form.precision) // digit_bits + 2
    (rest,) = loop(lambda rest: rest >= divisor, take_one_digit, (start,), most_digits)
    return copysign(rest, a)
