"""Gradients through triangular factors. None raises: a singular factor gives NaN."""

from __future__ import annotations

import numr.ops as ops
from numr.core.array import Array
from numr.core.derivative import COMPOSED
from numr.linalg.gradients import adjoint, lower_half, on_diagonal, overridable_op, padded
from numr.linalg.substitution import left_divided, right_divided

#: Up to this order the formula for a whole matrix is quicker, though it takes five times the arithmetic.
_CHOLESKY_LEAF = 128


def _doubled_gradient(factor: Array, g: Array) -> Array:
    """Return twice the Hermitian gradient of L Lᴴ, given L and its gradient, whose upper part is not read."""
    if factor.shape[-1] <= _CHOLESKY_LEAF:
        upper = adjoint(factor)
        middle = lower_half(upper @ ops.tril(g))
        half = right_divided(left_divided(upper, middle), factor, lower=True)
        return half + adjoint(half)
    top, bottom = slice(factor.shape[-1] // 2), slice(factor.shape[-1] // 2, None)
    first, below = factor[..., top, top], factor[..., bottom, top]
    last = _doubled_gradient(factor[..., bottom, bottom], g[..., bottom, bottom])
    side = right_divided(g[..., bottom, top] - last @ below, first, lower=True)
    across = adjoint(side)
    return of_blocks(_doubled_gradient(first, g[..., top, top] - across @ below), across, side, last)


#: `factor, g`: the gradient of the lower triangle that the factor is of.
CHOLESKY_GRADIENT = overridable_op(
    "cholesky_gradient",
    lambda _, factor, g: factor,
    lambda _, factor, g: lower_half(_doubled_gradient(factor, g)),
    COMPOSED,
)


def of_blocks(top_left: Array, top_right: Array, bottom_left: Array, bottom_right: Array) -> Array:
    rows = [top_left, top_right], [bottom_left, bottom_right]
    return ops.concatenate([ops.concatenate(row, -1) for row in rows], -2)


def without_last_pivot(triangle: Array) -> Array:
    """Put 1 in the last corner, for a solve that would divide only zeros by it."""
    places = ops.arange(triangle.shape[-1], device=triangle.device)
    return ops.where(on_diagonal(triangle) & (places == triangle.shape[-1] - 1), 1, triangle)


def lu_gradient(lower: Array, upper: Array, g_lower: Array, g_upper: Array) -> Array:
    """Return the gradient of L U, for a unit lower trapezium and an upper one."""
    (rows, inner), columns = lower.shape[-2:], upper.shape[-1]
    square, pivots = lower[..., :inner, :], adjoint(upper[..., :inner])
    g_square, tail = g_lower[..., :inner, :], []
    if rows > inner:
        tail = [right_divided(g_lower[..., inner:, :], pivots, lower=True)]
        g_upper = g_upper - adjoint(lower[..., inner:, :]) @ tail[0]
    excess = ops.tril(adjoint(square) @ g_square - g_upper @ adjoint(upper), -1)
    g_upper = g_upper + padded(right_divided(excess, without_last_pivot(pivots), True), 0, columns - inner)
    head = left_divided(adjoint(square), g_upper, unit_diagonal=True)
    return ops.concatenate([head, *tail], -2) if tail else head
