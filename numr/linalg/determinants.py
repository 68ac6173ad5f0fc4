"""Determinants."""

from __future__ import annotations

from typing import NamedTuple

import numr.ops as ops
from numr.contract import real_dtype
from numr.core.apply import apply
from numr.core.array import Array, ArrayLike
from numr.core.backend import Specs
from numr.core.op import Op
from numr.core.spec import Spec
from numr.linalg.elimination import LU
from numr.linalg.operands import as_floating, check_square, override, public_result
from numr.linalg.substitution import require_finite

__all__ = ["SlogdetResult", "det", "logdet", "slogdet"]

#: So many fractions of at least a half have a product that float32 holds.
_FRACTIONS_AT_ONCE = 100


@public_result
class SlogdetResult(NamedTuple):
    sign: Array
    logabsdet: Array


def _det_rule(name: str, a: Spec) -> Spec:
    check_square(name, a)
    return a.replace(a.shape[:-2])


def _slogdet_rule(name: str, a: Spec) -> Specs:
    sign = _det_rule(name, a)
    return sign, sign.replace(dtype=real_dtype(a.dtype))


def _sign_and_sizes(name: str, a: Array) -> tuple[Array, Array]:
    """Return the determinant's sign, and the magnitudes of the pivots."""
    factors, swaps = apply(LU, name, a)
    pivots = ops.diagonal(factors, 0, -2, -1)
    is_kept = swaps == ops.arange(a.shape[-1], dtype=swaps.dtype, device=a.device)
    return ops.prod(ops.sign(ops.where(is_kept, pivots, -pivots)), -1), abs(pivots)


def _det_composed(name: str, a: Array) -> Array:
    sign, sizes = _sign_and_sizes(name, a)
    fractions, exponents = ops.frexp(sizes)
    product, exponent = ops.ones_like(sign, sizes.dtype), ops.sum(exponents, -1)
    for start in range(0, a.shape[-1], _FRACTIONS_AT_ONCE):
        product, gained = ops.frexp(
            product * ops.prod(fractions[..., start : start + _FRACTIONS_AT_ONCE], -1)
        )
        exponent = exponent + gained
    return sign * ops.ldexp(product, exponent)


def _slogdet_composed(name: str, a: Array) -> tuple[Array, Array]:
    sign, sizes = _sign_and_sizes(name, a)
    return sign, ops.sum(ops.log(sizes), -1)


DET = Op("det", _det_rule, override("det"), composed=_det_composed)
SLOGDET = Op("slogdet", _slogdet_rule, override("slogdet"), composed=_slogdet_composed)


def det(a: ArrayLike, overwrite_a: bool = False, check_finite: bool = False) -> Array:
    """Return the determinant. The product of the pivots overflows or underflows only if the result does.

    As in NumPy, NaN gives NaN unless `check_finite` is set, and float32 stays float32.

    >>> float(det([[1.0, 3.0], [2.0, 4.0]]))
    -2.0
    """
    a = as_floating(a)
    if check_finite:
        require_finite("det", a)
    return apply(DET, "det", a)


def slogdet(a: ArrayLike) -> SlogdetResult:
    """Return the determinant's sign, and the logarithm of its magnitude: 0 and -inf if it is singular.

    The sign of a complex determinant has magnitude 1.

    >>> [float(part) for part in slogdet([[0.0, 1.0], [1.0, 0.0]])]
    [-1.0, 0.0]
    """
    return SlogdetResult(*apply(SLOGDET, "slogdet", as_floating(a)))


def logdet(a: ArrayLike) -> Array:
    """Return `log(det(a))`, even where the determinant itself would overflow or underflow.

    It is -inf for a singular matrix. For a real matrix with a negative determinant it is NaN, as
    `log` is: use `slogdet`, or pass the matrix as complex.

    >>> round(float(logdet([[1e200, 0.0], [0.0, 1e200]])), 3)
    921.034
    """
    sign, magnitude = apply(SLOGDET, "logdet", as_floating(a))
    return magnitude + (1j * ops.angle(sign) if sign.dtype.kind == "c" else ops.log(sign))
