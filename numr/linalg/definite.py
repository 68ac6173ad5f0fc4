"""Cholesky."""

from __future__ import annotations

from numr.core.apply import apply
from numr.core.array import Array, ArrayLike
from numr.core.backend import Specs
from numr.core.errors import NotPositiveDefiniteError
from numr.core.op import Op
from numr.core.spec import Spec
from numr.linalg.operands import as_floating, check_square, locate_failure

__all__ = ["cholesky"]


def _cholesky_rule(_: None, a: Spec) -> Spec:
    check_square("cholesky", a)
    return a


def _not_positive_definite(status: int, _: None, inputs: Specs) -> None:
    (a,) = inputs
    matrix, index, pivot = locate_failure(status, a.shape[:-2], a.shape[-1])
    raise NotPositiveDefiniteError(
        f"cholesky: {matrix} is not positive definite (pivot {pivot} is not a positive, finite number). "
        "Look for NaN and infinity, or add a small multiple of the identity.",
        index,
        pivot,
    )


CHOLESKY = Op(
    "cholesky",
    _cholesky_rule,
    lambda backend, _, inputs, outputs: backend.cholesky(False, inputs, outputs),
    on_status=_not_positive_definite,
)


def cholesky(a: ArrayLike, /, *, upper: bool = False) -> Array:
    """Return the lower triangle `L` with `L @ Lᴴ == a`, or with `upper=True` its adjoint.

    Only the same triangle of `a` is read. NaN or infinity there is an error, where NumPy returns NaN.

    >>> cholesky([[4.0, 2.0], [2.0, 10.0]])
    Array([[2., 0.],
           [1., 3.]])
    """
    a = as_floating(a)
    if not upper:
        return apply(CHOLESKY, None, a)
    check_square("cholesky", a._spec)
    return apply(CHOLESKY, None, a.mT).mT
