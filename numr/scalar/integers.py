"""Common divisors and multiples, and counts of bits. Each reads the magnitude of a signed integer."""

from __future__ import annotations

from numr.contract import integer_dtype, uint8
from numr.scalar.division import trunc_divide
from numr.scalar.language import Value, Values, convert, loop, select


def magnitude(x: Value) -> Value:
    """Return `|x|` in the unsigned type of the same width, which holds even that of the least integer."""
    size = select(x < 0, -x, x) if x.dtype.kind == "i" else x
    return convert(size, integer_dtype(x.dtype.bits, signed=False))


def gcd(a: Value, b: Value) -> Value:
    return convert(_binary_gcd(magnitude(a), magnitude(b)), a.dtype)


def lcm(a: Value, b: Value) -> Value:
    first, second = magnitude(a), magnitude(b)
    return convert(trunc_divide(first, _binary_gcd(first, second)) * second, a.dtype)


def bitwise_count(x: Value) -> Value:
    """Add neighbouring fields of one bit, then of two and of four, and then all the bytes."""
    bits = magnitude(x)
    each_byte = (1 << bits.dtype.bits) // 255
    bits = bits - ((bits >> 1) & 0x55 * each_byte)
    bits = (bits & 0x33 * each_byte) + ((bits >> 2) & 0x33 * each_byte)
    bits = (bits + (bits >> 4)) & 0x0F * each_byte
    for distance in (8, 16, 32):
        if distance < bits.dtype.bits:
            bits = bits + (bits >> distance)
    return convert(bits, uint8)


def _binary_gcd(a: Value, b: Value) -> Value:
    """Subtract and halve, since vectors cannot divide. "Odd" is in units of the common power of two."""
    unit = (a | b) & -(a | b)

    def halve(odd: Value, other: Value) -> Values:
        both_odd = (other & unit) != 0
        lesser, greater = select(odd < other, odd, other), select(odd < other, other, odd)
        return select(both_odd, lesser, odd), select(both_odd, greater - lesser, other) >> 1

    a_is_odd = (a & unit) != 0
    start = select(a_is_odd, a, b), select(a_is_odd, b, a)
    # Each round at least halves the product of the two.
    return loop(lambda _, other: other != 0, halve, start, 2 * a.dtype.bits)[0]
