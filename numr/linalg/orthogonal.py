"""QR."""

from __future__ import annotations

import dataclasses
from typing import Any, Literal, NamedTuple, overload

import numr.ops as ops
from numr.contract import int32
from numr.core.apply import apply
from numr.core.array import Array, ArrayLike
from numr.core.backend import Specs
from numr.core.derivative import Call, Gradient, derivative, reads_result, through
from numr.core.op import Op
from numr.core.spec import Spec
from numr.core.tracing import Traced
from numr.linalg.norms import vector_norm
from numr.linalg.operands import as_floating, check_matrix, override, public_result
from numr.linalg.reflectors import qr_gradient, raw_gradient
from numr.linalg.substitution import require_finite
from numr.ops.host import host_op

__all__ = ["PivotedQRResult", "QRResult", "qr"]

#: NumPy's modes, by their own names and by SciPy's.
_MODES = {x: x for x in ("reduced", "complete", "r", "raw")} | {"economic": "reduced", "full": "complete"}
_WithQ = Literal["reduced", "complete", "economic", "full"]


@public_result
class QRResult(NamedTuple):
    Q: Array
    R: Array


@public_result
class PivotedQRResult(NamedTuple):
    Q: Array
    R: Array
    P: Array


def _qr_rule(mode: str, a: Spec) -> Spec | Specs:
    check_matrix("qr", a)
    *batch, rows, columns = a.shape
    inner = rows if mode == "complete" else min(rows, columns)
    r = a.replace((*batch, inner, columns))
    return r if mode == "r" else (a.replace((*batch, rows, inner)), r)


@derivative(reads_result)
def _qr_derivative(g: tuple[Array | None, Array | None], call: Call) -> list[Gradient]:
    q, r = call.result
    return [qr_gradient(q, r, *g)]


def _keeping_q(mode: str, a: Array) -> Any:
    return apply(_WITH_Q, "reduced", a)[1] if mode == "r" else apply(_WITH_Q, mode, a)


QR = Op(
    "qr",
    _qr_rule,
    lambda backend, _, inputs, outputs: backend.qr(inputs, outputs),
    derivative=through(_keeping_q),
)
_WITH_Q = dataclasses.replace(QR, derivative=_qr_derivative)


def _packed_rule(mode: str, a: Spec) -> Specs:
    """Qᵀ, Rᵀ, the taus and the order of the columns. In "raw" mode R keeps the reflectors, and Q is empty."""
    check_matrix("qr", a)
    *batch, rows, columns = a.shape
    inner = min(rows, columns) if mode == "reduced" else rows
    q = a.replace((*batch, 0 if mode == "raw" else inner, rows))
    taus, order = a.replace((*batch, min(rows, columns))), a.replace((*batch, columns), int32)
    return q, a.replace((*batch, columns, inner)), taus, order


def _raw_composed(_: str, a: Array) -> tuple[Array, ...]:
    """Make and apply one reflector at a time."""
    q, h, taus, order = (ops.zeros(x.shape, x.dtype, device=a.device) for x in _packed_rule("raw", a._spec))
    h[...], order[...] = a.mT, ops.arange(a.shape[-1], dtype=int32, device=a.device)
    for at in range(taus.shape[-1]):
        x, later = h[..., at, at:], h[..., at + 1 :, at:]
        head = x[..., :1]
        is_done = (head.imag == 0) & ops.all(x[..., 1:] == 0, axis=-1, keepdims=True)
        beta = ops.where(is_done, head, -ops.copysign(vector_norm(x, axis=-1, keepdims=True), head.real))
        tau, v = ops.where(is_done, 0, (beta - head) / beta), ops.where(is_done, 0, x / (head - beta))
        v[..., 0] = 1
        later -= (later @ (tau * v).conj()[..., None]) * v[..., None, :]
        x[..., 1:], x[..., :1], taus[..., at : at + 1] = v[..., 1:], beta, tau
    return q, h, taus, order


@derivative(reads_result)
def _packed_derivative(g: tuple[Array | None, ...], call: Call) -> list[Gradient]:
    q, r, taus, order = call.result
    g_q, g_r = (None if x is None else x.mT for x in g[:2])
    if call.options == "raw":
        found = raw_gradient(r.mT, taus, g_r, g[2])
    else:
        found = qr_gradient(q.mT, r.mT, g_q, g_r)
    if call.op is QR_PIVOTED:
        found = ops.take_along_axis(found, ops.argsort(order)[..., None, :], -1)
    return [found]


QR_RAW = Op("qr_raw", _packed_rule, override("qr_raw"), composed=_raw_composed, derivative=_packed_derivative)
QR_PIVOTED: Op = host_op("qr_pivoted", _packed_rule, "qr_pivoted", derivative=_packed_derivative)


def _pivoted(a: Array, mode: str) -> tuple[Any, ...]:
    # A derivative needs Q, and reflectors that leave a column as it is have none.
    formed = mode if mode != "r" else "reduced" if isinstance(a, Traced) else "raw"
    q, r, taus, order = apply(QR_PIVOTED, formed, a)
    if mode in ("reduced", "complete"):
        return PivotedQRResult(q.mT, r.mT, order)
    upper = ops.triu(r.mT[..., : taus.shape[-1], :])
    return (upper, order) if mode == "r" else ((r.mT, taus), upper, order)


@overload
def qr(a: ArrayLike, mode: _WithQ = ..., *, pivoting: Literal[False] = ..., **_: Any) -> QRResult: ...
@overload
def qr(a: ArrayLike, mode: _WithQ = ..., *, pivoting: Literal[True], **_: Any) -> PivotedQRResult: ...
@overload
def qr(a: ArrayLike, mode: Literal["r"], *, pivoting: Literal[False] = ..., **_: Any) -> Array: ...
@overload
def qr(a: ArrayLike, mode: str = ..., *, pivoting: bool = ..., **_: Any) -> Any: ...
def qr(  # type: ignore[misc]
    a: ArrayLike,
    mode: str = "reduced",
    *,
    pivoting: bool = False,
    overwrite_a: bool = False,
    lwork: int | None = None,
    check_finite: bool = False,
) -> Any:
    """Return `Q` with orthonormal columns and the upper triangle `R`, with `Q @ R == a`.

    The modes are NumPy's: "reduced" (SciPy's "economic"), "complete" ("full") for a square Q, "r" for R
    alone, and "raw" for the transposed reflectors and their factors. With `pivoting`, the result ends in
    `P`, with `Q @ R == a[:, P]`, and R's diagonal shrinks; "raw" then gives SciPy's `(qr, tau), R, P`.

    >>> qr([[3.0], [4.0]])
    QRResult(Q=Array([[-0.6],
           [-0.8]]), R=Array([[-5.]]))
    >>> qr([[1.0, 0.0], [0.0, 2.0]], pivoting=True).P.tolist()
    [1, 0]
    """
    if not isinstance(mode, str) or mode not in _MODES:
        raise ValueError(f"qr: the mode must be one of {', '.join(map(repr, _MODES))}, not {mode!r}")
    a, mode = as_floating(a), _MODES[mode]
    if check_finite:
        require_finite("qr", a)
    if pivoting:
        return _pivoted(a, mode)
    if mode == "raw":
        return apply(QR_RAW, mode, a)[1:3]
    result = apply(QR, mode, a)
    return result if mode == "r" else QRResult(*result)
