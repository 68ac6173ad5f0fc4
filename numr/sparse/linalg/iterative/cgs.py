"""Sonneveld's conjugate gradients squared."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from numr.core.array import ArrayLike
from numr.sparse.linalg.iterative.recurrence import Run, divisor, solve, stepped
from numr.sparse.linalg.iterative.result import IterativeResult
from numr.sparse.linalg.iterative.space import Term
from numr.sparse.linalg.iterative.system import Callback, System
from numr.sparse.linalg.iterative.traced import through_the_equation


@through_the_equation
def cgs(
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
    """Solve `A @ x = b` by CGS, for any square `A`. The arguments are those of `cg`.

    An iteration takes two products. Its residuals are erratic, so `bicgstab` is usually the better choice.

    >>> cgs([[4.0, 1.0], [2.0, 3.0]], [6.0, 8.0]).x.round(12)
    Array([1., 2.])
    """
    return solve(System("cgs", A, b, x0, rtol, atol, callback, progress, M=M), _steps, maxiter)


def _halfway(alpha: Term, u: Term, v: Term) -> tuple[Term, Term]:
    q = u - alpha * v
    return q, u + q


def _turned(beta: Term, r: Term, q: Term, p: Term) -> tuple[Term, Term]:
    u = r + beta * q
    return u, u + beta * (q + beta * p)


def _steps(system: System, run: Run) -> Iterator[float]:
    space, multiply, precondition = system.space, system.multiply, system.preconditioner()
    halve, step, turn = space.update(_halfway, 1), space.update(stepped, 1), space.update(_turned, 1)
    r, q, image = run.residual, space.empty(), space.empty()
    shadow, u, p = space.copy_of(r), space.copy_of(r), space.copy_of(r)
    first, second = (p, u) if precondition is None else (space.empty(),) * 2
    rho = space.dot(shadow, r)
    while True:
        if precondition is not None:
            precondition(p, first)
        multiply(first, image)
        alpha = rho / divisor(space.dot(shadow, image))
        halve(alpha, u, image, q, u)
        if precondition is not None:
            precondition(u, second)
        multiply(second, image)
        old, new = run.advance()
        step(alpha, old, second, r, image, new, r)
        yield space.norm(r)
        previous, rho = rho, divisor(space.dot(shadow, r))
        turn(rho / previous, r, q, p, u, p)
