"""The Sylvester and Lyapunov equations. They are solved on the CPU whatever the device."""

from __future__ import annotations

from typing import NamedTuple

from numr.core.apply import apply
from numr.core.array import Array, ArrayLike
from numr.core.backend import Specs
from numr.core.derivative import BUILT_ON_SCHUR
from numr.core.errors import LinAlgError, SingularMatrixError
from numr.core.shapes import Shape, broadcast_together
from numr.core.spec import Spec
from numr.linalg.operands import as_floating_pair, check_matrix, check_square, locate_failure
from numr.linalg.schur_forms import schur_form
from numr.ops.host import host_op
from numr.scalar.matrix_functions import CAUSE_COUNT, NOT_FINITE, NOT_UNIQUE

__all__ = ["solve_continuous_lyapunov", "solve_sylvester"]


class _Equation(NamedTuple):
    name: str
    #: Whether b is the adjoint of a.
    adjoins: bool


_SYLVESTER, _LYAPUNOV = _Equation("solve_sylvester", False), _Equation("solve_continuous_lyapunov", True)


def _check_sides(name: str, a: Spec, b: Spec, q: Spec) -> None:
    check_square(name, a)
    check_square(name, b)
    check_matrix(name, q)
    if q.shape[-2:] != (wanted := (a.shape[-1], b.shape[-1])):
        raise ValueError(f"{name}: q must have matrices of shape {wanted}, but its shape is {q.shape}")


def _batch_shape(name: str, *operands: Spec) -> Shape:
    shapes = [x.shape for x in operands]
    return broadcast_together(name, [shape[:-2] for shape in shapes], shown=shapes)


def _rule(equation: _Equation, s: Spec, u: Spec, t: Spec, v: Spec, q: Spec) -> Spec:
    _check_sides(equation.name, s, t, q)
    return q.replace((*_batch_shape(equation.name, s, t, q), *q.shape[-2:]))


def _failed(status: int, equation: _Equation, inputs: Specs) -> None:
    name, batch = equation.name, _batch_shape(equation.name, *inputs)
    _, index, cause = locate_failure(status, batch, CAUSE_COUNT)
    which = f"equation {list(index)} of the batch" if batch else "the equation"
    if cause == NOT_UNIQUE:
        other = "the conjugate of one" if equation.adjoins else "one of b"
        raise SingularMatrixError(
            f"{name}: {which} has no unique solution, because an eigenvalue of a and {other} add up to "
            "zero, to the precision of the largest elements. Shift a by a multiple of the identity, or "
            "rescale the unknowns if the elements differ widely in size.",
            index,
        )
    if cause == NOT_FINITE:
        raise LinAlgError(f"{name}: {which} holds NaN or infinity. Replace those elements.")
    raise LinAlgError(f"{name}: the solution of {which} overflows. Scale q.")


_SOLVE = host_op("sylvester", _rule, "sylvester", _failed, BUILT_ON_SCHUR)


def solve_sylvester(a: ArrayLike, b: ArrayLike, q: ArrayLike) -> Array:
    """Return `x` with `a @ x + x @ b == q`. Leading axes broadcast.

    It is an error if an eigenvalue of `a` and one of `b` add up to zero, since `x` is then not unique.

    >>> solve_sylvester([[1.0, 2.0], [0.0, 3.0]], [[1.0]], [[6.0], [8.0]])
    Array([[1.],
           [2.]])
    """
    a, q = as_floating_pair(a, q)
    b, q = as_floating_pair(b, q)
    a, q = as_floating_pair(a, q)
    name = _SYLVESTER.name
    _check_sides(name, a._spec, b._spec, q._spec)
    return apply(_SOLVE, _SYLVESTER, *schur_form(name, a), *schur_form(name, b), q)


def solve_continuous_lyapunov(a: ArrayLike, q: ArrayLike) -> Array:
    """Return `x` with `a @ x + x @ aᴴ == q`, as `solve_sylvester` would in about twice the time.

    >>> solve_continuous_lyapunov([[-1.0, 0.0], [0.0, -3.0]], [[2.0, 4.0], [4.0, 12.0]])
    Array([[-1., -1.],
           [-1., -2.]])
    """
    a, q = as_floating_pair(a, q)
    _check_sides(_LYAPUNOV.name, a._spec, a._spec, q._spec)
    form = schur_form(_LYAPUNOV.name, a)
    return apply(_SOLVE, _LYAPUNOV, *form, *form, q)
