"""One Householder reflector (LAPACK's larfg), safe from overflow and underflow."""

from __future__ import annotations

from typing import Any

from numr.cpu.dense.columns import divide_column, largest_magnitude, sum_of_squares
from numr.cpu.jit import Pointer, kernel
from numr.cpu.simd import as_reals, cast, copysign, holds_complex, quotient, size_of, sqrt, squared_modulus

#: A sum of squares between a bound and its reciprocal lost nothing to underflow, and did not overflow.
_SAFE_SINGLE, _SAFE_DOUBLE = 2.0**-70, 2.0**-900


@kernel
def make_reflector(x: Pointer, count: int) -> Any:
    """Overwrite `x` with `v`, which starts with 1, so that (I - tau v vᴴ)ᴴ x = (beta, 0, ...).

    Return `tau` and the real `beta`, both in the type of `x`.
    """
    reals, parts = as_reals(x), 2 if holds_complex(x) else 1
    safe = _SAFE_SINGLE if size_of(reals) == 4 else _SAFE_DOUBLE
    head, scale = x[0], cast(1, reals)
    tail_squares = sum_of_squares(x + 1, count - 1)
    if not (safe < tail_squares and tail_squares + squared_modulus(head) < 1 / safe):
        is_nan = tail_squares != tail_squares
        if not is_nan and largest_magnitude(reals + 1, parts * count - 1) == 0:
            x[0] = 1
            return cast(0, x), head
        scale = largest_magnitude(reals, parts * count)
        divide_column(x, count, scale)
        head, tail_squares = x[0], sum_of_squares(x + 1, count - 1)
    # Opposite in sign to the head, so that nothing cancels.
    beta = cast(-copysign(sqrt(tail_squares + squared_modulus(head)), head.real), reals)
    divide_column(x + 1, count - 1, head - cast(beta, x))
    x[0] = 1
    return quotient(cast(beta, x) - head, beta), cast(beta * scale, x)
