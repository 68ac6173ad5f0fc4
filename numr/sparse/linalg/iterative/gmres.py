"""Saad and Schultz's generalised minimal residual method, with restarts."""

from __future__ import annotations

from collections import deque
from typing import Any

from numr.core.array import Array, ArrayLike
from numr.sparse.linalg.iterative.arguments import as_count, check_choice
from numr.sparse.linalg.iterative.arnoldi import Cycles, Extra
from numr.sparse.linalg.iterative.result import IterativeResult, Reason
from numr.sparse.linalg.iterative.system import Callback, System
from numr.sparse.linalg.iterative.traced import through_the_equation

#: Cycles that go on longer than this are usually zigzagging, on a path that rounding decides.
_PLAIN_CYCLES = 20
#: A shorter cycle cannot spare a Krylov direction.
_LEAST_AUGMENTED = 5
#: So many zigzags in a row are no accident.
_ZIGZAGS = 3


@through_the_equation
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

    After 20 cycles, the last iteration of each searches along the change that the one before made, as in
    `lgmres`. That often halves the work of a slow solve.

    >>> gmres([[0.0, 1.0], [2.0, 3.0]], [2.0, 8.0]).x.round(12)
    Array([1., 2.])
    """
    check_choice("gmres", "callback_type", callback_type, (None, "x", "pr_norm", "legacy"))
    system = System("gmres", A, b, x0, rtol, atol, callback, progress, M=M)
    size = min(as_count("gmres", "restart", restart, 20, least=1), system.order)
    limit = as_count("gmres", "maxiter", maxiter, 10 * system.order)
    most_steps = limit if callback is not None and callback_type in (None, "legacy") else limit * size
    on_cycle = callback if callback_type == "x" else None
    on_step = None if callback is None or on_cycle else lambda norm: callback(norm / system.b_norm)

    def iterate() -> Reason:
        cycles, history = Cycles(system, size), system.history
        zigzag = _Zigzag(system, cycles)
        for cycle in range(limit):
            before, plan = history.iterations, list[Extra | None]([None] * size)
            if cycle >= _PLAIN_CYCLES and size >= _LEAST_AUGMENTED:
                plan[-1] = zigzag.shortcut()
            reason = cycles.run(plan[: most_steps - before], on_step)
            if on_cycle is not None and history.iterations > before:
                on_cycle(cycles.x.copy())
            if reason or history.iterations == most_steps:
                return reason or "maxiter"
        return "maxiter"

    return system.solve(iterate, limit)


class _Zigzag:
    """Watches for cycles that move more as the last but one did than as the last.

    Where `x` moves steadily instead, as under strong convection, a Krylov direction is worth more.
    """

    def __init__(self, system: System, cycles: Cycles) -> None:
        self._space, self._cycles, self._streak = system.space, cycles, 0
        self._changes: deque[Array] = deque(maxlen=3)

    def shortcut(self) -> Extra | None:
        changes, dot = self._changes, self._space.dot
        changes.append(changes[0] if len(changes) == 3 else self._space.zeros())
        if not self._cycles.keep_change(changes[-1]):
            return None
        if self._streak < _ZIGZAGS and len(changes) == 3:
            older, last, latest = changes
            self._streak = self._streak + 1 if abs(dot(latest, older)) > abs(dot(latest, last)) else 0
        return Extra(changes[-1], None) if self._streak == _ZIGZAGS else None
