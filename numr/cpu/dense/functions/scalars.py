"""Functions of one eigenvalue, and their divided differences at two. All numbers are complex128.

No difference here cancels when its two points are close.
"""

from __future__ import annotations

from typing import Any

from numr.contract import complex128
from numr.cpu.jit import inline, kernel, staged
from numr.cpu.simd import (
    call_libm,
    cast,
    copysign,
    make_complex,
    modulus,
    quotient,
    sqrt,
    taxicab_modulus,
)

#: The exponential of less than this is a normal number.
_LARGEST_EXPONENT = 700.0


@staged
def as_complex(value: Any) -> Any:
    return cast(value, complex128)


@inline
def scaled(z: Any, real: float) -> Any:
    """Return `z * real`. A part that is zero stays so, even if `real` is infinite."""
    return make_complex(z.real * real if z.real != 0 else z.real, z.imag * real if z.imag != 0 else z.imag)


@kernel
def exponential(z: Any) -> Any:
    size = call_libm("exp", z.real)
    if z.imag == 0:
        return make_complex(size, z.imag)
    return make_complex(size * call_libm("cos", z.imag), size * call_libm("sin", z.imag))


@kernel
def exponential_less_one(z: Any) -> Any:
    growth = call_libm("expm1", z.real)
    if z.imag == 0:
        return make_complex(growth, z.imag)
    half_sine = call_libm("sin", 0.5 * z.imag)
    real = growth * call_libm("cos", z.imag) - 2 * half_sine * half_sine
    return make_complex(real, call_libm("exp", z.real) * call_libm("sin", z.imag))


@kernel
def exponential_slope(factor: Any, a: Any, b: Any) -> Any:
    """Return `factor * (exp(a) - exp(b)) / (a - b)`."""
    if factor == 0:
        return factor
    if b.real > a.real:
        a, b = b, a
    if a != b:
        factor = factor * quotient(exponential_less_one(b - a), b - a)
    factor = factor * exponential(make_complex(0.0, a.imag))
    if abs(a.real) < _LARGEST_EXPONENT:
        return scaled(factor, call_libm("exp", a.real))
    half = call_libm("exp", 0.5 * a.real)
    return scaled(scaled(factor, half), half)


@kernel
def square_root(z: Any) -> Any:
    if z.imag == 0 and z.real >= 0:
        return make_complex(sqrt(z.real), z.imag)
    larger = sqrt(0.5 * abs(z.real) + call_libm("hypot", 0.5 * z.real, 0.5 * z.imag))
    smaller = 0.5 * abs(z.imag) / larger
    if z.real >= 0:
        return make_complex(larger, copysign(smaller, z.imag))
    return make_complex(smaller, copysign(larger, z.imag))


@inline
def _angle(z: Any) -> float:
    return 0.0 if z.imag == 0 and z.real > 0 else call_libm("atan2", z.imag, z.real)


@kernel
def _logarithm_of_one_plus(z: Any) -> Any:
    if z.imag == 0:
        return make_complex(call_libm("log1p", z.real), z.imag)
    excess = z.real * (2 + z.real) + z.imag * z.imag
    return make_complex(0.5 * call_libm("log1p", excess), call_libm("atan2", z.imag, 1 + z.real))


@kernel
def logarithm(z: Any) -> Any:
    if z.imag != 0 and taxicab_modulus(z - 1) < 0.5:
        return _logarithm_of_one_plus(z - 1)
    return make_complex(call_libm("log", modulus(z)), _angle(z))


@kernel
def power(z: Any, exponent: float) -> Any:
    turn = exponential(make_complex(0.0, exponent * _angle(z)))
    return scaled(turn, call_libm("pow", modulus(z), exponent))


@kernel
def _logarithm_gap(a: Any, b: Any) -> Any:
    """Return `log(b) - log(a)`. Two close points may lie on either side of the cut."""
    turn, ratio = _angle(b) - _angle(a), modulus(b) / modulus(a)
    if modulus(b - a) < 0.5 * modulus(a) and abs(turn) < 1:
        return _logarithm_of_one_plus(quotient(b - a, a))
    if 1e-300 < ratio < 1e300:
        return make_complex(call_libm("log", ratio), turn)
    return logarithm(b) - logarithm(a)


@kernel
def logarithm_slope(factor: Any, a: Any, b: Any) -> Any:
    """As `exponential_slope`."""
    return quotient(factor, a) if a == b else quotient(factor, b - a) * _logarithm_gap(a, b)


@kernel
def power_slope(factor: Any, a: Any, b: Any, exponent: float) -> Any:
    """As `exponential_slope`."""
    if a == b:
        return quotient(factor, a) * exponent * power(a, exponent)
    if (modulus(b) > modulus(a)) == (exponent > 0):
        a, b = b, a
    growth = exponential_less_one(scaled(_logarithm_gap(a, b), exponent))
    return quotient(factor, b - a) * growth * power(a, exponent)
