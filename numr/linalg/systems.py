"""Linear systems."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any, NamedTuple

import numr.ops as ops
from numr.core.apply import apply
from numr.core.array import Array, ArrayLike
from numr.core.backend import Backend, Launch, Specs
from numr.core.errors import SingularMatrixError
from numr.core.op import Op
from numr.core.shapes import Shape, broadcast_together
from numr.core.spec import Spec
from numr.linalg.elimination import LU
from numr.linalg.operands import as_floating_pair, check_square, locate_failure

__all__ = ["solve", "solve_triangular"]


class _System(NamedTuple):
    """The options of a solve. `name` is the public function, for its errors."""

    name: str
    lower: bool = False
    unit_diagonal: bool = False


def _batch_shape(name: str, a: Shape, b: Shape) -> Shape:
    return broadcast_together(name, (a[:-2], b[:-2]), shown=(a, b))


def _system_rule(system: _System, a: Spec, b: Spec) -> Spec:
    check_square(system.name, a)
    if b.shape[-2:][:1] != a.shape[-1:]:
        raise ValueError(
            f"{system.name}: a of shape {a.shape} needs b of shape ({a.shape[-1]},) or "
            f"(..., {a.shape[-1]}, k), not {b.shape}"
        )
    return a.replace((*_batch_shape(system.name, a.shape, b.shape), *b.shape[-2:]))


def _singular(status: int, system: _System, inputs: Specs) -> None:
    a, b = inputs
    matrix, index, pivot = locate_failure(status, _batch_shape(system.name, a.shape, b.shape), a.shape[-1])
    raise SingularMatrixError(
        f"{system.name}: {matrix} is singular (pivot {pivot} is zero), so there is no unique solution. "
        "Remove dependent rows or columns, or add a small multiple of the identity.",
        index,
        pivot,
    )


def _prepare_triangular(backend: Backend, system: _System, inputs: Specs, outputs: Specs) -> Launch:
    return backend.triangular_solve(system.lower, system.unit_diagonal, False, inputs, outputs)


SOLVE_TRIANGULAR = Op("solve_triangular", _system_rule, _prepare_triangular, on_status=_singular)

_TRANSPOSES: dict[Any, str] = {0: "N", 1: "T", 2: "C", "N": "N", "T": "T", "C": "C"}


def solve_triangular(
    a: ArrayLike,
    b: ArrayLike,
    trans: int | str = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> Array:
    """Return `x` with `a @ x == b`, reading only the upper triangle of `a`, or the `lower`.

    `trans` is "T" or 1 to solve with the transpose, and "C" or 2 with the adjoint. `b` is never
    overwritten. `check_finite` looks at the solution, so that what is not read need not be finite.

    >>> solve_triangular([[2.0, 1.0], [0.0, 4.0]], [4.0, 8.0])
    Array([1., 2.])
    """
    if not isinstance(trans, Hashable) or trans not in _TRANSPOSES:
        raise ValueError(f"solve_triangular: trans must be 0, 1, 2, 'N', 'T' or 'C', not {trans!r}")
    a, b = as_floating_pair(a, b)
    if _TRANSPOSES[trans] != "N":
        check_square("solve_triangular", a._spec)
        a, lower = a.mT.conj() if _TRANSPOSES[trans] == "C" and a.dtype.kind == "c" else a.mT, not lower
    x = apply(SOLVE_TRIANGULAR, _System("solve_triangular", bool(lower), bool(unit_diagonal)), a, b)
    if check_finite and not ops.all(ops.isfinite(x)):
        raise ValueError(
            "solve_triangular: the solution is not finite, because the input holds NaN or infinity or "
            "the solution overflows; pass check_finite=False to get it anyway"
        )
    return x


def _prepare_solve(backend: Backend, _: _System, inputs: Specs, outputs: Specs) -> Launch | None:
    override = getattr(backend, "solve", None)
    return None if override is None else override(False, inputs, outputs)


def _solve_composed(system: _System, a: Array, b: Array) -> Array:
    """Eliminate in [A B], which leaves U and the right-hand sides that go with it."""
    order, right = a.shape[-1], b if b.ndim > 1 else b[:, None]
    shape = (*_batch_shape(system.name, a.shape, b.shape), order, order + right.shape[-1])
    joined = ops.empty(shape, a.dtype, device=a.device)
    joined[..., :order], joined[..., order:] = a, right
    factors, _ = apply(LU, None, joined)
    x = apply(SOLVE_TRIANGULAR, system, factors[..., :order], factors[..., order:])
    return x if b.ndim > 1 else x[..., 0]


SOLVE = Op("solve", _system_rule, _prepare_solve, on_status=_singular, composed=_solve_composed)
_GENERAL = _System("solve")


def solve(a: ArrayLike, b: ArrayLike) -> Array:
    """Return `x` with `a @ x == b`, by LU with partial pivoting.

    `b` is one vector, or matrices whose leading axes broadcast with those of `a`.

    >>> solve([[0.0, 2.0], [4.0, 0.0]], [2.0, 8.0])
    Array([2., 1.])
    """
    return apply(SOLVE, _GENERAL, *as_floating_pair(a, b))
