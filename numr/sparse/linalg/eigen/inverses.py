"""Solving often with one operator: by its factors if its entries are at hand, or else iteratively."""

from __future__ import annotations

from functools import partial
from typing import Any

from numr import linalg, ops
from numr.core.array import Array
from numr.core.errors import LinAlgError, SingularMatrixError
from numr.sparse.linalg.cholesky import try_cholesky
from numr.sparse.linalg.iterative.lgmres import lgmres
from numr.sparse.linalg.iterative.minres import minres
from numr.sparse.linalg.iterative.space import Space
from numr.sparse.linalg.lu import splu
from numr.sparse.linalg.matrix_operators import MatrixOperator
from numr.sparse.linalg.operators import Applier, LinearOperator

#: An inner solve may leave a backward error of so many roundings.
_ROUNDINGS = 1000
#: A shifted matrix is usually indefinite, on which short cycles stall.
_INNER_CYCLE = 100


def solver_for(
    name: str, what: str, operator: LinearOperator, size: float, space: Space, is_hermitian: bool
) -> Applier:
    """`what` names the operator, and the argument that would give its inverse. `size` is about its norm."""
    if isinstance(operator, MatrixOperator):
        solve = _factored(operator.A)
    else:
        iterate: Any = minres if is_hermitian else partial(lgmres, inner_m=_INNER_CYCLE)

        def solve(b: Array) -> Array:
            result = iterate(operator, b, rtol=8 * space.eps)
            allowed = _ROUNDINGS * space.eps * (space.norm(b) + size * space.norm(result.x))
            if not result.residual_norm <= allowed:
                raise LinAlgError(f"{name}: an inner iterative solve ended in {result.reason!r}, with {what}")
            return result.x

    def write(x: Array, out: Array) -> None:
        space.copy(solve(x), out)

    return write


def _factored(matrix: Any) -> Any:
    if not isinstance(matrix, Array):
        return (try_cholesky(matrix) or splu(matrix)).solve
    factors = linalg.lu_factor(matrix)
    if not ops.all(factors[0].diagonal()):
        raise SingularMatrixError("the matrix is exactly singular")
    return lambda b: linalg.lu_solve(factors, b)
