"""Least squares."""

from __future__ import annotations

import math
from typing import Any

import numr.ops as ops
from numr.contract import int32, real_dtype
from numr.core.apply import apply
from numr.core.array import Array, ArrayLike
from numr.core.backend import Specs
from numr.core.derivative import through
from numr.core.errors import LinAlgError
from numr.core.op import Op
from numr.core.shapes import Shape, broadcast_together
from numr.core.spec import Spec
from numr.core.tracing import Traced
from numr.linalg.operands import as_floating_pair, check_matrix, override
from numr.linalg.ranks import default_tolerance, epsilon
from numr.linalg.singular import SVD, Decomposition
from numr.linalg.singular_functions import shortest_solution
from numr.linalg.substitution import require_finite

__all__ = ["lstsq"]


def _batch_shape(a: Shape, b: Shape) -> Shape:
    return broadcast_together("lstsq", (a[:-2], b[:-2]), shown=(a, b))


def _lstsq_rule(_: float, a: Spec, b: Spec) -> Specs:
    """The solution, the squared residuals if a tall `a` has full rank, the rank and the singular values."""
    rows, columns = a.shape[-2:]
    if b.shape[-2:][:1] != (rows,):
        raise LinAlgError(
            f"lstsq: a of shape {a.shape} needs b of shape ({rows},) or (..., {rows}, k), not {b.shape}"
        )
    batch, sides, real = _batch_shape(a.shape, b.shape), b.shape[-2:][1:], real_dtype(a.dtype)
    return (
        a.replace((*batch, columns, *sides)),
        a.replace((*batch, *(sides or (1,))), real),
        a.replace(batch, int32),
        a.replace((*batch, min(rows, columns)), real),
    )


def _failed(status: int, _: float, inputs: Specs) -> None:
    a, b = inputs
    assert SVD.on_status is not None
    stack = a.replace((*_batch_shape(a.shape, b.shape), *a.shape[-2:]))
    SVD.on_status(status, Decomposition("lstsq", "values"), (stack,))


def _lstsq_composed(cutoff: float, a: Array, b: Array) -> tuple[Array, ...]:
    right, batch = b if b.ndim > 1 else b[:, None], _batch_shape(a.shape, b.shape)
    u, s, vh = apply(SVD, Decomposition("lstsq", "reduced"), a)
    s = ops.broadcast_to(s, (*batch, s.shape[-1])).copy()
    is_kept, weights = s > cutoff * s[..., :1], u.mT.conj() @ right
    x = vh.mT.conj() @ ops.where(is_kept[..., None], weights / s[..., None], 0)
    squares = ops.sum(ops.abs(right - u @ weights) ** 2, axis=-2)
    return x if b.ndim > 1 else x[..., 0], squares, ops.sum(is_kept, axis=-1, dtype=int32), s


def _by_pseudo_inverse(cutoff: float, a: Array, b: Array) -> tuple[Array, ...]:
    right, batch = b if b.ndim > 1 else b[:, None], _batch_shape(a.shape, b.shape)
    u, s, vh = apply(SVD, Decomposition("lstsq", "reduced"), a)
    is_kept = s > cutoff * s[..., :1]
    x = shortest_solution(a, right, u, s, vh, is_kept)
    residual = right - a @ x
    squares = ops.sum((residual * residual.conj()).real, axis=-2)
    s, is_kept = (ops.broadcast_to(y, (*batch, s.shape[-1])) for y in (s, is_kept))
    return x if b.ndim > 1 else x[..., 0], squares, ops.sum(is_kept, axis=-1, dtype=int32), s.copy()


LSTSQ = Op(
    "lstsq",
    _lstsq_rule,
    override("lstsq", lambda cutoff: (cutoff,)),
    _failed,
    _lstsq_composed,
    through(_by_pseudo_inverse),
)


def checked_cutoff(a: Array, rcond: Any, cond: Any) -> float:
    if rcond is not None and cond is not None:
        raise ValueError(f"lstsq: rcond={rcond!r} and cond={cond!r} mean the same; give only one")
    given = cond if rcond is None else rcond
    if given is None:
        return default_tolerance(a)
    if getattr(given, "ndim", 0) or not hasattr(given, "__float__") or math.isnan(given):
        raise ValueError(f"lstsq: rcond must be one real number, not {given!r}")
    return float(given) if 0 < given < 1 else epsilon(a) / 2


def lstsq(
    a: ArrayLike,
    b: ArrayLike,
    rcond: float | None = None,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = False,
    lapack_driver: str | None = None,
    *,
    cond: float | None = None,
) -> tuple[Array, Array, Array, Array]:
    """Return the shortest `x` that minimises `norm(b - a @ x)`, that norm squared, the rank and the spectrum.

    Singular values up to `rcond` (SciPy's `cond`) times the greatest count as zero. It defaults to
    `eps * max(m, n)`, and outside (0, 1) means the rounding unit. As in NumPy, the residuals are empty unless
    `a` is tall and has full rank. Stacks broadcast as in `solve`, with NaN residuals where rank is lacking;
    so has one matrix in a graph. Every `lapack_driver` gives the same.

    >>> x, residuals, rank, _ = lstsq([[1.0, 0.0], [0.0, 2.0], [0.0, 0.0]], [1.0, 4.0, 3.0])
    >>> x, residuals, int(rank)
    (Array([1., 2.]), Array([9.]), 2)
    """
    if lapack_driver not in (None, "gelsd", "gelsy", "gelss"):
        raise ValueError(f"lstsq: lapack_driver must be 'gelsd', 'gelsy' or 'gelss', not {lapack_driver!r}")
    a, b = as_floating_pair(a, b)
    check_matrix("lstsq", a._spec)
    if check_finite:
        require_finite("lstsq", a, b)
    x, squares, rank, values = apply(LSTSQ, checked_cutoff(a, rcond, cond), a, b)
    rows, columns = a.shape[-2:]
    is_known = rank.ndim == 0 and not isinstance(rank, Traced)
    if rows <= columns or (is_known and int(rank) < columns):
        squares = squares[..., :0]
    elif not is_known:
        squares = ops.where(rank[..., None] < columns, math.nan, squares)
    return x, squares, rank, values
