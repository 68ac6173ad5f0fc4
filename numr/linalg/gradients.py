"""What the derivatives of matrix routines share.

A factorisation is often passed to an operation as constants, beside the matrix that it is of. The operation
computes with the factors, and its rule comes from the equation that the matrix satisfies. So derivatives of
any order reuse them, and none depends on a choice that the factorisation made.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numr.ops as ops
from numr.core.array import Array
from numr.core.backend import Specs
from numr.core.derivative import Call, Derivative
from numr.core.op import Op
from numr.core.spec import Spec
from numr.linalg.operands import override
from numr.ops.gradients import conjugated, zeros_beside


def composed_op(
    name: str, rule: Callable[..., Spec | Specs], composed: Callable[..., Any], derivative: Derivative
) -> Op:
    """Return an operation that no backend has, and that exists for its derivative."""
    return Op(name, rule, lambda *_: None, composed=composed, derivative=derivative)


def overridable_op(
    name: str, rule: Callable[..., Spec | Specs], composed: Callable[..., Any], derivative: Derivative
) -> Op:
    """As `composed_op`, unless a backend has a method of that name, which takes the tuple of options."""
    return Op(name, rule, override(name, lambda options: options), composed=composed, derivative=derivative)


def adjoint(a: Array) -> Array:
    return conjugated(a.mT)


def identity_like(a: Array) -> Array:
    return ops.eye(a.shape[-1], dtype=a.dtype, device=a.device)


def on_diagonal(a: Array) -> Array:
    """Return the mask of the diagonal of a square matrix as wide as `a`."""
    return ops.eye(a.shape[-1], dtype=bool, device=a.device)


def lower_half(a: Array) -> Array:
    """Return the lower triangle, with its diagonal halved.

    Of S + Sᴴ, that is the gradient of a Hermitian matrix's lower triangle, if S is that of the whole.
    """
    return ops.where(on_diagonal(a), a / 2, ops.tril(a))


def or_zeros(g: Array | None, result: Array) -> Array:
    return zeros_beside(result._spec.replace(result.shape)) if g is None else g


def padded(x: Array, before: int, after: int) -> Array:
    """Return `x` with so many zeros at the ends of its last axis."""
    ends = [ops.zeros((*x.shape[:-1], count), x.dtype, device=x.device) for count in (before, after)]
    return ops.concatenate([ends[0], x, ends[1]], -1) if before or after else x


def as_columns(x: Array, call: Call) -> Array:
    """Return a solution or its gradient as matrices. The last operand holds the right-hand sides."""
    return x if call.inputs[-1].ndim > 1 else x[..., None]


def as_given(x: Array, call: Call) -> Array:
    """Undo `as_columns`."""
    return x if call.inputs[-1].ndim > 1 else x[..., 0]
