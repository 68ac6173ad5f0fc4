"""LU with partial pivoting, and systems that are solved with its factors."""

from __future__ import annotations

import dataclasses
from typing import Literal, NamedTuple, NoReturn, overload

import numr.ops as ops
from numr.contract import int32, real_dtype
from numr.core.apply import apply
from numr.core.array import Array, ArrayLike
from numr.core.backend import Specs
from numr.core.derivative import COMPOSED, FLAT, Call, Gradient, derivative, reads_result
from numr.core.op import Op
from numr.core.spec import Spec
from numr.core.tracing import Traced
from numr.linalg.gradients import as_columns, as_given, composed_op, overridable_op, padded
from numr.linalg.operands import (
    Errors,
    as_floating,
    as_floating_pair,
    as_pair,
    check_matrix,
    check_square,
    is_lenient,
    override,
    public_result,
)
from numr.linalg.substitution import (
    SOLVE_TRIANGULAR,
    System,
    adjoint,
    batch_shape,
    finite_solution,
    raise_singular,
    reads_system,
    seems_finite,
    solution_spec,
    transposition,
)
from numr.linalg.triangles import lu_gradient
from numr.ops.conversion import as_operand

__all__ = ["LUFactors", "LUResult", "PermutedLUResult", "lu", "lu_factor", "lu_solve"]


@public_result
class LUFactors(NamedTuple):
    """L below the diagonal of `lu`, and U from it. Row `i` was exchanged with row `piv[i]`, in turn."""

    lu: Array
    piv: Array


@public_result
class LUResult(NamedTuple):
    P: Array
    L: Array
    U: Array


@public_result
class PermutedLUResult(NamedTuple):
    PL: Array
    U: Array


def _lu_rule(name: str, a: Spec) -> Specs:
    check_matrix(name, a)
    return a, a.replace((*a.shape[:-2], min(a.shape[-2:])), int32)


def _lu_gradient(_: tuple[()], factors: Array, swaps: Array, g: Array) -> Array:
    inner = swaps.shape[-1]
    places, _, lower, upper = apply(UNPACK_LU, "indices", factors, swaps)
    found = lu_gradient(lower, upper, ops.tril(g[..., :inner], -1), ops.triu(g[..., :inner, :]))
    return ops.take_along_axis(found, places[..., None], -2)


_LU_GRADIENT = overridable_op("lu_gradient", lambda _, factors, swaps, g: factors, _lu_gradient, COMPOSED)


@derivative(reads_result)
def _lu_derivative(gradients: tuple[Array, None], call: Call) -> list[Gradient]:
    return [apply(_LU_GRADIENT, (), *call.result, gradients[0])]


LU = Op(
    "lu_factor",
    _lu_rule,
    lambda backend, _, inputs, outputs: backend.lu(inputs, outputs),
    derivative=_lu_derivative,
)
#: The same, with results that derivatives take as constants.
HELD_LU = dataclasses.replace(LU, derivative=FLAT)


def _factor(name: str, a: Array, check_finite: bool) -> tuple[Array, Array]:
    factors, swaps = apply(LU, name, a)
    shape = a._spec.shape
    # In a square matrix, elimination carries any NaN or infinity to the diagonal.
    if check_finite and not seems_finite(factors, shape[-1] == shape[-2]):
        raise ValueError(
            f"{name}: the factors are not finite, because the matrix holds NaN or infinity or "
            "they overflow; pass check_finite=False to get them anyway"
        )
    return factors, swaps


def lu_factor(a: ArrayLike, overwrite_a: bool = False, check_finite: bool = True) -> LUFactors:
    """Return the row-pivoted LU factors in one matrix, and the row that each row was exchanged with.

    The form is SciPy's. A singular matrix has a zero on the diagonal, and is no error until `lu_solve`.

    >>> lu_factor([[1.0, 3.0], [2.0, 4.0]])
    LUFactors(lu=Array([[2. , 4. ],
           [0.5, 1. ]]), piv=Array([1, 1], dtype=int32))
    """
    return LUFactors(*_factor("lu_factor", as_floating(a), check_finite))


def permutation(swaps: Array, rows: int, undo: bool) -> Array:
    """Return the rows in the order that the exchanges leave them, or else their inverse does."""
    places = ops.arange(rows, dtype=int32, device=swaps.device)
    if swaps.shape[-1] == 0:
        return ops.broadcast_to(places, (*swaps.shape[:-1], rows)).copy()
    own, other = places[: swaps.shape[-1], None], swaps[..., None]
    steps = ops.where(places == own, other, ops.where(places == other, own, places))
    steps = steps[..., ::-1, :] if undo else steps
    # Composing in pairs takes a device log n launches, where exchanging in turn would take n.
    while (count := steps.shape[-2]) > 1:
        pairs = ops.take_along_axis(steps[..., : count - 1 : 2, :], steps[..., 1::2, :], -1)
        steps = ops.concatenate([pairs, steps[..., count - count % 2 :, :]], -2)
    return steps[..., 0, :]


def _unpack_rule(form: str, factors: Spec, swaps: Spec) -> Specs:
    """`form` is "matrix", "indices" or "permuted". Only in the first has P any columns."""
    *batch, rows, columns = factors.shape
    inner = min(rows, columns)
    p = factors.replace((*batch, rows, rows if form == "matrix" else 0), real_dtype(factors.dtype))
    triangles = factors.replace((*batch, rows, inner)), factors.replace((*batch, inner, columns))
    return swaps.replace((*batch, rows)), p, *triangles


def _unpack_composed(form: str, factors: Array, swaps: Array) -> tuple[Array, ...]:
    rows, inner, device = factors.shape[-2], swaps.shape[-1], factors.device
    places = permutation(swaps, rows, undo=True)
    is_one = places[..., None] == ops.arange(rows if form == "matrix" else 0, dtype=int32, device=device)
    lower = ops.tril(factors[..., :inner], -1) + ops.eye(rows, inner, 0, factors.dtype, device=device)
    lower = ops.take_along_axis(lower, places[..., None], -2) if form == "permuted" else lower
    return places, is_one.astype(real_dtype(factors.dtype)), lower, ops.triu(factors[..., :inner, :])


@derivative(lambda form, _: (1,) if form == "permuted" else ())
def _unpack_derivative(g: tuple[Array | None, ...], call: Call) -> list[Gradient]:
    (rows, columns), (g_lower, g_upper) = call.inputs[0].shape[-2:], g[2:]
    if g_lower is None and g_upper is None:
        return [None, None]
    if g_lower is not None and call.options == "permuted":
        g_lower = ops.take_along_axis(g_lower, permutation(call.operands[1], rows, undo=False)[..., None], -2)
    below = 0 if g_lower is None else padded(g_lower, 0, max(columns - rows, 0))
    above = 0 if g_upper is None else padded(g_upper.mT, 0, max(rows - columns, 0)).mT
    return [ops.where(ops.tri(rows, columns, -1, bool, device=call.inputs[0].device), below, above), None]


UNPACK_LU = Op(
    "unpack_lu",
    _unpack_rule,
    override("unpack_lu", lambda form: (form == "permuted",)),
    composed=_unpack_composed,
    derivative=_unpack_derivative,
)


@overload
def lu(
    a: ArrayLike,
    permute_l: Literal[False] = False,
    overwrite_a: bool = False,
    check_finite: bool = True,
    p_indices: bool = False,
) -> LUResult: ...
@overload
def lu(
    a: ArrayLike,
    permute_l: Literal[True],
    overwrite_a: bool = False,
    check_finite: bool = True,
    p_indices: bool = False,
) -> PermutedLUResult: ...
def lu(
    a: ArrayLike,
    permute_l: bool = False,
    overwrite_a: bool = False,
    check_finite: bool = True,
    p_indices: bool = False,
) -> LUResult | PermutedLUResult:
    """Return a permutation matrix `P`, a unit lower triangle `L` and an upper `U`, with `P @ L @ U == a`.

    With `p_indices`, `P` is the rows such that `L[P] @ U == a`. With `permute_l` the result is `P @ L, U`.

    >>> lu([[1.0, 3.0], [2.0, 4.0]], p_indices=True)
    LUResult(P=Array([1, 0], dtype=int32), L=Array([[1. , 0. ],
           [0.5, 1. ]]), U=Array([[2., 4.],
           [0., 1.]]))
    """
    form = "permuted" if permute_l else "indices" if p_indices else "matrix"
    places, p, lower, upper = apply(UNPACK_LU, form, *_factor("lu", as_floating(a), check_finite))
    return PermutedLUResult(lower, upper) if permute_l else LUResult(places if p_indices else p, lower, upper)


class _Factored(NamedTuple):
    name: str
    lenient: bool
    trans: str
    checks_swaps: bool = True


def _lu_solve_rule(_: _Factored, factors: Spec, swaps: Spec, b: Spec) -> Spec:
    check_square("lu_solve", factors)
    if swaps.shape != factors.shape[:-1]:
        raise ValueError(
            f"lu_solve: lu of shape {factors.shape} needs piv of shape {factors.shape[:-1]}, "
            f"not {swaps.shape}"
        )
    return solution_spec("lu_solve", factors, b)


def _refuse_swaps(order: int) -> NoReturn:
    raise ValueError(
        f"lu_solve: every entry of piv must be a row from 0 to {order - 1}, as lu_factor gives; "
        "subtract 1 from pivots that come straight from LAPACK"
    )


def _failed_lu_solve(status: int, options: _Factored, inputs: Specs) -> None:
    """An odd status is a swap out of range, and an even one is twice that of a zero pivot."""
    if status % 2:
        _refuse_swaps(inputs[0].shape[-1])
    raise_singular(status // 2, options, inputs)


def _lu_solve_composed(options: _Factored, factors: Array, swaps: Array, b: Array) -> Array:
    order, x, is_plain = factors.shape[-1], b if b.ndim > 1 else b[:, None], options.trans == "N"
    if options.checks_swaps and not isinstance(swaps, Traced) and ops.any((swaps < 0) | (swaps >= order)):
        _refuse_swaps(order)
    shape = (*batch_shape("lu_solve", factors.shape, b.shape), *x.shape[-2:])
    rows = ops.broadcast_to(permutation(swaps, order, undo=not is_plain)[..., None], shape)
    if is_plain:
        x = ops.take_along_axis(ops.broadcast_to(x, shape), rows, -2)
    else:
        factors = adjoint(factors) if options.trans == "C" else factors.mT
    for lower in (True, False):
        system = System(options.name, options.lenient, lower, lower == is_plain)
        x = apply(SOLVE_TRIANGULAR, system, factors, x)
    x = x if is_plain else ops.take_along_axis(x, rows, -2)
    return x if b.ndim > 1 else x[..., 0]


LU_SOLVE = Op(
    "lu_solve",
    _lu_solve_rule,
    override("lu_solve", lambda options: (options.trans != "N", options.trans == "C", options.lenient)),
    _failed_lu_solve,
    _lu_solve_composed,
    COMPOSED,
)


@derivative(reads_system)
def _factored_derivative(g: Array, call: Call) -> list[Gradient]:
    is_plain = call.options.trans == "N"
    back = call.options._replace(lenient=True, trans="C" if is_plain else "N")
    g_b = apply(_SOLVE_FACTORED, back, *call.operands[:3], as_columns(g, call))
    if not call.needs[0]:
        return [None, None, None, as_given(g_b, call)]
    x = as_columns(call.result, call)
    return [-g_b @ adjoint(x) if is_plain else x @ adjoint(-g_b), None, None, as_given(g_b, call)]


_SOLVE_FACTORED: Op = composed_op(
    "solve_factored",
    lambda options, a, *system: _lu_solve_rule(options, *system),
    lambda options, a, *system: apply(LU_SOLVE, options, *system),
    _factored_derivative,
)


def solve_factored(system: System, a: Array, factors: Array, swaps: Array, b: Array) -> Array:
    """Solve with the results of `HELD_LU`, which every derivative with respect to `a` and `b` reuses."""
    return apply(_SOLVE_FACTORED, _Factored(system.name, system.lenient, "N", False), a, factors, swaps, b)


def lu_solve(
    lu_and_piv: tuple[ArrayLike, ArrayLike],
    b: ArrayLike,
    trans: int | str = 0,
    overwrite_b: bool = False,
    check_finite: bool = True,
    *,
    errors: Errors = "raise",
) -> Array:
    """Return `x` with `a @ x == b`, given `lu_factor(a)`.

    `trans`, `check_finite` and `errors` are as in `solve_triangular`. Unlike SciPy's, it raises for a
    singular factor, and for a `piv` that is out of range.

    >>> lu_solve(lu_factor([[1.0, 3.0], [2.0, 4.0]]), [7.0, 10.0])
    Array([1., 2.])
    """
    factors, piv = as_pair("lu_solve", lu_and_piv, "(lu, piv)")
    options = _Factored("lu_solve", is_lenient("lu_solve", errors), transposition("lu_solve", trans))
    factors, b = as_floating_pair(factors, b)
    swaps = as_operand(piv, factors)
    if swaps.dtype is not int32:
        if swaps.dtype.kind not in "iu" and swaps.size:
            raise TypeError(f"lu_solve: piv must hold integers, as lu_factor gives, not {swaps.dtype}")
        swaps = swaps.astype(int32, saturate=True)
    x = apply(LU_SOLVE, options, factors, swaps, b)
    return finite_solution("lu_solve", x) if check_finite and not options.lenient else x
