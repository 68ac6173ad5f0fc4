"""Arithmetic beyond the operators. Each function takes scalars and vectors alike."""

from __future__ import annotations

from typing import Any

from numba import types

from numr.cpu.jit import Const, staged, values
from numr.cpu.jit.emitter import builder, call_intrinsic, call_symbol, llvm_type
from numr.cpu.jit.types import byte_size, element_type, is_complex, is_float, with_element
from numr.cpu.jit.values import Value, as_pairs, as_value, convert, from_pairs, product_terms, unify
from numr.cpu.simd.geometry import element_of, vector_type


@staged
def splat(scalar: Any, like: Any, lanes: Const = 0) -> Any:
    """Return a vector of the elements of `like`, with `scalar` in every lane."""
    return convert(scalar, vector_type(like, lanes))


@staged
def cast(value: Any, like: Any) -> Any:
    """Convert to the element type of `like`, as C does."""
    return convert(value, with_element(as_value(value).type, element_of(like)))


@staged
def bit_cast(value: Any, like: Any) -> Any:
    """Read the same bits as the element type of `like`, which is as wide."""
    if byte_size(element_of(like)) != byte_size(element_of(value)):
        raise TypeError(f"{value.type} and {element_of(like)} differ in width")
    kind = with_element(value.type, element_of(like))
    return Value(kind, builder().bitcast(value.ir, llvm_type(kind)))


@staged
def select(condition: Any, chosen: Any, otherwise: Any) -> Any:
    """Return `chosen` where `condition` holds and `otherwise` elsewhere, without a branch."""
    return values.select(condition, chosen, otherwise)


@staged
def fma(a: Any, b: Any, c: Any) -> Any:
    """Return the real `a * b + c` rounded once, even where that takes a slow library call."""
    a, b, c = unify(a, b, c)
    return Value(a.type, call_intrinsic("fma", a.ir, b.ir, c.ir))


@staged
def multiply_add(a: Any, b: Any, c: Any) -> Any:
    """Return `a * b + c`, fused where the processor can."""
    a, b, c = unify(a, b, c)
    if is_float(a.type):
        return Value(a.type, call_intrinsic("fmuladd", a.ir, b.ir, c.ir))
    if not is_complex(a.type):
        return a * b + c
    total = as_pairs(c)
    for factors in product_terms(a, b):
        total = call_intrinsic("fmuladd", *factors, total)
    return from_pairs(a.type, total)


@staged
def sqrt(real: Any) -> Any:
    return Value(real.type, call_intrinsic("sqrt", real.ir))


@staged
def copysign(magnitude: Any, sign: Any) -> Any:
    magnitude, sign = unify(magnitude, sign)
    return Value(sign.type, call_intrinsic("copysign", magnitude.ir, sign.ir))


@staged
def call_libm(name: Const, *reals: Any) -> Any:
    """Call the C library's double-precision `name` on scalars."""
    doubles = [convert(real, types.float64).ir for real in reals]
    return Value(types.float64, call_symbol(name, doubles[0].type, *doubles))


@staged
def make_complex(real: Any, imag: Any) -> Any:
    return values.make_complex(*unify(real, imag))


@staged
def conj(value: Any) -> Any:
    return make_complex(value.real, -value.imag) if is_complex(value.type) else value


@staged
def squared_modulus(value: Any) -> Any:
    real = value.real
    return multiply_add(value.imag, value.imag, real * real) if is_complex(value.type) else real * real


@staged
def taxicab_modulus(value: Any) -> Any:
    """Return |re| + |im|, a cheap measure of size."""
    return abs(value.real) + abs(value.imag) if is_complex(value.type) else abs(value)


@staged
def modulus(scalar: Any) -> Any:
    """Return a scalar's absolute value, with no needless overflow."""
    if is_complex(scalar.type):
        return cast(call_libm("hypot", scalar.real, scalar.imag), scalar.real)
    return abs(scalar)


@staged
def quotient(value: Any, scalar: Any) -> Any:
    """Return `value / scalar`. A complex divisor is scaled first, so that it cannot overflow."""
    if not is_complex(element_type(value.type)):
        return value / scalar
    if not is_complex(scalar.type):
        return from_pairs(value.type, builder().fdiv(as_pairs(value), _as_both_parts(scalar, value)))
    largest = select(abs(scalar.real) > abs(scalar.imag), abs(scalar.real), abs(scalar.imag))
    scaled = quotient(scalar, largest)
    return quotient(value * quotient(conj(scaled), squared_modulus(scaled)), largest)


def _as_both_parts(real: Value, like: Value) -> Any:
    part = cast(real, like.real)
    return as_pairs(convert(make_complex(part, part), like.type))
