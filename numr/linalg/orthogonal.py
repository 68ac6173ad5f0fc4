"""QR."""

from __future__ import annotations

from typing import Literal, NamedTuple, overload

from numr.core.apply import apply
from numr.core.array import Array, ArrayLike
from numr.core.backend import Specs
from numr.core.op import Op
from numr.core.spec import Spec
from numr.linalg.operands import as_floating, check_matrix

__all__ = ["QRResult", "qr"]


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
