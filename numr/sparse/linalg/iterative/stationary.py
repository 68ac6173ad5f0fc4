"""The iteration `x += M @ (b - A @ x)`, and the entries from which Jacobi and SOR make their `M`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from numr import ops
from numr.core.array import Array
from numr.core.errors import LinAlgError
from numr.sparse.blocks import vstack
from numr.sparse.compressed import csr_array
from numr.sparse.linalg.iterative.recurrence import Run, solve, stepped
from numr.sparse.linalg.iterative.result import IterativeResult
from numr.sparse.linalg.iterative.system import System
from numr.sparse.linalg.matrix_operators import MatrixOperator
from numr.sparse.linalg.operators import Applier, refuse_traced

#: How many iterations a small system gets by default. Its order does not bound them, as it does for CG.
_LEAST_LIMIT = 10_000
#: Finding the entries of an operator takes a product for each column, and so quadratic time.
MOST_PROBED = 10_000
_COLUMNS_AT_ONCE = 64


def relax(system: System, correct: Applier, maxiter: Any, weight: float = 1.0) -> IterativeResult:
    """Repeat `x += weight * correct(b - A @ x)`."""

    def steps(system: System, run: Run) -> Iterator[float]:
        space, r = system.space, run.residual
        step, direction, image = space.update(stepped, 1), space.empty(), space.empty()
        while True:
            correct(r, direction)
            system.multiply(direction, image)
            old, new = run.advance()
            step(weight, old, direction, r, image, new, r)
            yield space.norm(r)

    limit = max(10 * system.order, _LEAST_LIMIT) if maxiter is None else maxiter
    return solve(system, steps, limit, ends_on_last=True)


def entries_of(system: System) -> Any:
    """Return the matrix, dense or sparse."""
    operator, order, space = system.operator, system.order, system.space
    if isinstance(operator, MatrixOperator):
        return operator.A
    if order > MOST_PROBED:
        raise ValueError(
            f"{system.name}: it needs the entries of the operator, which are found only up to the order "
            f"{MOST_PROBED}, not {order}; pass the matrix itself, or pass M"
        )
    bands = [csr_array((0, order), dtype=space.dtype, device=space.device)]
    for first in range(0, order, _COLUMNS_AT_ONCE):
        units = ops.eye(order, min(_COLUMNS_AT_ONCE, order - first), -first, space.dtype, device=space.device)
        refuse_traced(columns := operator.matmat(units))
        bands.append(csr_array(columns.T))
    return vstack(bands).T


def diagonal_of(system: System, entries: Any) -> Array:
    diagonal = entries.diagonal().astype(system.space.dtype)
    if not ops.all(diagonal):
        row = int(ops.argmax(diagonal == 0))
        raise LinAlgError(
            f"{system.name}: it divides by the diagonal, which is zero in row {row}; "
            "reorder the rows, or use gmres"
        )
    return diagonal
