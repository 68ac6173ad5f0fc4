"""Exact integer totals and products. A total is up to 3 uint64 limbs of two's complement, lowest first."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from numr.contract import DType, bool_, int64, integer_range, uint64
from numr.scalar.floats import at_least
from numr.scalar.language import Value, Values, branch, constant, convert, fma, loop, quotient, select

_HALF = (1 << 32) - 1


class Total(NamedTuple):
    """A sign and a magnitude. `high` is None where one limb holds it."""

    negative: Value
    low: Value
    high: Value | None


def extend(x: Value, limbs: int) -> Values:
    """Return the limbs of an integer or a bool."""
    signs = convert(convert(x, int64) >> 63, uint64) if x.dtype.kind == "i" else constant(uint64, 0)
    return (convert(x, uint64), signs, signs)[:limbs]


def add(a: Sequence[Value], b: Sequence[Value]) -> Values:
    low = a[0] + b[0]
    if len(a) == 1:
        return (low,)
    plain = a[1] + b[1]
    middle = plain + convert(low < a[0], uint64)
    if len(a) == 2:
        return low, middle
    return low, middle, a[2] + b[2] + convert((plain < a[1]) | (middle < plain), uint64)


def shifted(x: Value, count: Value) -> Values:
    """Return three limbs of an int64 times `2 ** count`, for a count below 128."""
    within, is_far = count & 63, count >= 64
    low, high, signs = (convert(part, uint64) for part in (x << within, x >> 1 >> (63 - within), x >> 63))
    return select(is_far, 0, low), select(is_far, low, high), select(is_far, high, signs)


def full_product(a: Value, b: Value) -> Values:
    """Return three limbs of the product of any two integers."""
    (a_negative, x, _), (b_negative, y, _) = factor(a), factor(b)
    (x_low, x_high), (y_low, y_high) = ((size & _HALF, size >> 32) for size in (x, y))
    first = x_high * y_low + (x_low * y_low >> 32)
    second = x_low * y_high + (first & _HALF)
    size = x * y, x_high * y_high + (first >> 32) + (second >> 32), constant(uint64, 0)
    negative = convert(a_negative ^ b_negative, uint64)
    return add([limb ^ -negative for limb in size], extend(negative, 3))


def signed_magnitude(limbs: Sequence[Value]) -> Total:
    negative = convert(limbs[-1], int64) < 0
    low = select(negative, -limbs[0], limbs[0])
    if len(limbs) == 1:
        return Total(negative, low, None)
    return Total(negative, low, select(negative, ~limbs[1] + convert(low == 0, uint64), limbs[1]))


def to_float(total: Total, dtype: DType) -> Value:
    size = convert(total.low, dtype)
    if total.high is not None:
        size = fma(convert(total.high, dtype), 2.0**64, size)
    return select(total.negative, -size, size)


def divide(total: Total, count: Value) -> Total:
    """Divide the total of `count` 64-bit integers by that count, toward zero; the result fits one limb."""
    divisor = convert(at_least(count, 1), uint64)
    if total.high is None:
        return Total(total.negative, quotient(total.low, divisor), None)

    def one_bit(rest: Value, bits: Value) -> Values:
        """Move a bit of the dividend from the top of `bits` to `rest`, and a bit of the quotient in below."""
        rest = (rest << 1) | (bits >> 63)
        fits = rest >= divisor
        return select(fits, rest - divisor, rest), (bits << 1) | convert(fits, uint64)

    return Total(total.negative, loop(lambda *_: divisor != 0, one_bit, (total.high, total.low), 64)[1], None)


def clamp(total: Total, dtype: DType) -> tuple[Value, Value]:
    """Return the nearest value of an integer dtype, and whether it differs from the total."""
    least, greatest = integer_range(dtype)
    limit = select(total.negative, -least, constant(uint64, greatest))
    beyond = total.low > limit if total.high is None else (total.low > limit) | (total.high != 0)
    size = select(beyond, limit, total.low)
    return convert(select(total.negative, -size, size), dtype), beyond


def clamp_limbs(limbs: Sequence[Value], dtype: DType) -> Values:
    """As `clamp`, and quick while the total fits."""
    wrapped = convert(limbs[0], dtype)
    again = extend(wrapped, len(limbs))
    beyond = again[0] != limbs[0]
    for own, limb in zip(again[1:], limbs[1:], strict=True):
        beyond |= own != limb
    if len(limbs) == 1 and dtype is uint64:
        beyond = convert(limbs[0], int64) < 0
    least, greatest = integer_range(dtype)

    def limit() -> Values:
        return (select(convert(limbs[-1], int64) < 0, least, constant(dtype, greatest)),)

    return *branch(beyond, limit, (wrapped,)), beyond


def factor(x: Value) -> Values:
    """Return an integer as a product: its sign, its magnitude, and whether that is beyond 64 bits."""
    negative = x < 0 if x.dtype.kind == "i" else constant(bool_, False)
    bits = convert(x, uint64)
    return negative, select(negative, -bits, bits), constant(bool_, False)


def multiply(a: Sequence[Value], b: Sequence[Value]) -> Values:
    """Multiply two products. One that is beyond 64 bits stays so, until a factor is zero."""
    (a_low, a_high), (b_low, b_high) = ((x & _HALF, x >> 32) for x in (a[1], b[1]))
    lowest = a_low * b_low
    middle = a_high * b_low + a_low * b_high + (lowest >> 32)  # exact, unless both high halves are in use
    overflows = ((a_high != 0) & (b_high != 0)) | (middle > _HALF)
    size = select(overflows, (1 << 64) - 1, (middle << 32) | (lowest & _HALF))
    return a[0] ^ b[0], size, (overflows | a[2] | b[2]) & (size != 0)


def clamp_product(product: Sequence[Value], dtype: DType) -> tuple[Value, Value]:
    negative, size, beyond = product
    return clamp(Total(negative, size, convert(beyond, uint64)), dtype)
