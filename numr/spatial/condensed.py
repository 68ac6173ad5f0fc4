"""The condensed form of a symmetric matrix: its rows above the diagonal, end to end."""

from __future__ import annotations

import math

from numr import ops
from numr.core.apply import apply
from numr.core.array import Array, ArrayLike
from numr.core.backend import Backend, Launch, Specs
from numr.core.derivative import Call, Gradient, derivative, reads_nothing
from numr.core.device import Device
from numr.core.op import Op
from numr.core.spec import Spec
from numr.core.tracing import is_recorded
from numr.ops.conversion import as_operand
from numr.ops.manipulation.windows import sliding_window_view


def squareform(X: ArrayLike, force: str = "no", checks: bool = True) -> Array:
    """Return the symmetric matrix of a vector such as `pdist` gives, or the vector of such a matrix.

    `force` may be "tomatrix" or "tovector", to insist on the direction. With `checks`, a matrix must be
    symmetric and have a zero diagonal.

    >>> squareform([1, 2, 3])
    Array([[0, 1, 2],
           [1, 0, 3],
           [2, 3, 0]])
    """
    x = as_operand(X)
    wanted = {"no": (1, 2), "tomatrix": (1,), "tovector": (2,)}.get(str(force).lower())
    if wanted is None:
        raise ValueError(f"squareform: force must be 'no', 'tomatrix' or 'tovector', not {force!r}")
    if x.ndim not in wanted:
        axes = " or ".join(map(str, wanted))
        raise ValueError(
            f"squareform: with force={force!r} X must have {axes} dimensions, not the shape {x.shape}"
        )
    result = apply(SQUAREFORM, None, x)
    checks = checks and not is_recorded(x)
    if checks and x.ndim == 2 and not ops.array_equal(x, x.T):
        raise ValueError("squareform: the matrix must be symmetric; pass checks=False for its upper triangle")
    if checks and x.ndim == 2 and ops.any(ops.diagonal(x)):
        raise ValueError("squareform: the matrix's diagonal must be zero; pass checks=False to ignore it")
    return result


def first_in_rows(order: int, device: Device) -> Array:
    """Return where each row starts in the condensed form."""
    rows = ops.arange(order, device=device)
    return rows * (2 * order - 1 - rows) >> 1


def _rule(_: None, x: Spec) -> Spec:
    if x.ndim == 2:
        if x.shape[0] != x.shape[1]:
            raise ValueError(f"squareform: the matrix must be square, not of shape {x.shape}")
        return x.replace(((x.size - x.shape[0]) // 2,))
    order = (1 + math.isqrt(1 + 8 * x.size)) // 2
    if order * (order - 1) != 2 * x.size:
        raise ValueError(f"squareform: {x.size} distances are not n (n - 1) / 2 for any number of points n")
    return x.replace((order, order))


def _prepare(backend: Backend, _: None, inputs: Specs, outputs: Specs) -> Launch | None:
    override = getattr(backend, "squareform", None)
    return override(inputs, outputs) if override else None


def _composed(_: None, x: Array) -> Array:
    order = len(x) if x.ndim == 2 else _rule(None, x._spec).shape[0]
    rows = ops.arange(order, device=x.device)
    is_above = rows[:, None] < rows
    if x.ndim == 2:
        return x[is_above]
    # Each row is copied whole, with whatever lies before it, which its mirror image then replaces.
    padded = ops.concatenate([ops.zeros(1, x.dtype, device=x.device), x])
    upper = sliding_window_view(padded, order)[first_in_rows(order, x.device) - rows]
    ops.fill_diagonal(upper, 0)
    return ops.where(is_above, upper, upper.T)


@derivative(reads_nothing)
def _derivative(g: Array, call: Call) -> list[Gradient]:
    if not call.inputs[0].size:
        return [None]
    return [apply(SQUAREFORM, None, g + g.T) if g.ndim == 2 else ops.triu(apply(SQUAREFORM, None, g))]


SQUAREFORM = Op("squareform", _rule, _prepare, composed=_composed, derivative=_derivative)
