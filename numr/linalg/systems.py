"""Linear systems and inverses."""

from __future__ import annotations

import numr.ops as ops
from numr.core.apply import apply
from numr.core.array import Array, ArrayLike
from numr.core.derivative import Call, Gradient, derivative, reads_result, through
from numr.core.op import Op
from numr.core.spec import Spec
from numr.linalg.banded import SOLVE_BANDED, Band, central_diagonals
from numr.linalg.definite import CHO_SOLVE, CHOLESKY
from numr.linalg.elimination import HELD_LU, LU, solve_factored
from numr.linalg.gradients import identity_like
from numr.linalg.operands import Errors, as_floating, as_floating_pair, check_square, is_lenient, override
from numr.linalg.substitution import (
    SOLVE_TRIANGULAR,
    System,
    adjoint,
    batch_shape,
    finite_solution,
    raise_singular,
    require_finite,
    system_rule,
    transposition,
)

__all__ = ["inv", "solve", "solve_triangular"]

_STRUCTURES = (
    "general",
    "diagonal",
    "tridiagonal",
    "banded",
    "upper triangular",
    "lower triangular",
    "symmetric",
    "hermitian",
    "positive definite",
)
_ABBREVIATIONS = {"gen": "general", "sym": "symmetric", "her": "hermitian", "pos": "positive definite"}
#: Those that are solved by LU of the whole matrix.
_DENSE = ("general", "banded", "symmetric", "hermitian")


def solve_triangular(
    a: ArrayLike,
    b: ArrayLike,
    trans: int | str = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
    *,
    errors: Errors = "raise",
) -> Array:
    """Return `x` with `a @ x == b`, reading only the upper triangle of `a`, or the `lower`.

    `trans` is "T" or 1 to solve with the transpose, and "C" or 2 with the adjoint. `b` is never
    overwritten. `check_finite` looks at the solution, so that what is not read need not be finite.
    With `errors="nan"`, a system that fails gives NaN and the rest of the stack is kept.

    >>> solve_triangular([[2.0, 1.0], [0.0, 4.0]], [4.0, 8.0])
    Array([1., 2.])
    """
    name = "solve_triangular"
    trans, lenient = transposition(name, trans), is_lenient(name, errors)
    a, b = as_floating_pair(a, b)
    if trans != "N":
        check_square(name, a._spec)
        a, lower = adjoint(a) if trans == "C" else a.mT, not lower
    x = apply(SOLVE_TRIANGULAR, System(name, lenient, bool(lower), bool(unit_diagonal)), a, b)
    return finite_solution(name, x) if check_finite and not lenient else x


def _solve_composed(system: System, a: Array, b: Array) -> Array:
    """Eliminate in [A B], which leaves U and the right-hand sides that go with it."""
    order, right = a.shape[-1], b if b.ndim > 1 else b[:, None]
    shape = (*batch_shape(system.name, a.shape, b.shape), order, order + right.shape[-1])
    joined = ops.empty(shape, a.dtype, device=a.device)
    joined[..., :order], joined[..., order:] = a, right
    factors, _ = apply(LU, system.name, joined)
    x = apply(SOLVE_TRIANGULAR, system, factors[..., :order], factors[..., order:])
    return x if b.ndim > 1 else x[..., 0]


def _keeping_factors(system: System, a: Array, b: Array) -> Array:
    factors, swaps = apply(HELD_LU, system.name, a)
    return solve_factored(system, a, factors, swaps, b)


SOLVE = Op(
    "solve",
    system_rule,
    override("solve", lambda system: (system.lenient,)),
    raise_singular,
    _solve_composed,
    through(_keeping_factors),
)
_PLAIN_SOLVE = System("solve")


def solve(
    a: ArrayLike,
    b: ArrayLike,
    lower: bool = False,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = False,
    assume_a: str | None = None,
    transposed: bool = False,
    *,
    errors: Errors = "raise",
) -> Array:
    """Return `x` with `a @ x == b`, or `a.mT @ x == b` if `transposed`, by LU with partial pivoting.

    `b` is one vector, or matrices whose leading axes broadcast with those of `a`. `assume_a` takes
    SciPy's names, and then only that part of `a` is read: for "sym", "her" and "pos", the upper triangle
    or the `lower`. As in NumPy, NaN gives NaN unless `check_finite` is set, and only an exactly zero pivot
    is an error. With `errors="nan"` that gives NaN too, and the rest of the stack is kept.

    >>> solve([[0.0, 2.0], [4.0, 0.0]], [2.0, 8.0])
    Array([2., 1.])
    """
    a, b = as_floating_pair(a, b)
    system = _PLAIN_SOLVE if errors == "raise" else System("solve", is_lenient("solve", errors))
    if check_finite and not system.lenient:
        require_finite("solve", a, b)
    if assume_a is None and not transposed:
        return apply(SOLVE, system, a, b)
    structure = _structure("solve", assume_a)
    system_rule(system, a._spec, b._spec)
    if structure.endswith("triangular"):
        lower = structure == "lower triangular"
    if transposed:
        a, lower = a.mT, not lower
    return _solve_structured(system, structure, bool(lower), a, b)


def _structure(name: str, assume_a: str | None) -> str:
    if assume_a is None:
        return "general"
    if not isinstance(assume_a, str) or _ABBREVIATIONS.get(assume_a, assume_a) not in _STRUCTURES:
        raise ValueError(
            f"{name}: assume_a must be one of {(*_STRUCTURES, *_ABBREVIATIONS)}, not {assume_a!r}"
        )
    return _ABBREVIATIONS.get(assume_a, assume_a)


def _solve_structured(system: System, structure: str, lower: bool, a: Array, b: Array) -> Array:
    if structure in _DENSE:
        return apply(SOLVE, system, completed(a, structure, lower), b)
    one_triangle = System(system.name, system.lenient, lower)
    if structure == "positive definite":
        factor = apply(CHOLESKY, system, a if lower else a.mT)
        return apply(CHO_SOLVE, one_triangle, factor if lower else factor.mT, b)
    if structure.endswith("triangular"):
        return apply(SOLVE_TRIANGULAR, one_triangle, a, b)
    width = int(structure == "tridiagonal")
    return apply(
        SOLVE_BANDED, Band(system.name, system.lenient, width, width), central_diagonals(a, width), b
    )


def completed(a: Array, structure: str, lower: bool) -> Array:
    """Return the whole of a matrix, of which only one triangle may be given."""
    if structure not in ("symmetric", "hermitian"):
        return a
    rows = ops.arange(a.shape[-1], device=a.device)[:, None]
    is_given = rows >= rows.T if lower else rows <= rows.T
    if structure == "symmetric" or a.dtype.kind != "c":
        return ops.where(is_given, a, a.mT)
    return ops.where(rows == rows.T, a.real, ops.where(is_given, a, adjoint(a)))


@derivative(reads_result)
def _inverse_derivative(g: Array, call: Call) -> list[Gradient]:
    back = adjoint(call.result)
    return [-(back @ g @ back)]


def _inverse_rule(system: System, a: Spec) -> Spec:
    check_square(system.name, a)
    return a


INVERSE = Op(
    "inv",
    _inverse_rule,
    override("inv", lambda system: (system.lenient,)),
    raise_singular,
    lambda system, a: apply(SOLVE, system, a, identity_like(a)),
    _inverse_derivative,
)
_PLAIN_INVERSE = System("inv")


def inv(
    a: ArrayLike,
    overwrite_a: bool = False,
    check_finite: bool = False,
    *,
    assume_a: str | None = None,
    lower: bool = False,
    errors: Errors = "raise",
) -> Array:
    """Return the inverse. The options are those of `solve`, which is quicker than multiplying by this.

    >>> inv([[1.0, 2.0], [2.0, 8.0]])
    Array([[ 2.  , -0.5 ],
           [-0.5 ,  0.25]])
    """
    a = as_floating(a)
    system = _PLAIN_INVERSE if errors == "raise" else System("inv", is_lenient("inv", errors))
    if check_finite and not system.lenient:
        require_finite("inv", a)
    if assume_a is None:
        return apply(INVERSE, system, a)
    structure = _structure("inv", assume_a)
    check_square("inv", a._spec)
    if structure.endswith("triangular"):
        lower = structure == "lower triangular"
    if structure in _DENSE:
        return apply(INVERSE, system, completed(a, structure, lower))
    return _solve_structured(system, structure, bool(lower), a, identity_like(a))
