"""Successive over-relaxation."""

from __future__ import annotations

from typing import Any

from numr import ops
from numr.core.array import Array, ArrayLike
from numr.sparse.diagonals import diags_array, tril
from numr.sparse.linalg.iterative.arguments import as_real
from numr.sparse.linalg.iterative.result import IterativeResult
from numr.sparse.linalg.iterative.stationary import diagonal_of, entries_of, relax
from numr.sparse.linalg.iterative.system import Callback, System
from numr.sparse.linalg.iterative.traced import through_the_equation
from numr.sparse.linalg.operators import Applier
from numr.sparse.linalg.triangular import repeated_unit_solve


@through_the_equation
def sor(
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
    """Solve `A @ x = b` by forward sweeps of SOR, which is Gauss and Seidel's iteration if `omega` is 1.

    For a Hermitian definite `A` it converges with any `omega` between 0 and 2. `M` takes the place of the
    sweep, as in `jacobi`, and the other arguments are as there.

    >>> sor([[4.0, 1.0], [2.0, 3.0]], [6.0, 8.0], omega=1.05, rtol=1e-9).x.round(6)
    Array([1., 2.])
    """
    if not 0 < (weight := as_real("sor", "omega", omega)) < 2:
        raise ValueError(f"sor: omega must be between 0 and 2, where alone it can converge, not {omega}")
    system = System("sor", A, b, x0, rtol, atol, callback, progress, M=M)
    return relax(system, system.preconditioner() or _sweep(system, weight), maxiter, weight)


def _sweep(system: System, omega: float) -> Applier:
    """Solve with D + omega L. Dividing by D first takes the division out of the chain from row to row."""
    space, entries = system.space, entries_of(system)
    reciprocals = 1 / diagonal_of(system, entries)
    below = tril(entries, -1, format="csr").astype(space.dtype, copy=False)
    indptr, indices, data, _ = (diags_array(omega * reciprocals, format="csr") @ below)._entries
    divided = space.empty()
    solve = repeated_unit_solve((data, indices, indptr), True, divided._spec)

    def write(x: Array, out: Array) -> None:
        solve(ops.multiply(x, reciprocals, out=divided), out)

    return write
