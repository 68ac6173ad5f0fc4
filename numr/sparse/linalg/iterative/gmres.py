"""Saad and Schultz's generalised minimal residual method, with restarts."""

from __future__ import annotations

from itertools import repeat
from typing import Any

from numr.core.array import ArrayLike
from numr.sparse.linalg.iterative.arguments import as_count
from numr.sparse.linalg.iterative.arnoldi import Cycles
from numr.sparse.linalg.iterative.result import IterativeResult, Reason
from numr.sparse.linalg.iterative.system import Callback, System


def gmres(
    A: Any,
    b: ArrayLike,
    x0: ArrayLike | None = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    restart: int | None = None,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callback = None,
    callback_type: str | None = None,
    progress: bool = False,
) -> IterativeResult:
    """Solve `A @ x = b` by GMRES, for any square `A`. Most arguments are those of `cg`.

    It restarts after `restart` iterations, by default 20, and `maxiter` counts such cycles. `M` is applied
    on the left. With `callback_type="x"` the callback is given `x` after each cycle, and with "pr_norm" it
    is given `norm(M @ residual) / norm(b)` after each iteration. The default, "legacy", is the same as
    "pr_norm", except that with a callback `maxiter` counts iterations.

    >>> gmres([[0.0, 1.0], [2.0, 3.0]], [2.0, 8.0]).x.round(12)
    Array([1., 2.])
    """
    if callback_type not in (None, "x", "pr_norm", "legacy"):
        raise ValueError(f"gmres: callback_type must be 'x', 'pr_norm' or 'legacy', not {callback_type!r}")
    system = System("gmres", A, b, x0, rtol, atol, callback, progress, M=M)
    size = min(as_count("gmres", "restart", restart, 20, least=1), system.order)
    limit = as_count("gmres", "maxiter", maxiter, 10 * system.order)
    most_steps = limit if callback is not None and callback_type in (None, "legacy") else limit * size
    on_cycle = callback if callback_type == "x" else None
    on_step = None if callback is None or on_cycle else lambda norm: callback(norm / system.b_norm)

    def iterate() -> Reason:
        cycles, history = Cycles(system, size), system.history
        for _ in range(limit):
            before = history.iterations
            reason = cycles.run(repeat(None, min(size, most_steps - before)), on_step)
            if on_cycle is not None and history.iterations > before:
                on_cycle(cycles.x.copy())
            if reason or history.iterations == most_steps:
                return reason or "maxiter"
        return "maxiter"

    return system.solve(iterate, limit)
