"""Division of integers by one divisor, as a multiplication by its reciprocal, which the host works out.

With `m = ceil(2**k / d)`, `u m / 2**k` exceeds `u / d` by less than `u / 2**k`. While `u d <= 2**k`
that is under `1 / d`, which is too little to reach the next whole number.
"""

from __future__ import annotations

from numr.contract import DType, integer_dtype, uint16
from numr.scalar.integers import magnitude
from numr.scalar.language import Value, convert, select

_LOW_HALF = (1 << 32) - 1


def multiplier_and_shift(divisor: int, dtype: DType) -> tuple[int, int]:
    """Return the two unsigned constants with which `_divide` divides by `|divisor|`, of 2 or more."""
    size = abs(divisor)
    if dtype.bits == 8:
        return divmod(-(-(1 << 16) // size), 1 << 8)
    places = (size - 1).bit_length()
    # A signed dividend has one bit fewer. An unsigned one's multiplier has a top bit that is left implied.
    multiplier = -(-(1 << (dtype.bits + places - (dtype.kind == "i"))) // size) % (1 << dtype.bits)
    if dtype.bits == 16:
        return multiplier, (1 << (17 - places)) % (1 << 16)
    if dtype.bits == 64:
        # Given the halves in order, LLVM sees a 128-bit product, and takes it one lane at a time.
        multiplier = (multiplier & _LOW_HALF) << 32 | multiplier >> 32
    return multiplier, places - 1


def constants_dtype(dtype: DType) -> DType:
    """Bytes are divided in 16 bits, since no processor multiplies vectors of them."""
    return integer_dtype(max(dtype.bits, 16), signed=False)


def floor_by_positive(x: Value, _divisor: Value, multiplier: Value, shift: Value) -> Value:
    """For a negative `x`, `x // d` is `~(~x // d)`."""
    if x.dtype.kind == "u":
        return _divide(x, x.dtype, multiplier, shift)
    signs = x >> (x.dtype.bits - 1)
    return _divide(x ^ signs, x.dtype, multiplier, shift) ^ signs


def floor_by_negative(x: Value, _divisor: Value, multiplier: Value, shift: Value) -> Value:
    """Divide `-x` by `-d`. The least integer negates to itself, which is right when read as unsigned."""
    whole = _divide(select(x > 0, x - 1, -x), x.dtype, multiplier, shift)
    return select(x > 0, ~whole, whole)


def toward_zero(x: Value, divisor: Value, multiplier: Value, shift: Value) -> Value:
    whole = _divide(magnitude(x), x.dtype, multiplier, shift)
    return whole if x.dtype.kind == "u" else select((x ^ divisor) < 0, -whole, whole)


def _divide(size: Value, dtype: DType, multiplier: Value, shift: Value) -> Value:
    """Return, in `dtype`, the quotient of the magnitude of a value of `dtype`."""
    size = convert(size, integer_dtype(dtype.bits, signed=False))
    if dtype.bits == 8:
        # The constants are the two bytes of one multiplier, which needs no shift.
        size = convert(size, uint16)
        return convert((size * multiplier + ((size * shift) >> 8)) >> 8, dtype)
    high = _high_product(size, multiplier)
    if dtype.kind == "u":
        high = high + ((size - high) >> 1)  # half of `size + high`, which may not fit
    if dtype.bits == 16:
        # AVX2 cannot shift 16-bit lanes by a vector, so the shift comes as a second multiplier.
        return convert(select(shift == 0, high, _high_product(high, shift)), dtype)
    return convert(high >> shift, dtype)


def _high_product(a: Value, b: Value) -> Value:
    """Return the upper half of an unsigned product. A 64-bit `b` has its halves exchanged."""
    bits = a.dtype.bits
    if bits < 64:
        wide = integer_dtype(2 * bits, signed=False)
        return convert((convert(a, wide) * convert(b, wide)) >> bits, a.dtype)
    a_high, a_low, b_high, b_low = a >> 32, a & _LOW_HALF, b & _LOW_HALF, b >> 32
    middle = a_high * b_low + ((a_low * b_low) >> 32)
    other_middle = a_low * b_high + (middle & _LOW_HALF)
    return a_high * b_high + (middle >> 32) + (other_middle >> 32)
