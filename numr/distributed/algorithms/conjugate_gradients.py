"""Conjugate gradients across ranks: the solver of `numr.sparse.linalg`, on vectors that are spread out.

It decides everything from inner products. Every rank gets the same bits of those, and so takes the same path.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from numr import ops
from numr.contract import float64
from numr.core.array import Array, ArrayLike
from numr.core.errors import LinAlgError
from numr.distributed.agreement import agreed
from numr.distributed.algorithms.arguments import as_communicator, check_untraced
from numr.distributed.algorithms.halos import Halo
from numr.distributed.protocol import Communicator
from numr.sparse.linalg.iterative.arguments import as_count, as_tolerance, device_among
from numr.sparse.linalg.iterative.cg import cg_steps
from numr.sparse.linalg.iterative.recurrence import solve
from numr.sparse.linalg.iterative.result import IterativeResult
from numr.sparse.linalg.iterative.space import Space
from numr.sparse.linalg.iterative.system import Callback, System
from numr.sparse.linalg.operators import Applier
from numr.sparse.operands import canonical


def cg(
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
    comm: Communicator | None = None,
) -> IterativeResult:
    """Solve `A @ x = b` as `numr.sparse.linalg.cg` does, given this rank's rows of `A`, `b` and `x0`.

    `A` has all the columns. `M` acts on this rank's rows alone: it approximates the inverse of their square
    block on the diagonal. `callback` and the result have this rank's rows of `x`, and the rest of the result
    is the same on every rank. `comm` defaults to `init()`.

    >>> x, info = cg([[4.0, 1.0], [1.0, 3.0]], [6.0, 7.0])
    >>> x.round(12), info
    (Array([1., 2.]), 0)
    """
    comm = as_communicator("cg", comm)
    with agreed(comm, "cg") as terms:
        check_untraced("cg", A, getattr(A, "data", None), b, x0)
        rows = canonical("cg", A, "csr").to_device(device_among("cg", A, b, x0, M))
        terms["the number of columns"] = order = rows.shape[1]
        terms["maxiter"] = as_count("cg", "maxiter", maxiter, 10 * order)
        terms["rtol and atol"] = tolerances = (
            as_tolerance("cg", "rtol", rtol),
            as_tolerance("cg", "atol", atol),
        )
        terms["whether there is an x0"] = x0 is not None
    counts = comm.all_gather(rows.shape[0]).tolist()
    if sum(counts) != order:
        raise LinAlgError(
            f"cg: the matrix must be square, but the ranks have {sum(counts)} rows in all, of {order} "
            "columns. Each passes its own rows, with all their columns"
        )
    start = sum(counts[: comm.rank])
    own = range(start, start + rows.shape[0])
    with agreed(comm, "cg") as terms:
        halo, block = Halo("cg", rows, own), rows[:, own.start : own.stop] if len(own) < order else rows
        system = _SharedSystem("cg", block, b, x0, rtol, atol, callback, progress and comm.rank == 0, M=M)
        terms["the dtype"] = system.space.dtype
    system.join(comm, halo, counts, *tolerances)
    return solve(system, cg_steps, maxiter, ends_on_last=True)


class _SharedSpace(Space):
    """Inner products are summed over the ranks. Each also carries word of a failure on any of them."""

    def __init__(self, like: Array, comm: Communicator) -> None:
        super().__init__(like)
        self._comm = comm
        self._failure: Exception | None = None
        self._shares, self._totals = ops.zeros(3, float64), ops.zeros(3, float64)
        self._written = self._shares.to_numpy()

    def guarded(self, function: Callable[..., object]) -> Callable[..., None]:
        """Return the user's function, with its exception put off until the other ranks can be told."""

        def call(*arguments: Any) -> None:
            try:
                function(*arguments)
            except Exception as error:
                self._failure = self._failure or error

        return call

    def dot(self, x: Array, y: Array) -> Any:
        own = super().dot(x, y)
        self._written[:] = own.real, own.imag, self._failure is not None
        real, imaginary, failures = self._comm.all_reduce(self._shares, out=self._totals).tolist()
        if failures:
            with agreed(self._comm, "cg"):
                if self._failure:
                    raise self._failure
        return complex(real, imaginary) if self.dtype.kind == "c" else real

    def careful_norm(self, x: Array) -> float:
        own = super().careful_norm(x)
        greatest = float(self._comm.all_reduce(own, "max"))
        if not 0 < greatest < math.inf:
            return greatest
        return greatest * math.sqrt(self._comm.all_reduce((own / greatest) ** 2))


class _SharedSystem(System):
    """It starts as the system of this rank's square block, whose arguments can be checked alone."""

    space: _SharedSpace

    def join(self, comm: Communicator, halo: Halo, counts: list[int], rtol: float, atol: float) -> None:
        self.order, self.space = sum(counts), _SharedSpace(self._b, comm)
        self.multiply = halo.connect(comm, counts, self.multiply, self.space.spec)
        self.least = self.b_norm = self.space.norm(self._b)
        self.target = max(atol, rtol * self.b_norm)
        self.callback = None if self.callback is None else self.space.guarded(self.callback)
        self._is_preconditioned = bool(comm.all_reduce(self._inverses["M"] is not None))

    def preconditioner(self, key: str = "M", adjoint: bool = False) -> Applier | None:
        """A rank that has none must still take the steps of those that have."""
        if (inverse := self._inverses[key]) is None:
            return self.space.copy if self._is_preconditioned else None
        return self.space.guarded(lambda x, out: self.applier(inverse, adjoint)(x, out))
