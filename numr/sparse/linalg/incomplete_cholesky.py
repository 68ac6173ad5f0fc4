"""Incomplete Cholesky, as a preconditioner."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import partial
from typing import Any, Literal

from numr import ops
from numr.core.array import Array, ArrayLike
from numr.core.backend import HostArray
from numr.core.errors import NotPositiveDefiniteError
from numr.cpu.sparse.incomplete import launch
from numr.cpu.sparse.incomplete.launch import Columns, Elimination, Factors, Substitution
from numr.cpu.sparse.incomplete.layout import BAD_PIVOT, FINISHED
from numr.cpu.sparse.orderings.launch import amd_order
from numr.ops.host import HOST_OPERATIONS
from numr.sparse.compressed import csc_array
from numr.sparse.linalg.cholesky import given_order
from numr.sparse.linalg.factorisation import Stored, from_host, public_result
from numr.sparse.linalg.hermitian import checked, on_host
from numr.sparse.linalg.incomplete import (
    Incomplete,
    conjugated,
    conjugated_lines,
    fill_limit,
    number_within,
    refuse_overflow,
    reordered,
)

_NAME = "ichol"
HOST_OPERATIONS.append(_NAME)

_FIRST_SHIFT, _SHIFT_GROWTH = 1e-3, 2.0


@public_result
class IncompleteCholesky(Incomplete):
    """The factor that `ichol` returns: `A[perm][:, perm]` is about `L @ Lᴴ`.

    As an operator it is the inverse of that product, so it serves as a solver's `M`.

    >>> from numr.sparse import csr_array
    >>> ichol(csr_array([[4.0, 2.0], [2.0, 5.0]])) @ [6.0, 7.0]
    Array([1., 1.])
    """

    _name = _NAME
    _shift: float

    def solve(self, b: ArrayLike) -> Array:
        """Solve with the factor and its adjoint, for a vector or for each column of a matrix."""
        return self._solution(b)

    @property
    def shift(self) -> float:
        """What was factored is `A + shift * diag(A)`."""
        return self._shift

    @property
    def nnz(self) -> int:
        """The entries of `L`, with its diagonal and any that happen to be zero."""
        return self._factors.lower.entries + self._shape[0]

    @property
    def L(self) -> csc_array:
        """The lower triangle, made afresh on each request."""
        roots = ops.sqrt(from_host(self._factors.pivots).real).astype(self._dtype)
        return self._exported(self._factors.lower, roots, axis=1)

    @property
    def perm(self) -> Array:
        """The order of the rows and the columns."""
        order = self._factors.rows
        return self._places(None, self._device) if order is None else from_host(order.copy(), self._device)

    def _substitution(self, adjoint: bool) -> Substitution:
        return super()._substitution(False)

    def _fields(self) -> dict[str, Any]:
        order = self._factors.rows
        own = {"is_permuted": order is not None, "perm": order, "shift": self._shift}
        return {**self._stored_fields(lower=self._factors.lower), **own}

    def _restore(self, stored: Stored) -> None:
        diagonal, self._shift = self._stored_diagonal(stored), stored.scalar("shift", float)
        rows, order = self._stored_rows(stored, "lower"), self._stored_order(stored, "perm")
        self._hold(_factors(rows, True, *diagonal, order), self._device)


def ichol(
    A: object,
    drop_tol: float | None = None,
    fill_factor: float | None = None,
    *,
    shift: float = 0.0,
    ordering: Literal["amd", "natural"] | ArrayLike = "natural",
    lower: bool | None = None,
) -> IncompleteCholesky:
    """Return an incomplete Cholesky factor of a Hermitian positive definite matrix, to serve as `cg`'s `M`.

    By default it is IC(0), which keeps just the stored entries. With `drop_tol`, `L[i, j]` is kept if it
    exceeds `drop_tol * sqrt(A[i, i])`, and within `fill_factor` (10) times the entries of the triangle.

    What is factored is `A + shift * diag(A)`. On breakdown the shift grows, and the result's `shift` is the
    one that worked. `ordering` and `lower` are as in `cholesky`.

    >>> from numr.sparse import csr_array
    >>> a = csr_array([[4.0, 2.0, 2.0], [2.0, 5.0, 0.0], [2.0, 0.0, 10.0]])
    >>> factor = ichol(a)
    >>> factor.L.toarray()
    Array([[2., 0., 0.],
           [1., 2., 0.],
           [1., 0., 3.]])
    >>> factor.shift, ichol(a, drop_tol=1e-3).nnz
    (0.0, 6)
    """
    shift = number_within(_NAME, "shift", shift, 0, sys.float_info.max)
    if drop_tol is None and fill_factor is not None:
        raise ValueError(
            f"{_NAME}: fill_factor needs a drop_tol, which may be 0; without one nothing fills in"
        )
    given, device = on_host(A, _NAME)
    matrix = checked(given, lower, _NAME)
    # The rows of a Hermitian matrix are the columns of its conjugate.
    a, order = Columns(*matrix.graph, conjugated(matrix.data) if matrix.by_rows else matrix.data), None
    if not (isinstance(ordering, str) and ordering == "natural"):
        is_amd = isinstance(ordering, str) and ordering == "amd"
        order = amd_order(*matrix.graph) if is_amd else given_order(_NAME, ordering, a.size)
        a = reordered(_NAME, a, order)
    attempt = partial(launch.without_fill, a, True)
    if drop_tol is not None:
        tolerance = number_within(_NAME, "drop_tol", drop_tol, 0, 1)
        attempt = partial(launch.threshold_cholesky, a, tolerance, fill_limit(_NAME, fill_factor, a.size))
    result = object.__new__(IncompleteCholesky)
    found, result._shift = _with_enough_shift(attempt, shift, a.size, order)
    result._hold(_factors(found.lower, False, found.pivots, found.inverses, order), device)
    return result


def _with_enough_shift(
    attempt: Callable[[float], Elimination], shift: float, size: int, order: HostArray | None
) -> tuple[Elimination, float]:
    """A shift of twice the order makes any definite matrix diagonally dominant, with room to spare."""
    while (found := attempt(shift)).status != FINISHED:
        if shift > 2 * size:
            column = found.bad_column if order is None else order.item(found.bad_column)
            if found.status != BAD_PIVOT:
                refuse_overflow(_NAME, column, "it is not positive definite")
            raise NotPositiveDefiniteError(
                f"{_NAME}: the matrix is not positive definite (the pivot of column {column} fails even "
                f"with a shift of {shift:.3g} times the diagonal). Use spilu.",
                (),
                column,
            )
        shift = max(_SHIFT_GROWTH * shift, _FIRST_SHIFT)
    return found, shift


def _factors(
    lines: launch.Lines, by_rows: bool, pivots: HostArray, inverses: HostArray, order: HostArray | None
) -> Factors:
    lower = launch.pack(lines, is_lower=True, by_rows=by_rows)
    upper = launch.pack(conjugated_lines(lines), is_lower=False, by_rows=not by_rows)
    return Factors(lower, upper, pivots, inverses, order, order)
