"""Hermitian eigenproblems."""

from __future__ import annotations

from typing import Any, Literal, overload

from numr.contract import real_dtype
from numr.core.apply import apply
from numr.core.array import Array, ArrayLike
from numr.core.backend import Backend, Launch, Specs
from numr.core.errors import NotPositiveDefiniteError
from numr.core.op import Op
from numr.core.shapes import broadcast_together
from numr.core.spec import Spec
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


EIGH = Op("eigh", _eigh_rule, _prepare_eigh, on_status=_failed)


def _subset_rule(options: tuple[Eigenproblem, Subset], a: Spec) -> Specs:
    count = len(options[1].ranks)
    return a.replace((*a.shape[:-2], count), real_dtype(a.dtype)), a.replace((*a.shape[:-1], count))


def _subset_arguments(options: tuple[Eigenproblem, Subset]) -> tuple[Any, ...]:
    problem, subset = options
    return problem.lenient, subset.ranks.start, *subset.bounds


def _subset_composed(options: tuple[Eigenproblem, Subset], a: Array) -> tuple[Array, ...]:
    problem, subset = options
    return tuple(x[..., subset.ranks.start : subset.ranks.stop].copy() for x in apply(EIGH, problem, a))


#: The eigenpairs of the subset's ranks. A vector is only sure to be formed if it is within the bounds too.
_EIGH_SUBSET = Op(
    "eigh",
    _subset_rule,
    override("eigh_subset", _subset_arguments),
    on_status=lambda status, options, inputs: _failed(status, options[0], inputs),
    composed=_subset_composed,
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
    if b is not None and b._spec is not a._spec:
        _check_pencil(name, a._spec, b._spec)
    # The transpose of a Hermitian matrix is its conjugate, whose vectors are conjugate too.
    if is_upper:
        a, b = a.mT, None if b is None else b.mT
    values, vectors = (
        _standard(problem, a, subset) if b is None else _generalised(problem, a, b, kind, subset)
    )
    if vectors is None:
        return values
    return EighResult(values, vectors.conj() if is_upper and vectors.dtype.kind == "c" else vectors)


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


def _subset(name: str, order: int, indices: Any, interval: Any) -> Subset | None:
    if indices is not None and interval is not None:
        raise ValueError(f"{name}: give subset_by_index or subset_by_value, not both")
    if indices is not None:
        return by_index(name, "subset_by_index", indices, order)
    return None if interval is None else by_value(name, "subset_by_value", interval, order)


def _check_pencil(name: str, a: Spec, b: Spec) -> None:
    if b.shape[-2:] != a.shape[-2:]:
        raise ValueError(f"{name}: a of shape {a.shape} needs b with matrices of its size, not {b.shape}")
    broadcast_together(name, (a.shape[:-2], b.shape[:-2]), shown=(a.shape, b.shape))


def _standard(problem: Eigenproblem, a: Array, subset: Subset | None) -> tuple[Array, Array | None]:
    if subset is None:
        result = apply(EIGH, problem, a)
        return result if problem.with_vectors else (result, None)
    if problem.with_vectors:
        return keep_subset(problem.name, subset, *apply(_EIGH_SUBSET, (problem, subset), a))
    values = apply(EIGH, problem, a)[..., subset.ranks.start : subset.ranks.stop]
    return keep_subset(problem.name, subset, values.copy(), None)


def _generalised(
    problem: Eigenproblem, a: Array, b: Array, kind: int, subset: Subset | None
) -> tuple[Array, Array | None]:
    problem = problem._replace(is_generalised=True)
    factor = apply(_FACTOR_B, problem, b)
    values, vectors = _standard(problem, _absorb_factor(problem.name, a, factor, kind), subset)
    if vectors is None:
        return values, None
    if kind == 3:
        return values, factor @ vectors
    return values, apply(SOLVE_TRIANGULAR, System(problem.name), adjoint(factor), vectors)


def _absorb_factor(name: str, a: Array, factor: Array, kind: int) -> Array:
    """With b = L Lᴴ, the standard problem is that of L⁻¹ a L⁻ᴴ, or for the other types of Lᴴ a L."""
    a, forward = completed(a, "hermitian", lower=True), System(name, lower=True)
    if kind != 1:
        a = a @ factor
        return adjoint(factor) @ a
    a = adjoint(apply(SOLVE_TRIANGULAR, forward, factor, a))
    return apply(SOLVE_TRIANGULAR, forward, factor, a)
