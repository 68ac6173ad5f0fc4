"""The eigenproblem of a real symmetric tridiagonal matrix. It runs on the CPU whatever the device."""

from __future__ import annotations

import dataclasses
from collections.abc import Hashable
from typing import Any, Literal, overload

import numr.ops as ops
from numr.contract import int64
from numr.core.apply import apply
from numr.core.array import Array, ArrayLike
from numr.core.backend import Specs
from numr.core.derivative import NO_FLOAT_RESULTS, Call, Gradient, derivative, reads_all, through
from numr.core.shapes import Shape, broadcast_together
from numr.core.spec import Spec
from numr.linalg.bases import eigen_gradient
from numr.linalg.gradients import padded
from numr.linalg.operands import as_floating_pair, is_lenient
from numr.linalg.spectra import (
    Eigenproblem,
    EighResult,
    Subset,
    by_index,
    by_value,
    keep_subset,
    raise_unsolved,
)
from numr.ops.host import host_op

_SELECTIONS = {
    spelling: word
    for number, word in enumerate(("all", "value", "index"))
    for spelling in (number, word[0], word)
}
_DRIVERS = ("auto", "stemr", "sterf", "stebz", "stev", "stevd")


def _batch_shape(name: str, d: Spec, e: Spec) -> Shape:
    return broadcast_together(name, (d.shape[:-1], e.shape[:-1]), shown=(d.shape, e.shape))


def _check_diagonals(name: str, d: Spec, e: Spec) -> None:
    if d.dtype.kind == "c":
        raise TypeError(f"{name}: d and e must be real, not {d.dtype}; abs(e) gives the same eigenvalues")
    if d.ndim == 0 or e.ndim == 0 or e.shape[-1] != max(d.shape[-1] - 1, 0):
        raise ValueError(
            f"{name}: d must have one more element than e, but their shapes are {d.shape} and {e.shape}"
        )


def _pairs_rule(options: tuple[Eigenproblem, range, bool], d: Spec, e: Spec) -> Spec | Specs:
    """The vectors are rows."""
    problem, ranks, _ = options
    batch = _batch_shape(problem.name, d, e)
    values = d.replace((*batch, len(ranks)))
    return (values, d.replace((*batch, len(ranks), d.shape[-1]))) if problem.with_vectors else values


def _counts_rule(options: tuple[Eigenproblem, float, float], d: Spec, e: Spec) -> Spec:
    return d.replace((*_batch_shape(options[0].name, d, e), 2), int64)


def _failed(status: int, options: tuple[Any, ...], inputs: Specs) -> None:
    raise_unsolved(status, options[0], _batch_shape(options[0].name, *inputs))


def _among_all(call: Call) -> tuple[Array, Array]:
    """Return all the eigenpairs, with the call's own in their places, since signs may differ."""
    (problem, ranks, _), (values, rows) = call.options, call.result
    every, basis = apply(_PAIRS, (problem, range(rows.shape[-1]), False), *call.operands)
    values, vectors = (
        ops.concatenate([whole[..., : ranks.start], own, whole[..., ranks.stop :]], -1)
        for whole, own in ((every, values), (basis.mT, rows.mT))
    )
    return values, vectors


@derivative(reads_all)
def _pairs_derivative(g: tuple[Array | None, Array | None], call: Call) -> list[Gradient]:
    """Chosen values need only their own vectors, but chosen vectors turn into all the others."""
    ranks, values, vectors = call.options[1], call.result[0], call.result[1].mT
    gradients, order = [g[0], None if g[1] is None else g[1].mT], vectors.shape[-2]
    if g[1] is not None and len(ranks) < order:
        values, vectors = _among_all(call)
        gradients = [None if x is None else padded(x, ranks.start, order - ranks.stop) for x in gradients]
    left = eigen_gradient(values, vectors, gradients[0], gradients[1])
    beside = left[..., 1:, :] * vectors[..., :-1, :] + left[..., :-1, :] * vectors[..., 1:, :]
    return [ops.sum(left * vectors, -1), ops.sum(beside, -1)]


def _keeping_vectors(options: tuple[Eigenproblem, range, bool], d: Array, e: Array) -> Any:
    problem, *rest = options
    pairs = apply(_WITH_VECTORS, (problem._replace(with_vectors=True), *rest), d, e)
    return pairs if problem.with_vectors else pairs[0]


_PAIRS = host_op("eigh_tridiagonal", _pairs_rule, "eigh_tridiagonal", _failed, through(_keeping_vectors))
_WITH_VECTORS = dataclasses.replace(_PAIRS, derivative=_pairs_derivative)
_COUNTS = host_op("count_eigenvalues", _counts_rule, "count_eigenvalues", _failed, NO_FLOAT_RESULTS)


@overload
def eigh_tridiagonal(
    d: ArrayLike, e: ArrayLike, eigvals_only: Literal[False] = ..., *_: Any, **__: Any
) -> EighResult: ...
@overload
def eigh_tridiagonal(
    d: ArrayLike, e: ArrayLike, eigvals_only: Literal[True], *_: Any, **__: Any
) -> Array: ...
def eigh_tridiagonal(
    d: ArrayLike,
    e: ArrayLike,
    eigvals_only: bool = False,
    select: str | int = "a",
    select_range: ArrayLike | None = None,
    check_finite: bool = True,
    tol: float = 0.0,
    lapack_driver: str = "auto",
    *,
    errors: str = "raise",
) -> EighResult | Array:
    """As `eigh`, for the real matrix that has the diagonal `d`, and `e` on both sides of it.

    `select="i"` asks for the ranks `select_range=(first, last)`, and "v" for the values in `(low, high]`.
    A few eigenpairs take time and memory only in proportion to the order. Where SciPy would heed a positive
    `tol`, every eigenvalue is bisected to its last bit.

    >>> w, v = eigh_tridiagonal([2.0, 2.0, 2.0], [-1.0, -1.0], select="i", select_range=(0, 0))
    >>> w, abs(v[:, 0])
    (Array([0.58578644]), Array([0.5       , 0.70710678, 0.5       ]))
    """
    problem = Eigenproblem("eigh_tridiagonal", not eigvals_only, is_lenient("eigh_tridiagonal", errors))
    return _solve(problem, d, e, select, select_range, tol, lapack_driver)


def eigvalsh_tridiagonal(
    d: ArrayLike,
    e: ArrayLike,
    select: str | int = "a",
    select_range: ArrayLike | None = None,
    check_finite: bool = True,
    tol: float = 0.0,
    lapack_driver: str = "auto",
    *,
    errors: str = "raise",
) -> Array:
    """Return the ascending eigenvalues alone. The arguments are those of `eigh_tridiagonal`.

    >>> eigvalsh_tridiagonal([2.0, 2.0], [1.0])
    Array([1., 3.])
    """
    problem = Eigenproblem("eigvalsh_tridiagonal", False, is_lenient("eigvalsh_tridiagonal", errors))
    return _solve(problem, d, e, select, select_range, tol, lapack_driver)


def _solve(
    problem: Eigenproblem, d: ArrayLike, e: ArrayLike, select: Any, pair: Any, tol: float, driver: str
) -> Any:
    name, key = problem.name, select.lower() if isinstance(select, str) else select
    if not isinstance(key, Hashable) or key not in _SELECTIONS:
        raise ValueError(f"{name}: select must be 'a', 'v' or 'i', not {select!r}")
    if driver not in _DRIVERS:
        raise ValueError(f"{name}: lapack_driver must be one of {_DRIVERS}, not {driver!r}")
    d, e = as_floating_pair(d, e)
    _check_diagonals(name, d._spec, e._spec)
    subset, ends = _subset(problem, d, e, _SELECTIONS[key], pair)
    must_bisect = bool(tol > 0) and (driver == "stebz" or (driver == "auto" and _SELECTIONS[key] != "all"))
    result = apply(_PAIRS, (problem, subset.ranks, must_bisect), d, e)
    values, vectors = result if problem.with_vectors else (result, None)
    values, vectors = keep_subset(name, subset, values, vectors, ends)
    return values if vectors is None else EighResult(values, vectors)


def _subset(
    problem: Eigenproblem, d: Array, e: Array, selection: str, pair: Any
) -> tuple[Subset, Array | None]:
    """Counting alone decides what is in an interval, so that of two that meet, one has each eigenvalue."""
    if selection == "all":
        return Subset(range(d.shape[-1])), None
    if selection == "index":
        return by_index(problem.name, "select_range", pair, d.shape[-1]), None
    subset = by_value(problem.name, "select_range", pair, d.shape[-1])
    if d.size == 0 or not subset.is_bounded:
        return subset, None
    if (ends := apply(_COUNTS, (problem, *subset.bounds), d, e)).size == 0:
        return subset, None
    first, stop = int(ops.min(ends[..., 0])), int(ops.max(ends[..., 1]))
    return Subset(range(first, stop), subset.bounds), ends - first
