"""sin, cos and atan2, as polynomials on a reduced argument."""

from __future__ import annotations

import math

from numr.contract import float32, float64, int32, uint64
from numr.scalar import coefficients
from numr.scalar.floats import (
    FORMATS,
    copysign,
    from_bits,
    has_sign,
    is_finite,
    is_infinite,
    is_nan,
    low_bits,
    polynomial,
    sign_bit,
    to_bits,
    two_sum,
)
from numr.scalar.language import Value, Values, branch, constant, convert, fma, lookup, quotient, rint, select

#: Up to here, three floats hold enough of π/2.
_HUGE = {float32: 2.0**16, float64: 2.0**40}
#: The width and number of the limbs of 2/π that a huge argument is multiplied by. They cover the
#: mantissa, the worst cancellation of any float (30 and 61 bits), and the precision of the result.
_WINDOW = {float32: (24, 4), float64: (28, 7)}


def sin(x: Value) -> Value:
    return sin_and_cos(x)[0]


def cos(x: Value) -> Value:
    return sin_and_cos(x)[1]


def sin_and_cos(x: Value) -> tuple[Value, Value]:
    """Write `|x| = quadrant π/2 + r`; the quadrant then picks and signs sin r or cos r."""
    quadrant, r, r_low = _reduce(abs(x))
    square = r * r
    sine = r + fma(r * square, polynomial(square, coefficients.SIN[x.dtype]), r_low)
    cosine = polynomial(square, (1.0, -0.5, *coefficients.COS[x.dtype]))
    even = (quadrant & 1) == 0

    def negative_half(turn: Value) -> Value:
        return (turn & 2) << (x.dtype.bits - 2)

    return (
        from_bits(to_bits(select(even, sine, cosine)) ^ negative_half(quadrant) ^ sign_bit(x)),
        from_bits(to_bits(select(even, cosine, sine)) ^ negative_half(quadrant + 1)),
    )


def atan2(y: Value, x: Value) -> Value:
    """Return the angle of the point (x, y), by reflecting it into the first octant."""
    steep = abs(y) > abs(x)
    short, long = select(steep, abs(x), abs(y)), select(steep, abs(y), abs(x))
    slope = select(long == 0.0, 0.0, select(is_infinite(short), 1.0, short / long))
    square = slope * slope
    angle = fma(slope * square, polynomial(square, coefficients.ATAN[x.dtype]), slope)
    half_pi, half_pi_low, _ = coefficients.HALF_PI[x.dtype]
    angle = select(steep, half_pi - (angle - half_pi_low), angle)
    angle = select(has_sign(x), 2 * half_pi - (angle - 2 * half_pi_low), angle)
    return select(is_nan(x) | is_nan(y), math.nan, copysign(angle, y))


def _reduce(x: Value) -> Values:
    """Return bits that end in the quadrant of `x >= 0`, and the remainder as an unevaluated sum."""
    first, second, third = coefficients.HALF_PI[x.dtype]
    k = rint(x * (2 / math.pi))
    ordinary = low_bits(k), fma(k, -second, fma(k, -first, x)), k * -third
    return branch(x > _HUGE[x.dtype], lambda: _reduce_huge(x), ordinary)


def _reduce_huge(x: Value) -> Values:
    """Payne and Hanek's reduction: multiply by 2/π in integers, skipping what adds only whole turns."""
    width = _WINDOW[x.dtype][0]
    *lower, top = _fraction_of_turn(x)
    quadrant = (top + (1 << (width - 3))) >> (width - 2)
    signed_limbs = [top - (quadrant << (width - 2)), *reversed(lower)]

    # Most significant first: whatever cancels then does so exactly.
    high = low = constant(x.dtype, 0.0)
    for place, limb in enumerate(signed_limbs, start=1):
        high, lost = two_sum(high, convert(convert(limb, int32), x.dtype) * 2.0 ** (2 - width * place))
        low = low + lost
    half_pi, half_pi_low, _ = coefficients.HALF_PI[x.dtype]
    r = fma(high, half_pi, fma(high, half_pi_low, low * half_pi))
    unsigned = FORMATS[x.dtype].unsigned
    return convert(quadrant, unsigned), select(is_finite(x), r, math.nan), constant(x.dtype, 0.0)


def _fraction_of_turn(x: Value) -> list[Value]:
    """Return the limbs of the fractional part of `x / 2π`, least significant first."""
    form, (width, count) = FORMATS[x.dtype], _WINDOW[x.dtype]
    mask = (1 << width) - 1
    bits = convert(to_bits(x), uint64)
    mantissa = (bits & ((1 << form.fraction_bits) - 1)) | (1 << form.fraction_bits)
    factors = [(mantissa >> start) & mask for start in range(0, form.precision, width)]
    window = _window_of_turns(x, bits >> form.fraction_bits)
    limbs, column = [], constant(uint64, 0)
    for place in range(count):
        for offset, factor in enumerate(factors[: place + 1]):
            column = column + factor * window[place - offset]
        limbs.append(column & mask)
        column = column >> width
    return limbs


def _window_of_turns(x: Value, biased_exponent: Value) -> list[Value]:
    """Return the limbs of the fractional part of `(the last bit of x) / 2π`, least significant first."""
    form, (width, count) = FORMATS[x.dtype], _WINDOW[x.dtype]

    def two_limbs(index: int) -> int:
        """Those of `2 ** (width * index - fraction_bits) / 2π` that follow the point."""
        kept = width * (index + 2) - form.fraction_bits - 2
        return (coefficients.TWO_OVER_PI >> (coefficients.TWO_OVER_PI_BITS - kept)) % (1 << 2 * width)

    table = [two_limbs(index) for index in range(form.bias // width + count)]
    exponent = select(biased_exponent < form.bias, 0, biased_exponent - form.bias)
    first = convert(quotient(convert(exponent, int32), width), uint64)
    shift = width - (exponent - first * width)
    pairs = [lookup(uint64, table, first + place) for place in reversed(range(count))]
    return [(pair >> shift) & ((1 << width) - 1) for pair in pairs]
