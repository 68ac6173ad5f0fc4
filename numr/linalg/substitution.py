"""What every solver shares: the shapes of a system, its failures, and the triangular solve that ends it."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numr.ops as ops
from numr.contract import bool_
from numr.core.apply import apply
from numr.core.array import Array
from numr.core.backend import Backend, Launch, Specs
from numr.core.derivative import COMPOSED, NO_FLOAT_RESULTS, RESULT, Call, Gradient, derivative
from numr.core.errors import SingularMatrixError
from numr.core.op import Op
from numr.core.shapes import Shape, broadcast_together
from numr.core.spec import Spec
from numr.core.tracing import Traced
from numr.linalg.gradients import adjoint as adjoint
from numr.linalg.gradients import as_columns, as_given, overridable_op
from numr.linalg.operands import check_square, locate_failure, override

_TRANSPOSES: dict[Any, str] = {0: "N", 1: "T", 2: "C", "N": "N", "T": "T", "C": "C"}


class System(NamedTuple):
    """The options of a solve. `name` is the public function, for its errors."""

    name: str
    lenient: bool = False
    lower: bool = False
    unit_diagonal: bool = False


def transposition(name: str, trans: int | str) -> str:
    """Return SciPy's `trans` as "N", "T" or "C"."""
    if not isinstance(trans, Hashable) or trans not in _TRANSPOSES:
        raise ValueError(f"{name}: trans must be 0, 1, 2, 'N', 'T' or 'C', not {trans!r}")
    return _TRANSPOSES[trans]


def batch_shape(name: str, a: Shape, b: Shape) -> Shape:
    return broadcast_together(name, (a[:-2], b[:-2]), shown=(a, b))


def solution_spec(name: str, a: Spec, b: Spec) -> Spec:
    """Check `b` against a matrix, dense or banded, that has a column for each unknown."""
    if b.shape[-2:][:1] != a.shape[-1:]:
        raise ValueError(
            f"{name}: a of shape {a.shape} needs b of shape ({a.shape[-1]},) or "
            f"(..., {a.shape[-1]}, k), not {b.shape}"
        )
    return a.replace((*batch_shape(name, a.shape, b.shape), *b.shape[-2:]))


def system_rule(system: System, a: Spec, b: Spec) -> Spec:
    check_square(system.name, a)
    return solution_spec(system.name, a, b)


def raise_singular(status: int, options: Any, inputs: Specs) -> None:
    """Report a zero pivot of the first input. The last holds the right-hand sides."""
    a, b = inputs[0], inputs[-1]
    matrix, index, pivot = locate_failure(status, batch_shape(options.name, a.shape, b.shape), a.shape[-1])
    remedy = 'pass errors="nan" to keep the other results' if index else "use lstsq or pinv"
    raise SingularMatrixError(
        f"{options.name}: {matrix} is singular (pivot {pivot} is zero), so there is no unique solution. "
        f"Remove dependent rows or columns, or {remedy}.",
        index,
        pivot,
    )


def _prepare_triangular(backend: Backend, system: System, inputs: Specs, outputs: Specs) -> Launch:
    return backend.triangular_solve(system.lower, system.unit_diagonal, system.lenient, inputs, outputs)


def left_divided(triangle: Array, b: Array, lower: bool = False, unit_diagonal: bool = False) -> Array:
    """Return T⁻¹ B, or NaN where there is none."""
    return apply(SOLVE_TRIANGULAR, System("solve_triangular", True, lower, unit_diagonal), triangle, b)


def right_divided(b: Array, triangle: Array, lower: bool = False) -> Array:
    """Return B T⁻¹, or NaN where there is none."""
    return left_divided(triangle.mT, b.mT, not lower).mT


def reads_system(options: Any, needs: Sequence[bool]) -> Sequence[int]:
    """A solve's rule reads all but the right-hand sides, and the solution only for the matrix's gradient."""
    return range(RESULT if needs[0] else 0, len(needs) - 1)


def _triangle_gradient(options: tuple[bool, bool], g_b: Array, x: Array) -> Array:
    (lower, is_unit), whole = options, -g_b @ adjoint(x)
    return ops.tril(whole, -is_unit) if lower else ops.triu(whole, int(is_unit))


#: `g_b, x`: the gradient of the triangle. The options say whether it is lower, and whether unit.
_TRIANGLE_GRADIENT = overridable_op(
    "triangle_gradient",
    lambda _, g_b, x: x.replace((*x.shape[:-1], x.shape[-2])),
    _triangle_gradient,
    COMPOSED,
)


@derivative(reads_system)
def _triangular_derivative(g: Array, call: Call) -> list[Gradient]:
    lower, is_unit = call.options.lower, call.options.unit_diagonal
    g_b = left_divided(adjoint(call.operands[0]), as_columns(g, call), not lower, is_unit)
    if not call.needs[0]:
        return [None, as_given(g_b, call)]
    return [
        apply(_TRIANGLE_GRADIENT, (lower, is_unit), g_b, as_columns(call.result, call)),
        as_given(g_b, call),
    ]


SOLVE_TRIANGULAR: Op = Op(
    "solve_triangular", system_rule, _prepare_triangular, raise_singular, derivative=_triangular_derivative
)


def _all_finite_composed(diagonal_suffices: bool, x: Array) -> Array:
    return ops.all(ops.isfinite(ops.diagonal(x, 0, -2, -1) if diagonal_suffices else x))


ALL_FINITE = Op(
    "all_finite",
    lambda _, x: x.replace((), bool_),
    override("all_finite", lambda diagonal_suffices: (diagonal_suffices,)),
    composed=_all_finite_composed,
    derivative=NO_FLOAT_RESULTS,
)


def seems_finite(x: Array, diagonal_suffices: bool = False) -> bool:
    """A recording has no values, and leaves the check out."""
    found = apply(ALL_FINITE, diagonal_suffices, x)
    return isinstance(found, Traced) or bool(found)


def require_finite(name: str, *operands: Array) -> None:
    if not all(map(seems_finite, operands)):
        raise ValueError(f"{name}: the input holds NaN or infinity; pass check_finite=False to go on anyway")


def finite_solution(name: str, x: Array) -> Array:
    """Check a solution, which any NaN or infinity that was read has reached."""
    if not seems_finite(x):
        raise ValueError(
            f"{name}: the solution is not finite, because the input holds NaN or infinity or "
            "the solution overflows; pass check_finite=False to get it anyway"
        )
    return x
