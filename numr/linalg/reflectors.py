"""Gradients through products of Householder's reflectors: the forms of QR, and Hessenberg's."""

from __future__ import annotations

import numr.ops as ops
from numr.core.apply import apply
from numr.core.array import Array
from numr.core.derivative import COMPOSED
from numr.linalg.gradients import adjoint, identity_like, lower_half, or_zeros, overridable_op, padded
from numr.linalg.substitution import System, left_divided, right_divided
from numr.linalg.systems import INVERSE
from numr.linalg.triangles import lu_gradient, without_last_pivot
from numr.ops.gradients import conjugated

#: The CPU has a kernel for stacks of matrices with few rows. Other gradients go by steps, which plans fuse.
_LONGEST_STACKED = 32


def qr_gradient(q: Array, r: Array, g_q: Array | None, g_r: Array | None) -> Array:
    """Return the gradient of Q R, which is reduced or complete. R's diagonal is real."""
    rows, columns = q.shape[-2], r.shape[-1]
    if q.shape[-1] > columns:
        g_q = None if g_q is None else _with_complement(q, g_q, columns)
        q, r, g_r = q[..., :columns], r[..., :columns, :], None if g_r is None else g_r[..., :columns, :]
    given = [x for x in (g_q, g_r) if x is not None]
    if given and q.device == "cpu" and q.ndim > 2 and columns <= rows <= _LONGEST_STACKED:
        return apply(_STACKED_GRADIENT, (g_q is not None, g_r is not None), q, r, *given)
    return _reduced_gradient(q, r, g_q, g_r)


def _reduced_gradient(q: Array, r: Array, g_q: Array | None, g_r: Array | None) -> Array:
    (rows, inner), columns, g_r = q.shape[-2:], r.shape[-1], ops.triu(or_zeros(g_r, r))
    along: Array | int = 0 if g_q is None else adjoint(q) @ g_q
    turn, pivots = along - g_r @ adjoint(r), adjoint(r[..., :inner])
    turn = lower_half(turn - adjoint(turn))
    if g_q is not None and rows > inner:
        return q @ g_r + right_divided(g_q + q @ (turn - along), pivots, lower=True)
    pivots = pivots if q.dtype.kind == "c" else without_last_pivot(pivots)
    return q @ (g_r + padded(right_divided(turn, pivots, lower=True), 0, columns - inner))


def _of_given(has: tuple[bool, bool], q: Array, r: Array, *given: Array) -> Array:
    return _reduced_gradient(q, r, given[0] if has[0] else None, given[-1] if has[1] else None)


#: `q, r`, and then the gradients of those for which the options say so. R is square.
_STACKED_GRADIENT = overridable_op("qr_gradient", lambda _, q, *others: q, _of_given, COMPOSED)


def _with_complement(q: Array, g: Array, count: int) -> Array:
    """Return the gradient of the first columns of Q, from which the rest follow.

    Q - I has the rank `count`. If its first columns are W = [W₁; W₂], the rest are W Xᴴ, for X = W₂ W₁⁻¹.
    """
    w = q[..., :count] - ops.eye(q.shape[-1], count, dtype=q.dtype, device=q.device)
    inverse = apply(INVERSE, System("qr", lenient=True), w[..., :count, :])
    x, g_rest = w[..., count:, :] @ inverse, g[..., count:]
    below = adjoint(g_rest) @ (w @ adjoint(inverse))
    return g[..., :count] + g_rest @ x + ops.concatenate([-(adjoint(x) @ below), below], -2)


def raw_gradient(packed: Array, taus: Array, g_packed: Array | None, g_taus: Array | None) -> Array:
    """Return the gradient of the matrix whose R and reflectors Y are packed together.

    With Q = I - Y T Yᴴ, the first columns of I - Q have the LU factors Y and T Y₁ᴴ, with the taus as pivots.
    """
    inner, g_packed = taus.shape[-1], or_zeros(g_packed, packed)
    first = ops.eye(packed.shape[-2], inner, dtype=packed.dtype, device=packed.device)
    y, scales = ops.tril(packed[..., :inner], -1) + first, taus[..., None]
    upper = left_divided(scales * (adjoint(y) @ y), scales * adjoint(y[..., :inner, :]), unit_diagonal=True)
    g_upper = or_zeros(g_taus, taus)[..., None] * identity_like(y)
    g_q = -lu_gradient(y, upper, ops.tril(g_packed[..., :inner], -1), g_upper)
    return qr_gradient(first - y @ upper, ops.triu(packed[..., :inner, :]), g_q, g_packed[..., :inner, :])


def hessenberg_gradient(h: Array, q: Array, g_h: Array | None, g_q: Array | None) -> Array:
    """Return the gradient of Q H Qᴴ.

    Q turns so as to keep H zero below a real subdiagonal. The multipliers of those constraints are found a
    column at a time, from the last.
    """
    order, g_h, back = h.shape[-1], ops.triu(or_zeros(g_h, h), -1), adjoint(h)
    turn = adjoint(q) @ or_zeros(g_q, q) + back @ g_h - g_h @ back
    turn = lower_half(turn - adjoint(turn))
    places, is_complex = ops.arange(order, device=h.device)[:, None], h.dtype.kind == "c"
    # The last columns have no constraints, and a matrix of order 2 is left as it is.
    count = min(order, 1 if is_complex and order > 2 else 2)
    later = ops.zeros((*h.shape[:-1], count), h.dtype, device=h.device)
    for at in range(order - count, 0, -1):
        own, row = slice(at, at + 1), conjugated(h[..., at, at : at + later.shape[-1], None])
        column = turn[..., own] + back @ later[..., :1] - later[..., : order - at] @ row
        head = ops.where(places == at, 1j * column.imag, 0) if is_complex else 0
        column = ops.where(places > at, column, head) / h[..., own, at - 1 : at]
        later = ops.concatenate([column, later], -1)
    return q @ (g_h + later) @ adjoint(q)
