"""The scaling and square roots of the Jacobi kernels.

A sweep waits on one rotation after another. Correctly rounded roots and quotients branch, so they cannot
overlap; these refine the hardware's estimate by Newton's method instead.
"""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence

from numr.contract import DType, float32, integer_dtype, real_dtype
from numr.cuda.jit import (
    Complex,
    Number,
    Value,
    bitcast,
    constant,
    fma,
    from_parts,
    maximum,
    minimum,
    parts_of,
    select,
    squared_size,
)
from numr.cuda.jit.emitter import assemble, llvm_type


def _fraction_bits(dtype: DType) -> int:
    return 23 if real_dtype(dtype) is float32 else 52


def epsilon(dtype: DType) -> float:
    return 2.0 ** -_fraction_bits(dtype)


def size_of(x: Number) -> Value:
    """Return the larger part's size, which is near enough to compare with a tolerance."""
    return greatest(map(abs, parts_of(x)))


def greatest(numbers: Iterable[Value]) -> Value:
    return functools.reduce(maximum, numbers)


def size_bits(x: Number) -> Value:
    """Return `size_of(x)` as an integer, in whose order NaN is greatest."""
    integer = integer_dtype(x.real.dtype.bits, signed=True)
    return greatest(bitcast(part, integer) & (1 << integer.bits - 1) - 1 for part in parts_of(x))


def scales(size: Value) -> tuple[Value, Value]:
    """Return the power of two that brings a size to between 1 and 4, if any can, and its inverse."""
    integer, shift = integer_dtype(size.dtype.bits, signed=True), _fraction_bits(size.dtype)
    twice_one = (1 << integer.bits - 1) - (2 << shift)
    power = minimum(maximum(bitcast(size, integer) & -1 << shift, 1 << shift), twice_one - (1 << shift))
    return bitcast(twice_one - power, size.dtype), bitcast(power, size.dtype)


def rough_inverse_root(x: Value) -> Value:
    """At least 20 bits are right."""
    text = f"rsqrt.approx.ftz.f{x.dtype.bits} $0, $1;"
    return Value(x.dtype, *assemble(text, [llvm_type(x.dtype)], [x.ir], is_pure=True))


def _refinements(x: Number) -> range:
    return range(1 if x.real.dtype is float32 else 2)


def root(x: Value) -> Value:
    """`x` must be positive and normal."""
    inverse = rough_inverse_root(x)
    result, half = x * inverse, inverse * 0.5
    for _ in _refinements(x):
        result = fma(fma(-result, result, x), half, result)
    return result


def quotient(x: Number, divisor: Value, rough_inverse: Value) -> Number:
    result = x * rough_inverse
    for _ in _refinements(x):
        result = fma(fma(result, -divisor, x), rough_inverse, result)
    return result


def _length_squared_plus(start: Number, vector: Sequence[Number]) -> Value:
    return functools.reduce(
        lambda total, x: fma(x, x, total), (y for x in vector for y in parts_of(x)), start
    )


def unit(*vector: Number) -> list[Number]:
    """Return the vector over its length. Refining the result, not the factor, leaves only one rounding."""
    inverse = rough_inverse_root(_length_squared_plus(squared_size(vector[0]), vector[1:]))
    result = [x * inverse for x in vector]
    for _ in _refinements(inverse):
        change = _length_squared_plus(-1, result) * -0.5
        result = [fma(x, change, x) for x in result]
    return result


def polar(x: Number) -> tuple[Value, Number]:
    """Return the modulus and the phase. Zero has phase 1."""
    one = constant(x.dtype, 1)
    if not isinstance(x, Complex):
        return abs(x), select(x < 0, -one, one)
    down, up = scales(size_of(x))
    scaled, is_zero = x * down, x == 0
    return select(is_zero, 0, root(squared_size(scaled)) * up), select(is_zero, one, *unit(scaled))


def not_a_number(dtype: DType) -> Number:
    return from_parts([constant(real_dtype(dtype), float("nan"))] * (2 if dtype.kind == "c" else 1))
