"""The eigenvalues of a pencil in Schur form."""

from __future__ import annotations

import math
from typing import Any

from numr.cpu.dense.qz.deflation import pair_spectrum
from numr.cpu.dense.qz.transforms import scaled, widened
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.jit import Pointer, inline
from numr.cpu.simd import holds_complex, make_complex, quotient, size_of, sqrt, taxicab_modulus

_INFINITY, _NAN, _ROOMY = math.inf, math.nan, 2.0**1000
_LARGEST_SINGLE, _LARGEST_DOUBLE = (2 - 2.0**-23) * 2.0**127, (2 - 2.0**-52) * 2.0**1023


@inline
def read_spectrum(pairs: Matrix, s: Matrix, t: Matrix) -> None:
    """Fill two columns with α and β. Of a conjugate pair, the one above the real axis is first."""
    for at in range(s.rows):
        pairs[at, 0], pairs[at, 1] = s[at, at], t[at, at]
        if not holds_complex(s.data) and at > 0 and s[at, at - 1] != 0:
            mean, _, discriminant, size = pair_spectrum(s, t, at - 1)
            beta = sqrt(widened(t[at - 1, at - 1].real) * t[at, at].real)
            real, imag = mean * beta, sqrt(abs(discriminant)) * size * beta
            pairs[at - 1, 0], pairs[at, 0] = make_complex(real, imag), make_complex(real, -imag)
            pairs[at - 1, 1], pairs[at, 1] = beta, beta


@inline
def write_spectrum(results: Matrix, pairs: Matrix, scales: Pointer) -> None:
    """Write α and β, or if there is one column their quotient, for the pencil as it was before scaling."""
    largest = _LARGEST_SINGLE if size_of(results.data) == 8 else _LARGEST_DOUBLE
    for at in range(pairs.rows):
        alpha, beta = widened(pairs[at, 0]), widened(pairs[at, 1].real)
        if results.columns == 2:
            # A norm can overflow when no element does, and α can underflow. Then only the ratio is kept.
            while _is_beyond(alpha, beta, scales, largest):
                alpha, beta = scaled(alpha, 0.5), beta / 2
            while _has_underflow(alpha, beta, scales, 4 / largest):
                if max(taxicab_modulus(alpha), beta) > _ROOMY or _is_beyond(alpha, beta, scales, largest / 2):
                    break
                alpha, beta = scaled(alpha, 2.0), beta * 2
            results[at, 0], results[at, 1] = quotient(alpha, scales[0]), beta / scales[1]
        elif beta == 0:
            results[at, 0] = _INFINITY if alpha != 0 else _NAN
        else:
            results[at, 0] = _unscaled(quotient(alpha, beta), scales[0], scales[1])


@inline
def _is_beyond(alpha: Any, beta: float, scales: Pointer, bound: float) -> bool:
    return max(max(abs(alpha.real), abs(alpha.imag)) / scales[0], beta / scales[1]) > bound


@inline
def _has_underflow(alpha: Any, beta: float, scales: Pointer, least: float) -> bool:
    size = taxicab_modulus(alpha)
    return (size > 0 and size / scales[0] < least) or (beta > 0 and beta / scales[1] < least)


@inline
def _unscaled(value: Any, divisor: float, factor: float) -> Any:
    """Neither order of the two steps is always safe from overflow and underflow."""
    if (divisor < 1) == (factor < 1):
        return scaled(value, factor / divisor)
    return scaled(quotient(value, divisor), factor)
