"""One Householder reflector (LAPACK's larfg), safe from overflow and underflow."""

from __future__ import annotations

from typing import Any

from numr.cpu.dense.columns import divide_column, largest_magnitude, scale_column, sum_of_squares
from numr.cpu.jit import Pointer, inline, kernel
from numr.cpu.simd import as_reals, cast, copysign, holds_complex, quotient, size_of, sqrt, squared_modulus

_SAFE_SINGLE, _SAFE_DOUBLE = 2.0**-70, 2.0**-900


@inline
def is_safe(total: float, like: Pointer) -> bool:
    """Whether a sum of products of this size lost nothing to underflow, and is far from overflow."""
    safe = _SAFE_SINGLE if size_of(as_reals(like)) == 4 else _SAFE_DOUBLE
    return safe < total < 1 / safe


@inline
def reflection(head: Any, squares: float) -> Any:
    """Return `tau`, `beta` and what scales a vector's tail to that of `v`, given its safe sum of squares."""
    # Opposite in sign to the head, so that nothing cancels.
    length = cast(-copysign(sqrt(squares), head.real), head.real)
    beta = cast(length, head)
    return quotient(beta - head, length), beta, quotient(cast(1, head), head - beta)


@kernel
def make_reflector(x: Pointer, count: int) -> Any:
    """Overwrite `x` with `v`, which starts with 1, so that (I - tau v vᴴ)ᴴ x = (beta, 0, ...).

    Return `tau` and the real `beta`, both in the type of `x`.
    """
    reals, parts = as_reals(x), 2 if holds_complex(x) else 1
    head, scale = x[0], cast(1, reals)
    tail_squares = sum_of_squares(x + 1, count - 1)
    if not (is_safe(tail_squares, x) and is_safe(tail_squares + squared_modulus(head), x)):
        is_nan = tail_squares != tail_squares
        if not is_nan and largest_magnitude(reals + 1, parts * count - 1) == 0:
            x[0] = 1
            return cast(0, x), head
        scale = largest_magnitude(reals, parts * count)
        divide_column(x, count, scale)
        head, tail_squares = x[0], sum_of_squares(x + 1, count - 1)
    tau, beta, factor = reflection(head, tail_squares + squared_modulus(head))
    scale_column(x + 1, count - 1, factor)
    x[0] = 1
    return tau, cast(beta.real * scale, x)


@kernel
def column_norm(x: Pointer, count: int) -> float:
    """Return the 2-norm, with no needless overflow or underflow."""
    squares = sum_of_squares(x, count)
    if is_safe(squares, x) or squares != squares:
        return sqrt(squares)
    reals, parts = as_reals(x), count * (2 if holds_complex(x) else 1)
    largest, squares = float(largest_magnitude(reals, parts)), 0.0
    if largest == 0:
        return 0.0
    for at in range(parts):
        squares += squared_modulus(reals[at] / largest)
    return largest * sqrt(squares)
