"""Scalars for code that serves real and complex matrices alike."""

from __future__ import annotations

from typing import Any

from numr.contract import complex128, float64
from numr.cpu.jit import inline, staged
from numr.cpu.simd import (
    cast,
    copysign,
    holds_complex,
    make_complex,
    select,
    size_of,
    sqrt,
    squared_modulus,
)


@staged
def widened(value: Any) -> Any:
    return cast(value, complex128 if holds_complex(value) else float64)


@staged
def narrowed(value: Any, like: Any) -> Any:
    """As `cast`, and a real type takes the real part."""
    return cast(value if holds_complex(like) else value.real, like)


@staged
def by_precision(like: Any, single: float, double: float) -> Any:
    """Return one of two float64, by the precision of `like`."""
    return single if size_of(like) == (8 if holds_complex(like) else 4) else double


@staged
def least_size(like: Any) -> Any:
    """Return the size below which a rounding error would be subnormal."""
    return by_precision(like, 2.0**-103, 2.0**-970)


@staged
def square_root(value: Any) -> Any:
    """Return the complex root, with no negative real part, of a number whose square is in range."""
    if not holds_complex(value):
        root = sqrt(abs(value))
        return make_complex(select(value < 0, 0, root), select(value < 0, root, 0))
    greater = sqrt(0.5 * (sqrt(squared_modulus(value)) + abs(value.real)))
    lesser = select(greater == 0, 0, 0.5 * abs(value.imag) / greater)
    is_left = value.real < 0
    # Adding zero drops the sign of a zero, so that a negative number's root is above the axis.
    imag = copysign(select(is_left, greater, lesser), value.imag + 0.0)
    return make_complex(select(is_left, lesser, greater), imag)


@inline
def geometric_mean(a: float, b: float) -> float:
    product = a * b
    return sqrt(product) if 1e-290 < product < 1e290 else sqrt(a) * sqrt(b)
