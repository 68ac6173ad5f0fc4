"""Hermitian eigenproblems."""

from __future__ import annotations

import dataclasses
from typing import Any, Literal, NamedTuple, overload

import numr.ops as ops
from numr.contract import real_dtype
from numr.core.apply import apply
from numr.core.array import Array, ArrayLike
from numr.core.backend import Backend, Launch, Specs
from numr.core.derivative import COMPOSED, FLAT, Call, Gradient, derivative, reads_result, through
from numr.core.errors import NotPositiveDefiniteError
from numr.core.op import Op
from numr.core.shapes import Shape, broadcast_together, unravel
from numr.core.spec import Spec
from numr.core.tracing import Traced
from numr.linalg.bases import eigen_gradient, picked_pairs
from numr.linalg.definite import CHOLESKY
from numr.linalg.gradients import lower_half
from numr.linalg.operands import (
    as_floating,
    as_floating_pair,
    check_square,
    is_lenient,
    locate_failure,
    override,
)
from numr.linalg.spectra import (
    Eigenproblem,
    EighResult,
    Subset,
    by_index,
    by_value,
    keep_subset,
    raise_unsolved,
)
from numr.linalg.substitution import SOLVE_TRIANGULAR, System, adjoint
from numr.linalg.systems import completed
from numr.linalg.tridiagonal import eigh_tridiagonal, eigvalsh_tridiagonal

__all__ = ["EighResult", "eigh", "eigh_tridiagonal", "eigvalsh", "eigvalsh_tridiagonal"]

_STANDARD_DRIVERS, _GENERALISED_DRIVERS = ("ev", "evd", "evr", "evx"), ("gv", "gvd", "gvx")


def _eigh_rule(problem: Eigenproblem, a: Spec) -> Spec | Specs:
    check_square(problem.name, a)
    values = a.replace(a.shape[:-1], real_dtype(a.dtype))
    return (values, a) if problem.with_vectors else values


def _prepare_eigh(backend: Backend, problem: Eigenproblem, inputs: Specs, outputs: Specs) -> Launch:
    return backend.eigh(problem.lenient, inputs, outputs)


def _failed(status: int, problem: Eigenproblem, inputs: Specs) -> None:
    raise_unsolved(status, problem, inputs[0].shape[:-2])


@derivative(reads_result)
def _pairs_derivative(g: tuple[Array | None, Array | None], call: Call) -> list[Gradient]:
    values, vectors = call.result
    whole = eigen_gradient(values, vectors, *g) @ adjoint(vectors)
    return [lower_half(whole + adjoint(whole))]


def _keeping_vectors(problem: Eigenproblem, a: Array) -> Array | tuple[Array, Array]:
    pairs = apply(_EIGENPAIRS, problem._replace(with_vectors=True), a)
    return pairs if problem.with_vectors else pairs[0]


EIGH = Op("eigh", _eigh_rule, _prepare_eigh, on_status=_failed, derivative=through(_keeping_vectors))
_EIGENPAIRS = dataclasses.replace(EIGH, derivative=_pairs_derivative)
_HELD_EIGH = dataclasses.replace(EIGH, derivative=FLAT)


class _Request(NamedTuple):
    """The options of `_EIGH_SUBSET`. `kind` is the type of a generalised problem."""

    problem: Eigenproblem
    subset: Subset
    kind: int


def _subset_rule(request: _Request, a: Spec, b: Spec | None = None) -> Spec | Specs:
    batch, order = a.shape[:-2] if b is None else _pencil_shape(request.problem.name, a, b), a.shape[-1]
    if not request.problem.with_vectors:
        return a.replace((*batch, order), real_dtype(a.dtype))
    count = len(request.subset.ranks)
    return a.replace((*batch, count), real_dtype(a.dtype)), a.replace((*batch, count, order))


def _pencil_shape(name: str, a: Spec, b: Spec) -> Shape:
    if b.shape[-2:] != a.shape[-2:]:
        raise ValueError(f"{name}: a of shape {a.shape} needs b with matrices of its size, not {b.shape}")
    return broadcast_together(name, (a.shape[:-2], b.shape[:-2]), shown=(a.shape, b.shape))


def _subset_arguments(request: _Request) -> tuple[Any, ...]:
    return request.problem.lenient, request.subset.ranks.start, *request.subset.bounds, request.kind


def _subset_failed(status: int, request: _Request, inputs: Specs) -> None:
    if len(inputs) == 1:
        return _failed(status, request.problem, inputs)
    (a, b), problem = inputs, request.problem
    batch, order = _pencil_shape(problem.name, a, b), a.shape[-1]
    number, step = divmod((status - 1) // 2, order + 1)
    if step == 0:
        return raise_unsolved(1 + 2 * number + (status - 1) % 2, problem, batch)
    # The error names the matrix in the stack of b itself, which may have been broadcast.
    own = 0
    for place, length in zip(unravel(number, batch)[len(batch) + 2 - b.ndim :], b.shape, strict=False):
        own = own * length + place % length
    return _b_is_not_definite(own * order + step, problem, (b,))


def _pairs_of_ranks(problem: Eigenproblem, a: Array, ranks: range) -> tuple[Array, ...]:
    if len(ranks) == a.shape[-1]:
        return apply(EIGH, problem, a)
    if not isinstance(a, Traced):
        return tuple(x[..., ranks.start : ranks.stop].copy() for x in apply(EIGH, problem, a))
    values, basis = apply(_HELD_EIGH, problem, a)
    return picked_pairs(completed(a, "hermitian", lower=True), values, basis, ranks)


def _subset_composed(request: _Request, a: Array, b: Array | None = None) -> Array | tuple[Array, Array]:
    problem, subset, kind = request
    factor = None if b is None else apply(_FACTOR_B, problem, b)
    a = a if factor is None else _absorb_factor(problem.name, a, factor, kind)
    if not problem.with_vectors:
        return apply(EIGH, problem, a)
    values, vectors = _pairs_of_ranks(problem, a, subset.ranks)
    if factor is not None and kind == 3:
        vectors = factor @ vectors
    elif factor is not None:
        vectors = apply(SOLVE_TRIANGULAR, System(problem.name), adjoint(factor), vectors)
    return values, vectors.mT


#: For `a`, or `a` and `b`: all the values, or the subset's ranks with their vectors as rows. A vector is only
#: sure to be formed if it is within the bounds too.
_EIGH_SUBSET = Op(
    "eigh",
    _subset_rule,
    override("eigh_subset", _subset_arguments),
    _subset_failed,
    _subset_composed,
    COMPOSED,
)


def _b_is_not_definite(status: int, problem: Eigenproblem, inputs: Specs) -> None:
    (b,) = inputs
    matrix, index, pivot = locate_failure(status, b.shape[:-2], b.shape[-1])
    raise NotPositiveDefiniteError(
        f"{problem.name}: b must be positive definite, but {matrix} is not (pivot {pivot} is not a positive, "
        "finite number). Look for NaN and infinity, add a small multiple of the identity, or pass "
        'errors="nan" to keep the other results.',
        index,
        pivot,
    )


_FACTOR_B = Op(
    "cholesky",
    lambda _, b: b,
    lambda backend, problem, inputs, outputs: backend.cholesky(problem.lenient, inputs, outputs),
    on_status=_b_is_not_definite,
    derivative=CHOLESKY.derivative,
)


@overload
def eigh(a: ArrayLike, b: Any = ..., *, eigvals_only: Literal[False] = ..., **_: Any) -> EighResult: ...
@overload
def eigh(a: ArrayLike, b: Any = ..., *, eigvals_only: Literal[True], **_: Any) -> Array: ...
def eigh(  # type: ignore[misc]
    a: ArrayLike,
    b: ArrayLike | str | None = None,
    *,
    UPLO: str | None = None,
    lower: bool | None = None,
    eigvals_only: bool = False,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    type: int = 1,
    check_finite: bool = True,
    subset_by_index: ArrayLike | None = None,
    subset_by_value: ArrayLike | None = None,
    driver: str | None = None,
    errors: str = "raise",
) -> EighResult | Array:
    """Return the ascending `eigenvalues` of a Hermitian matrix, and its `eigenvectors` as columns.

    Only the lower triangle is read, or with `UPLO="U"` (also in place of `b`) or `lower=False` the upper.
    With a positive definite `b`, solve a v = w b v, or a b v = w v (`type=2`) or b a v = w v (`type=3`).
    `subset_by_index=(first, last)` includes both ends, and `subset_by_value=(low, high)` only `high`.
    NaN or infinity is always an error, unless `errors="nan"`, which makes the results of that matrix NaN.
    SciPy's other keywords change nothing.

    >>> eigh([[2.0, 0.0], [0.0, 1.0]])
    EighResult(eigenvalues=Array([1., 2.]), eigenvectors=Array([[0., 1.],
           [1., 0.]]))
    """
    problem = Eigenproblem("eigh", not eigvals_only, is_lenient("eigh", errors))
    return _solve(problem, a, b, UPLO, lower, type, subset_by_index, subset_by_value, driver)


def eigvalsh(
    a: ArrayLike,
    b: ArrayLike | str | None = None,
    *,
    UPLO: str | None = None,
    lower: bool | None = None,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    type: int = 1,
    check_finite: bool = True,
    subset_by_index: ArrayLike | None = None,
    subset_by_value: ArrayLike | None = None,
    driver: str | None = None,
    errors: str = "raise",
) -> Array:
    """Return the ascending eigenvalues of a Hermitian matrix. The arguments are those of `eigh`.

    >>> eigvalsh([[2.0, 1.0], [1.0, 2.0]])
    Array([1., 3.])
    """
    problem = Eigenproblem("eigvalsh", False, is_lenient("eigvalsh", errors))
    return _solve(problem, a, b, UPLO, lower, type, subset_by_index, subset_by_value, driver)


def _solve(
    problem: Eigenproblem,
    a: ArrayLike,
    b: Any,
    side: str | None,
    lower: bool | None,
    kind: int,
    indices: Any,
    interval: Any,
    driver: str | None,
) -> Any:
    name = problem.name
    if isinstance(b, str):
        if side is not None:
            raise TypeError(f"{name}: UPLO was given both by position and by name")
        b, side = None, b
    if kind != 1 or driver is not None:
        _check_method(name, kind, driver, b is not None)
    is_upper = (side is not None or lower is not None) and _is_upper(name, side, lower)
    a, b = (as_floating(a), None) if b is None else as_floating_pair(a, b)
    if b is None and indices is None and interval is None and not is_upper:
        result = apply(EIGH, problem, a)
        return EighResult(*result) if problem.with_vectors else result

    check_square(name, a._spec)
    subset = _subset(name, a.shape[-1], indices, interval)
    if b is not None:
        problem = Eigenproblem(name, problem.with_vectors, problem.lenient, is_generalised=True)
        if b._spec is not a._spec:
            _pencil_shape(name, a._spec, b._spec)
    operands = [x.mT if is_upper else x for x in (a, b) if x is not None]
    values, vectors = _solve_subset(_Request(problem, subset, int(kind)), *operands)
    if vectors is None:
        return values
    # The transpose of a Hermitian matrix is its conjugate, whose vectors are conjugate too.
    if is_upper and vectors.dtype.kind == "c":
        ops.conj(vectors, out=vectors)
    return EighResult(values, vectors)


def _check_method(name: str, kind: int, driver: str | None, is_generalised: bool) -> None:
    if kind not in (1, 2, 3):
        raise ValueError(f"{name}: type must be 1, 2 or 3, not {kind!r}")
    drivers = _GENERALISED_DRIVERS if is_generalised else _STANDARD_DRIVERS
    if driver is not None and driver not in drivers:
        case = "with b" if is_generalised else "without b"
        raise ValueError(f"{name}: {case}, driver must be None or one of {drivers}, not {driver!r}")


def _is_upper(name: str, side: str | None, lower: bool | None) -> bool:
    if side is None:
        return not lower
    if side not in ("L", "U", "l", "u"):
        raise ValueError(f"{name}: UPLO must be 'L' or 'U', not {side!r}")
    if lower is not None and bool(lower) != (side in "Ll"):
        raise ValueError(f"{name}: UPLO={side!r} contradicts lower={lower!r}; give only one")
    return side in "Uu"


def _subset(name: str, order: int, indices: Any, interval: Any) -> Subset:
    if indices is not None and interval is not None:
        raise ValueError(f"{name}: give subset_by_index or subset_by_value, not both")
    if indices is not None:
        return by_index(name, "subset_by_index", indices, order)
    return Subset(range(order)) if interval is None else by_value(name, "subset_by_value", interval, order)


def _solve_subset(request: _Request, *operands: Array) -> tuple[Array, Array | None]:
    problem, subset, _ = request
    if problem.with_vectors:
        return keep_subset(problem.name, subset, *apply(_EIGH_SUBSET, request, *operands))
    values = apply(_EIGH_SUBSET, request, *operands)
    if len(subset.ranks) < values.shape[-1]:
        values = values[..., subset.ranks.start : subset.ranks.stop].copy()
    return keep_subset(problem.name, subset, values, None)


def _absorb_factor(name: str, a: Array, factor: Array, kind: int) -> Array:
    """With b = L Lᴴ, the standard problem is that of L⁻¹ a L⁻ᴴ, or for the other types of Lᴴ a L."""
    a, forward = completed(a, "hermitian", lower=True), System(name, lower=True)
    if kind != 1:
        a = a @ factor
        return adjoint(factor) @ a
    a = adjoint(apply(SOLVE_TRIANGULAR, forward, factor, a))
    return apply(SOLVE_TRIANGULAR, forward, factor, a)
