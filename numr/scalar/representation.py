"""Functions of how a float is stored: its sign, its exponent and its neighbours."""

from __future__ import annotations

import math

from numr.contract import DType, bool_, int16, int32, integer_dtype, is_narrow_float
from numr.scalar import floats
from numr.scalar.casts import cast, clamp_to
from numr.scalar.elements import Element, Narrow, Number, where
from numr.scalar.floats import FORMATS, at_least, at_most, is_finite, is_nan, scale, split_exponent
from numr.scalar.language import Value, Values, branch, constant, convert, select
from numr.scalar.narrow import NARROW_FORMATS, widen
from numr.scalar.rounding import each_part


def signbit(x: Value) -> Value:
    if x.dtype.kind == "f":
        return floats.has_sign(x)
    return x < 0 if x.dtype.kind == "i" else constant(bool_, False)


def frexp(x: Value) -> tuple[Value, Value]:
    mantissa, exponent = split_exponent(abs(x))
    ordinary = _has_exponent(x)
    return (
        select(ordinary, floats.copysign(mantissa * 0.5, x), x),
        convert(select(ordinary, exponent + 1.0, 0.0), int32),
    )


def ldexp(x: Value, shift: Value) -> Value:
    """Multiply by the power of two, if that is a normal float. Else take `x` apart, so as to round once."""
    form = FORMATS[x.dtype]
    whole = convert(clamp_to(shift, int16), integer_dtype(x.dtype.bits, signed=True))

    def by_parts() -> Values:
        mantissa, exponent = split_exponent(abs(x))
        limit = float(form.bias + form.precision + 2)  # beyond this, any result is 0 or infinite
        exponent = at_least(at_most(exponent + convert(convert(whole, int32), x.dtype), limit), -limit)
        return (select(_has_exponent(x), floats.copysign(scale(mantissa, exponent), x), x),)

    far = (whole > form.bias) | (whole <= -form.bias)
    factor = floats.from_bits((select(far, 0, whole) + form.bias) << form.fraction_bits)
    return branch(far, by_parts, (x * factor,))[0]


def nextafter(x: Value | Narrow, target: Value | Narrow) -> Element:
    """Floats of one sign are in the order of their bits, so a neighbour is one code away."""
    start, end, bits = _number(x), _number(target), _bits(x)
    least_subnormal = (_bits(target) & (1 << (x.dtype.bits - 1))) | 1
    outward = (start < end) ^ (start < 0.0)
    moved = _with_bits(x, select(start == 0.0, least_subnormal, select(outward, bits + 1, bits - 1)))
    return where(is_nan(start), x, where(is_nan(end) | (start == end), target, moved))


def spacing(x: Value | Narrow) -> Element:
    """The gap is a power of two that the format holds, so it is exact in any wider arithmetic."""
    start = _number(x)
    gap = _number(_with_bits(x, _bits(x) + 1)) - start
    return cast(select(is_finite(start), select(start == 0.0, abs(gap), gap), math.nan), x.dtype)


def nan_to_num(x: Number, for_nan: Value, for_greatest: Value, for_least: Value) -> Number:
    def replaced(part: Value) -> Value:
        bounded = select(part == math.inf, for_greatest, select(part == -math.inf, for_least, part))
        return select(is_nan(part), for_nan, bounded)

    return each_part(replaced, x)


def greatest_float(dtype: DType) -> float:
    """Return the greatest finite number of a float dtype."""
    if not is_narrow_float(dtype):
        return math.ldexp(2.0 - 2.0 ** -FORMATS[dtype].fraction_bits, FORMATS[dtype].bias)
    form = NARROW_FORMATS[dtype]
    exponent, fraction = divmod(form.overflow - form.has_infinity, 1 << form.fraction_bits)
    return math.ldexp(1 + fraction / (1 << form.fraction_bits), exponent - form.bias)


def _has_exponent(x: Value) -> Value:
    return is_finite(x) & (x != 0.0)


def _number(x: Value | Narrow) -> Value:
    return widen(x) if isinstance(x, Narrow) else x


def _bits(x: Value | Narrow) -> Value:
    return x.bits if isinstance(x, Narrow) else floats.to_bits(x)


def _with_bits(like: Value | Narrow, bits: Value) -> Value | Narrow:
    return Narrow(like.dtype, bits) if isinstance(like, Narrow) else floats.from_bits(bits)
