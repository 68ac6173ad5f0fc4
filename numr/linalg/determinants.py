"""Determinants."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numr.ops as ops
from numr.contract import real_dtype
from numr.core.apply import apply
from numr.core.array import Array, ArrayLike
from numr.core.backend import Specs
from numr.core.derivative import Call, Derivative, Gradient, derivative, reads_all, reads_operands, through
from numr.core.op import Op
from numr.core.spec import Spec
from numr.linalg.cofactors import COFACTORS, RELATIVE_COFACTORS, scaled_product
from numr.linalg.elimination import HELD_LU, LU
from numr.linalg.operands import as_floating, check_square, override, public_result
from numr.linalg.substitution import require_finite
from numr.ops.gradients import conjugated

__all__ = ["SlogdetResult", "det", "logdet", "slogdet"]


@public_result
class SlogdetResult(NamedTuple):
    sign: Array
    logabsdet: Array


def _det_rule(name: str, a: Spec, *factors: Spec) -> Spec:
    check_square(name, a)
    return a.replace(a.shape[:-2])


def _slogdet_rule(name: str, a: Spec, *factors: Spec) -> Specs:
    sign = _det_rule(name, a)
    return sign, sign.replace(dtype=real_dtype(a.dtype))


def _sign_and_sizes(factors: Array, swaps: Array) -> tuple[Array, Array]:
    """Return the determinant's sign, and the magnitudes of the pivots."""
    pivots = ops.diagonal(factors, 0, -2, -1)
    is_kept = swaps == ops.arange(factors.shape[-1], dtype=swaps.dtype, device=factors.device)
    return ops.prod(ops.sign(ops.where(is_kept, pivots, -pivots)), -1), abs(pivots)


def _det_of_factors(name: str, a: Array, factors: Array, swaps: Array) -> Array:
    sign, sizes = _sign_and_sizes(factors, swaps)
    return sign * ops.ldexp(*scaled_product(sizes))


def _slogdet_of_factors(name: str, a: Array, factors: Array, swaps: Array) -> tuple[Array, Array]:
    sign, sizes = _sign_and_sizes(factors, swaps)
    return sign, ops.sum(ops.log(sizes), -1)


@derivative(reads_operands)
def _det_derivative(g: Array, call: Call) -> list[Gradient]:
    return [g[..., None, None] * conjugated(apply(COFACTORS, None, *call.operands)), None, None]


@derivative(reads_all)
def _slogdet_derivative(g: tuple[Array | None, Array | None], call: Call) -> list[Gradient]:
    (g_sign, weight), (a, factors, swaps) = g, call.operands
    if g_sign is not None and a.dtype.kind == "c":
        turn = 1j * (g_sign * ops.conj(call.result[0])).imag
        weight = turn if weight is None else weight + turn
    if weight is None:
        return [None, None, None]
    slopes = conjugated(apply(RELATIVE_COFACTORS, call.options, a, factors, swaps))
    return [weight[..., None, None] * slopes, None, None]


def _by_lu(name: str, rule: Callable[..., Any], of_factors: Callable[..., Any], slope: Derivative) -> Op:
    """Under a derivative the factors are kept."""
    factored = Op(
        f"{name}_factored", rule, override(f"{name}_factored"), composed=of_factors, derivative=slope
    )
    return Op(
        name,
        rule,
        override(name),
        composed=lambda caller, a: of_factors(caller, a, *apply(LU, caller, a)),
        derivative=through(lambda caller, a: apply(factored, caller, a, *apply(HELD_LU, caller, a))),
    )


DET = _by_lu("det", _det_rule, _det_of_factors, _det_derivative)
SLOGDET = _by_lu("slogdet", _slogdet_rule, _slogdet_of_factors, _slogdet_derivative)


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
