"""Van der Vorst's stabilised biconjugate gradients."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from numr.core.array import ArrayLike
from numr.sparse.linalg.iterative.recurrence import Run, divisor, solve
from numr.sparse.linalg.iterative.result import IterativeResult
from numr.sparse.linalg.iterative.space import Term
from numr.sparse.linalg.iterative.system import Callback, System
from numr.sparse.linalg.iterative.traced import through_the_equation


@through_the_equation
def bicgstab(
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
) -> IterativeResult:
    """Solve `A @ x = b` by BiCGSTAB, for any square `A`. The arguments are those of `cg`.

    An iteration takes two products. `M` is applied on the right.

    >>> bicgstab([[4.0, 1.0], [2.0, 3.0]], [6.0, 8.0]).x.round(12)
    Array([1., 2.])
    """
    return solve(System("bicgstab", A, b, x0, rtol, atol, callback, progress, M=M), _steps, maxiter)


def _turned(beta: Term, omega: Term, r: Term, p: Term, v: Term) -> tuple[Term]:
    return (r + beta * (p - omega * v),)


def _both_steps(
    alpha: Term, omega: Term, x: Term, first: Term, second: Term, s: Term, t: Term
) -> tuple[Term, Term]:
    return x + (alpha * first + omega * second), s - omega * t


def _steps(system: System, run: Run) -> Iterator[float]:
    space, multiply, precondition = system.space, system.multiply, system.preconditioner()
    dot, turn, step = space.dot, space.update(_turned, 2), space.update(_both_steps, 2)
    r, v, t = run.residual, space.empty(), space.empty()
    shadow, p = space.copy_of(r), space.copy_of(r)
    first, second = (p, r) if precondition is None else (space.empty(), space.empty())
    rho = dot(shadow, r)
    while True:
        if precondition is not None:
            precondition(p, first)
        multiply(first, v)
        alpha = rho / divisor(dot(shadow, v))
        space.add(-alpha, r, v, r)
        old, new = run.advance()
        if (halfway := space.norm(r)) <= run.aim:
            space.add(alpha, old, first, new)
            yield halfway
            return
        if precondition is not None:
            precondition(r, second)
        multiply(second, t)
        size = space.norm(t)
        omega = dot(t, r) / size / size if size else 0.0
        step(alpha, omega, old, first, second, r, t, new, r)
        yield space.norm(r)
        previous, rho = rho, divisor(dot(shadow, r))
        turn(rho / previous * (alpha / divisor(omega)), omega, r, p, v, p)
