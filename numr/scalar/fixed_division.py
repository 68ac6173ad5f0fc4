"""Division of integers by one divisor, as a multiplication by its reciprocal, which the host works out.

With `m = ceil(2**k / d)`, `u m / 2**k` exceeds `u / d` by less than `u / 2**k`. While `u d <= 2**k`
that is under `1 / d`, which is too little to reach the next whole number.
"""

from __future__ import annotations

from numr.contract import DType, integer_dtype, uint16
from numr.scalar.integers import magnitude
from numr.scalar.language import Value, convert, select


def multiplier_and_shift(divisor: int, dtype: DType) -> tuple[int, int]:
    """Return the unsigned constants that divide by `|divisor|`, which must be 2 or more."""
    size = abs(divisor)
    if dtype.bits == 8:
        return -(-(1 << 16) // size), 0
    places = (size - 1).bit_length()
    # A signed dividend has one bit fewer. An unsigned one's multiplier has a top bit that is left implied.
    multiplier = -(-(1 << (dtype.bits + places - (dtype.kind == "i"))) // size)
    return multiplier % (1 << dtype.bits), places - 1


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
        return convert(_high_product(convert(size, uint16), multiplier), dtype)
    high = _high_product(size, multiplier)
    if dtype.kind == "u":
        high = high + ((size - high) >> 1)  # half of `size + high`, which may not fit
    return convert(high >> shift, dtype)


def _high_product(a: Value, b: Value) -> Value:
    """Return the upper half of the product of two unsigned integers."""
    bits = a.dtype.bits
    if bits < 64:
        wide = integer_dtype(2 * bits, signed=False)
        return convert((convert(a, wide) * convert(b, wide)) >> bits, a.dtype)
    low = (1 << 32) - 1
    middle = (a >> 32) * (b & low) + (((a & low) * (b & low)) >> 32)
    other_middle = (a & low) * (b >> 32) + (middle & low)
    return (a >> 32) * (b >> 32) + (middle >> 32) + (other_middle >> 32)
