"""The anatomy of float32 and float64, and the exact operations that other functions are built from.

Nothing here, or built on it, uses float64 to compute a float32: some devices lack it.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from numr.contract import DType, float32, float64, uint32, uint64
from numr.scalar.language import Operand, Value, bitcast, bits_of, constant, fma, rint, select


class Format(NamedTuple):
    """An IEEE binary format."""

    fraction_bits: int
    bias: int
    unsigned: DType

    @property
    def precision(self) -> int:
        return self.fraction_bits + 1

    @property
    def least_normal(self) -> float:
        return 2.0 ** (1 - self.bias)

    @property
    def sign_bit(self) -> int:
        return 1 << (self.unsigned.bits - 1)


FORMATS = {float32: Format(23, 127, uint32), float64: Format(52, 1023, uint64)}


def to_bits(x: Value) -> Value:
    return bitcast(x, FORMATS[x.dtype].unsigned)


def from_bits(bits: Value) -> Value:
    return bitcast(bits, float32 if bits.dtype.bits == 32 else float64)


def is_nan(x: Value) -> Value:
    return x != x


def is_infinite(x: Value) -> Value:
    return abs(x) == math.inf


def is_finite(x: Value) -> Value:
    return abs(x) < math.inf


def sign_bit(x: Value) -> Value:
    """Return the bits of `x` with all but the sign cleared."""
    return to_bits(x) & FORMATS[x.dtype].sign_bit


def has_sign(x: Value) -> Value:
    """Return whether the sign bit is set, as it is in -0.0."""
    return sign_bit(x) != 0


def copysign(magnitude: Value, sign: Value) -> Value:
    return from_bits(to_bits(abs(magnitude)) | sign_bit(sign))


def at_most(x: Value, limit: Operand) -> Value:
    """Return the lesser of the two, or `x` if either is NaN."""
    return select(x > limit, limit, x)


def at_least(x: Value, limit: Operand) -> Value:
    """Return the greater of the two, or `x` if either is NaN."""
    return select(x < limit, limit, x)


def polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    """Evaluate by Horner's rule. The constant term comes first."""
    total = constant(x.dtype, coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = fma(total, x, coefficient)
    return total


def two_sum(a: Value, b: Value) -> tuple[Value, Value]:
    """Return `a + b` rounded, and exactly what the rounding lost."""
    total = a + b
    from_b = total - a
    return total, (a - (total - from_b)) + (b - from_b)


def two_product(a: Value, b: Operand) -> tuple[Value, Value]:
    """Return `a * b` rounded, and exactly what the rounding lost."""
    product = a * b
    return product, fma(a, b, -product)


def low_bits(whole: Value, offset: int = 0) -> Value:
    """Return bits that end in the integer `whole + offset`, for a whole float of moderate size.

    The addition aligns the units with the last bit. AVX2 has no conversion of float64 to int64.
    """
    return to_bits(whole + (1.5 * 2.0 ** FORMATS[whole.dtype].fraction_bits + offset))


def power_of_two(exponent: Value) -> Value:
    """Return `2 ** exponent`, for a whole float in the range of normal exponents."""
    form = FORMATS[exponent.dtype]
    return from_bits(low_bits(exponent, form.bias) << form.fraction_bits)


def scale(x: Value, exponent: Value) -> Value:
    """Return `x * 2 ** exponent` for `x` near 1. Two factors let it overflow, and underflow gradually."""
    half = rint(exponent * 0.5)
    return x * power_of_two(half) * power_of_two(exponent - half)


def split_exponent(x: Value, least: float = 1.0) -> tuple[Value, Value]:
    """Return `m` in [least, 2 least) and the whole float `k` with `x = m 2**k`, for finite `x > 0`."""
    form = FORMATS[x.dtype]
    subnormal = x < form.least_normal
    normal = select(subnormal, x * 2.0**form.precision, x)
    bits = to_bits(normal) + (bits_of(x.dtype, 1.0) - bits_of(x.dtype, least))
    mantissa = from_bits((bits & ((1 << form.fraction_bits) - 1)) + bits_of(x.dtype, least))
    units = 2.0**form.fraction_bits  # the float whose last bit is worth 1
    biased = from_bits((bits >> form.fraction_bits) | bits_of(x.dtype, units))
    offset = constant(x.dtype, units + form.bias)
    return mantissa, biased - select(subnormal, units + form.bias + form.precision, offset)
