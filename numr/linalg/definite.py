"""The Cholesky factorisation, and what is done with a factor."""

from __future__ import annotations

from typing import Any, NamedTuple, NoReturn

import numpy as np

import numr.ops as ops
from numr.core.apply import apply
from numr.core.array import Array, ArrayLike
from numr.core.backend import Specs
from numr.core.derivative import COMPOSED, Call, Gradient, derivative, reads_all, reads_result
from numr.core.errors import NotPositiveDefiniteError
from numr.core.op import Op
from numr.core.shapes import Shape, broadcast_together
from numr.core.spec import Spec
from numr.linalg.operands import (
    Errors,
    as_floating,
    as_floating_pair,
    as_pair,
    check_square,
    is_lenient,
    locate_failure,
    override,
    public_result,
)
from numr.linalg.substitution import (
    SOLVE_TRIANGULAR,
    System,
    adjoint,
    finite_solution,
    raise_singular,
    system_rule,
)
from numr.linalg.triangles import CHOLESKY_GRADIENT
from numr.ops.host import host_op

__all__ = ["CholeskyFactor", "cho_factor", "cho_solve", "cho_update", "cholesky"]


@public_result
class CholeskyFactor(NamedTuple):
    """A triangle `c`, with `a == c @ cᴴ` if it is `lower`, and otherwise `a == cᴴ @ c`."""

    c: Array
    lower: bool


def _raise_indefinite(subject: str, remedy: str, status: int, batch: Shape, order: int) -> NoReturn:
    """`subject` has a field for the words that name the matrix."""
    matrix, index, pivot = locate_failure(status, batch, order)
    keep = ' Pass errors="nan" to keep the other results.' if batch else ""
    raise NotPositiveDefiniteError(
        f"{subject.format(matrix)} is not positive definite (pivot {pivot} is not a positive, finite "
        f"number). Look for NaN and infinity, or {remedy}.{keep}",
        index,
        pivot,
    )


def _cholesky_rule(system: System, a: Spec) -> Spec:
    check_square(system.name, a)
    return a


def _failed_factor(status: int, system: System, inputs: Specs) -> None:
    shape, remedy = inputs[0].shape, "add a small multiple of the identity"
    _raise_indefinite(system.name + ": {}", remedy, status, shape[:-2], shape[-1])


@derivative(reads_result)
def _cholesky_derivative(g: Array, call: Call) -> list[Gradient]:
    return [apply(CHOLESKY_GRADIENT, (), call.result, g)]


CHOLESKY = Op(
    "cholesky",
    _cholesky_rule,
    lambda backend, system, inputs, outputs: backend.cholesky(system.lenient, inputs, outputs),
    on_status=_failed_factor,
    derivative=_cholesky_derivative,
)
_PLAIN_CHOLESKY = System("cholesky")


def _factor(system: System, a: Array, lower: bool) -> Array:
    if lower:
        return apply(CHOLESKY, system, a)
    check_square(system.name, a._spec)
    return apply(CHOLESKY, system, a.mT).mT


def cholesky(
    a: ArrayLike,
    lower: bool | None = None,
    overwrite_a: bool = False,
    check_finite: bool = True,
    *,
    upper: bool = False,
    errors: Errors = "raise",
) -> Array:
    """Return the lower triangle `L` with `L @ Lᴴ == a`, or with `upper=True` or `lower=False` its adjoint.

    The default is NumPy's, where SciPy's is the upper. Only the same triangle of `a` is read, and NaN
    or infinity there is always a failure. With `errors="nan"`, a matrix that fails gives NaN and the
    rest of the stack is kept.

    >>> cholesky([[4.0, 2.0], [2.0, 10.0]])
    Array([[2., 0.],
           [1., 3.]])
    """
    if lower and upper:
        raise ValueError("cholesky: lower=True and upper=True contradict each other; give one of them")
    system = _PLAIN_CHOLESKY if errors == "raise" else System("cholesky", is_lenient("cholesky", errors))
    return _factor(system, as_floating(a), not upper if lower is None else lower)


def cho_factor(
    a: ArrayLike,
    lower: bool = False,
    overwrite_a: bool = False,
    check_finite: bool = True,
    *,
    errors: Errors = "raise",
) -> CholeskyFactor:
    """Return the upper Cholesky factor, or the `lower`, as the pair that `cho_solve` and `cho_update` take.

    Unlike SciPy's, the other triangle is zero, and `lower` is one bool for a whole stack.

    >>> cho_factor([[4.0, 2.0], [2.0, 10.0]])
    CholeskyFactor(c=Array([[2., 1.],
           [0., 3.]]), lower=False)
    """
    system = System("cho_factor", is_lenient("cho_factor", errors))
    return CholeskyFactor(_factor(system, as_floating(a), lower), bool(lower))


def _as_factor(name: str, c_and_lower: Any) -> tuple[ArrayLike, bool]:
    c, lower = as_pair(name, c_and_lower, "(c, lower)")
    if isinstance(lower, bool):
        return c, lower
    # SciPy's factor of a stack has a flag for each matrix.
    flags = set(np.ravel(lower.tolist() if isinstance(lower, Array) else lower).tolist())
    if flags not in ({False}, {True}):
        raise ValueError(f"{name}: in the pair (c, lower), lower must be True or False, not {lower!r}")
    return c, True in flags


def _cho_solve_composed(system: System, c: Array, b: Array) -> Array:
    lower, upper = (c, adjoint(c)) if system.lower else (adjoint(c), c)
    halfway = apply(SOLVE_TRIANGULAR, system._replace(lower=True), lower, b if b.ndim > 1 else b[:, None])
    x = apply(SOLVE_TRIANGULAR, system._replace(lower=False), upper, halfway)
    return x if b.ndim > 1 else x[..., 0]


CHO_SOLVE = Op(
    "cho_solve",
    system_rule,
    override("cho_solve", lambda system: (system.lower, system.lenient)),
    raise_singular,
    _cho_solve_composed,
    COMPOSED,
)


def cho_solve(
    c_and_lower: tuple[ArrayLike, bool],
    b: ArrayLike,
    overwrite_b: bool = False,
    check_finite: bool = True,
    *,
    errors: Errors = "raise",
) -> Array:
    """Return `x` with `a @ x == b`, given `cho_factor(a)` or `(cholesky(a), True)`.

    Only the factor's own triangle is read. `check_finite` and `errors` are as in `solve_triangular`.

    >>> cho_solve(cho_factor([[4.0, 2.0], [2.0, 10.0]]), [6.0, 12.0])
    Array([1., 1.])
    """
    (c, lower), lenient = _as_factor("cho_solve", c_and_lower), is_lenient("cho_solve", errors)
    x = apply(CHO_SOLVE, System("cho_solve", lenient, lower), *as_floating_pair(c, b))
    return finite_solution("cho_solve", x) if check_finite and not lenient else x


class _Update(NamedTuple):
    lower: bool
    downdate: bool
    lenient: bool


def _update_rule(_: _Update, c: Spec, x: Spec) -> Spec:
    check_square("cho_update", c)
    if x.shape[-1:] != c.shape[-1:]:
        raise ValueError(
            f"cho_update: a factor of shape {c.shape} needs x of shape (..., {c.shape[-1]}), not {x.shape}"
        )
    batch = broadcast_together("cho_update", (c.shape[:-2], x.shape[:-1]), shown=(c.shape, x.shape))
    return c.replace((*batch, *c.shape[-2:]))


def _failed_update(status: int, update: _Update, inputs: Specs) -> None:
    shape = _update_rule(update, *inputs).shape
    remedy = "remove only vectors that were added" if update.downdate else "scale the problem down"
    _raise_indefinite("cho_update: after the change, {}", remedy, status, shape[:-2], shape[-1])


@derivative(reads_all)
def _update_derivative(g: Array, call: Call) -> list[Gradient]:
    (c, x), lower = call.operands, call.options.lower
    half = apply(CHOLESKY_GRADIENT, (), *(y.mT if lower else adjoint(y) for y in (call.result, g)))
    doubled = half + adjoint(half)
    g_c, g_x = None, (doubled @ x[..., None])[..., 0]
    if call.needs[0]:
        g_c = ops.tril(doubled @ ops.tril(c)) if lower else ops.triu(ops.triu(c) @ doubled)
    return [g_c, -g_x if call.options.downdate else g_x]


#: The result is always an upper triangle: the transpose of the new factor, if that is lower.
CHO_UPDATE = host_op("cho_update", _update_rule, "cho_update", _failed_update, _update_derivative)


def cho_update(
    c_and_lower: tuple[ArrayLike, bool], x: ArrayLike, *, downdate: bool = False, errors: Errors = "raise"
) -> CholeskyFactor:
    """Return the Cholesky factor of `a + x xᴴ`, or of `a - x xᴴ` for a `downdate`, given that of `a`.

    It takes O(n²) steps, on the CPU. `x` is a vector, or a stack of them that broadcasts with the factors.
    A downdate that leaves no positive definite matrix raises `NotPositiveDefiniteError`.

    >>> cho_update(cho_factor([[9.0, 0.0], [0.0, 1.0]]), [4.0, 0.0]).c
    Array([[5., 0.],
           [0., 1.]])
    """
    c, lower = _as_factor("cho_update", c_and_lower)
    update = _Update(lower, bool(downdate), is_lenient("cho_update", errors))
    upper = apply(CHO_UPDATE, update, *as_floating_pair(c, x))
    return CholeskyFactor(upper.mT if lower else upper, lower)
