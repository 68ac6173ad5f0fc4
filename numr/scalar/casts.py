"""Casts between all 17 dtypes, as the contract defines them."""

from __future__ import annotations

from numr.contract import (
    DType,
    bfloat16,
    bool_,
    float32,
    integer_dtype,
    integer_range,
    is_integer,
    is_narrow_float,
    real_dtype,
)
from numr.scalar.elements import Complex, Element, Narrow, Number
from numr.scalar.floats import at_least, at_most, is_nan
from numr.scalar.language import Value, constant, convert, select
from numr.scalar.narrow import round_to_narrow, widen


def computable(x: Element) -> Number:
    """Return `x` in the type of its arithmetic: float32, for a narrow float."""
    return widen(x) if isinstance(x, Narrow) else x


def truth(x: Element) -> Value:
    """Return whether `x` is not zero. NaN is true."""
    x = computable(x)
    return truth(x.real) | truth(x.imag) if isinstance(x, Complex) else convert(x, bool_)


def cast(x: Element, dtype: DType, *, saturate: bool = False) -> Element:
    """Convert `x`. Integers wrap unless `saturate`; a complex loses its imaginary part to a real."""
    if x.dtype is dtype:
        return x
    if dtype is bool_:
        return truth(x)
    x = computable(x)
    if dtype.kind == "c":
        part = real_dtype(dtype)
        if isinstance(x, Complex):
            return Complex(convert(x.real, part), convert(x.imag, part))
        return Complex(convert(x, part), constant(part, 0.0))
    if isinstance(x, Complex):
        x = x.real
    if is_narrow_float(dtype):
        return round_to_narrow(x if x.dtype.kind == "f" else _before_narrowing(x, dtype), dtype)
    if is_integer(dtype) and x.dtype.kind == "f":
        return _truncate(x, dtype)
    if saturate and is_integer(dtype) and is_integer(x.dtype):
        x = clamp_to(x, dtype)
    return convert(x, dtype)


def clamp_to(x: Value, dtype: DType) -> Value:
    """Return the integer `x`, still in its own type, clamped to the range of `dtype`."""
    (least, greatest), (own_least, own_greatest) = integer_range(dtype), integer_range(x.dtype)
    return at_most(at_least(x, max(least, own_least)), min(greatest, own_greatest))


def _truncate(x: Value, dtype: DType) -> Value:
    least, greatest = integer_range(dtype)
    # The greatest integer may not be a float, but the power of two after it is.
    too_large = x >= float(greatest + 1)
    in_range = select(too_large | is_nan(x), 0.0, at_least(x, float(least)))
    return select(too_large, greatest, convert(in_range, dtype))


def _before_narrowing(x: Value, dtype: DType) -> Value:
    """Return a float32 that rounds to the same narrow float as the integer `x` does."""
    if dtype is not bfloat16 or x.dtype.bits <= 16:
        return convert(x, float32)  # exact, or so large that it overflows anyway
    negative = x < 0
    size = convert(select(negative, -x, x), integer_dtype(x.dtype.bits, signed=False))
    # Fold the bits that float32 would round away into one sticky bit, so that only one rounding counts.
    for dropped in range(12, x.dtype.bits - 12, 12):
        tail = size & ((1 << dropped) - 1)
        size = select((size >= 1 << (dropped + 12)) & (tail != 0), (size ^ tail) | (1 << dropped), size)
    exact = convert(size, float32)
    return select(negative, -exact, exact)
