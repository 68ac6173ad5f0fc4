"""Jacobi's iteration."""

from __future__ import annotations

from typing import Any

from numr import ops
from numr.core.array import Array, ArrayLike
from numr.sparse.linalg.iterative.arguments import as_real
from numr.sparse.linalg.iterative.result import IterativeResult
from numr.sparse.linalg.iterative.stationary import diagonal_of, entries_of, relax
from numr.sparse.linalg.iterative.system import Callback, System
from numr.sparse.linalg.iterative.traced import through_the_equation
from numr.sparse.linalg.operators import Applier


@through_the_equation
def jacobi(
    A: Any,
    b: ArrayLike,
    x0: ArrayLike | None = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callback = None,
    progress: bool = False,
    omega: float = 1.0,
) -> IterativeResult:
    """Solve `A @ x = b` by Jacobi's iteration, `x += omega * (b - A @ x) / diagonal`.

    It converges if the diagonal dominates. `M` takes the place of the inverse diagonal, and `maxiter` is by
    default at least 10,000. The other arguments are those of `cg`.

    >>> jacobi([[4.0, 1.0], [2.0, 3.0]], [6.0, 8.0], rtol=1e-9).x.round(6)
    Array([1., 2.])
    """
    if (weight := as_real("jacobi", "omega", omega)) <= 0:
        raise ValueError(f"jacobi: omega must be positive, not {omega}")
    system = System("jacobi", A, b, x0, rtol, atol, callback, progress, M=M)
    return relax(system, system.preconditioner() or _inverse_diagonal(system), maxiter, weight)


def _inverse_diagonal(system: System) -> Applier:
    reciprocals = 1 / diagonal_of(system, entries_of(system))

    def write(x: Array, out: Array) -> None:
        ops.multiply(x, reciprocals, out=out)

    return write
