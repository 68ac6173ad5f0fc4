"""Cholesky, LU and QR."""

from __future__ import annotations

from typing import Literal, NamedTuple, overload

from numr.contract import int32
from numr.core.apply import apply
from numr.core.array import Array, ArrayLike
from numr.core.backend import Specs
from numr.core.errors import NotPositiveDefiniteError
from numr.core.op import Op
from numr.core.spec import Spec
from numr.linalg.operands import as_floating, check_matrix, check_square, locate_failure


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
    lambda backend, _, inputs, outputs: backend.cholesky(inputs, outputs),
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


class LUFactors(NamedTuple):
    lu: Array
    piv: Array


def _lu_rule(_: None, a: Spec) -> Specs:
    check_matrix("lu_factor", a)
    return a, a.replace((*a.shape[:-2], min(a.shape[-2:])), int32)


LU = Op("lu_factor", _lu_rule, lambda backend, _, inputs, outputs: backend.lu(inputs, outputs))


def lu_factor(a: ArrayLike) -> LUFactors:
    """Return the row-pivoted LU factors in one matrix, and the row that each row was exchanged with.

    The form is SciPy's. A singular matrix has a zero on the diagonal, and is no error.

    >>> lu_factor([[1.0, 3.0], [2.0, 4.0]])
    LUFactors(lu=Array([[2. , 4. ],
           [0.5, 1. ]]), piv=Array([1, 1], dtype=int32))
    """
    return LUFactors(*apply(LU, None, as_floating(a)))


class QRResult(NamedTuple):
    Q: Array
    R: Array


def _qr_rule(mode: str, a: Spec) -> Spec | Specs:
    check_matrix("qr", a)
    *batch, rows, columns = a.shape
    inner = rows if mode == "complete" else min(rows, columns)
    r = a.replace((*batch, inner, columns))
    return r if mode == "r" else (a.replace((*batch, rows, inner)), r)


QR = Op("qr", _qr_rule, lambda backend, _, inputs, outputs: backend.qr(inputs, outputs))


@overload
def qr(a: ArrayLike, mode: Literal["reduced", "complete"] = "reduced") -> QRResult: ...
@overload
def qr(a: ArrayLike, mode: Literal["r"]) -> Array: ...
def qr(a: ArrayLike, mode: str = "reduced") -> QRResult | Array:
    """Return `Q` with orthonormal columns and the upper triangle `R`, with `Q @ R == a`.

    With `mode="complete"` Q is square, and `mode="r"` returns R alone. NumPy's "raw" is not offered.

    >>> qr([[3.0], [4.0]])
    QRResult(Q=Array([[-0.6],
           [-0.8]]), R=Array([[-5.]]))
    """
    if not isinstance(mode, str) or mode not in ("reduced", "complete", "r"):
        raise ValueError(f"qr: the mode must be 'reduced', 'complete' or 'r', not {mode!r}")
    result = apply(QR, mode, as_floating(a))
    return result if mode == "r" else QRResult(*result)
