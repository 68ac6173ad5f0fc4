"""Freund and Nachtigal's quasi-minimal residual method, as a smoothing of biconjugate gradients."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any

from numr.core.array import Array, ArrayLike
from numr.sparse.linalg.iterative.recurrence import Run, divisor, solve
from numr.sparse.linalg.iterative.result import IterativeResult
from numr.sparse.linalg.iterative.space import Space, Term
from numr.sparse.linalg.iterative.system import Callback, System
from numr.sparse.linalg.iterative.traced import through_the_equation
from numr.sparse.linalg.operators import Applier


@through_the_equation
def qmr(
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
    M1: Any = None,
    M2: Any = None,
) -> IterativeResult:
    """Solve `A @ x = b` by QMR, for any square `A`. Most arguments are those of `cg`.

    `M1` is applied on the left, and `M2`, or `M`, on the right. It needs products with the adjoints of `A`
    and of these, and has no look-ahead.

    >>> qmr([[4.0, 1.0], [2.0, 3.0]], [6.0, 8.0]).x.round(12)
    Array([1., 2.])
    """
    if M is not None and M2 is not None:
        raise TypeError("qmr: pass M or M2, not both")
    system = System("qmr", A, b, x0, rtol, atol, callback, progress, M1=M1, M=M if M2 is None else M2)
    return solve(system, _steps, maxiter)


def _smoothed(
    kept: Term, taken: Term, step: Term, direction: Term, change: Term, image: Term, x: Term, r: Term
) -> tuple[Term, ...]:
    step, change = kept * step + taken * direction, kept * change + taken * image
    return step, change, x + step, r - change


def _paired(factor: Term, x: Term, y: Term, shadow_x: Term, shadow_y: Term) -> tuple[Term, Term]:
    return x + factor * y, shadow_x + factor.conjugate() * shadow_y


def _stage(space: Space, multiply: Applier | None) -> Callable[[Array], Array]:
    """Return the function that multiplies into a vector of its own, or does nothing."""
    if multiply is None:
        return lambda x: x
    out = space.empty()

    def product(x: Array) -> Array:
        multiply(x, out)
        return out

    return product


def _steps(system: System, run: Run) -> Iterator[float]:
    space, r = system.space, run.residual
    left, right, left_adjoint, right_adjoint = (
        _stage(space, system.preconditioner(key, adjoint)) for adjoint in (False, True) for key in ("M1", "M")
    )
    multiply = _stage(space, system.multiply)
    multiply_adjoint = _stage(space, system.applier(system.operator, adjoint=True))
    smooth, pair = space.update(_smoothed, 2), space.update(_paired, 1)
    # These are the residuals and the directions of biconjugate gradients on M1 A M2.
    y, shadow_y = space.copy_of(left(r)), space.copy_of(right_adjoint(r))
    p, shadow_p = space.copy_of(y), space.copy_of(shadow_y)
    step, change = space.zeros(), space.zeros()
    rho, quasi, tangent = divisor(space.dot(shadow_y, y)), space.norm(y), 0.0
    while True:
        image = multiply(direction := right(p))
        product = left(image)
        alpha = rho / divisor(space.dot(shadow_p, product))
        pair(
            -alpha, y, product, shadow_y, right_adjoint(multiply_adjoint(left_adjoint(shadow_p))), y, shadow_y
        )
        previous, tangent = tangent, space.norm(y) / divisor(quasi)
        cosine = 1 / math.hypot(1, tangent)
        quasi *= tangent * cosine
        old, new = run.advance()
        carried = previous * cosine
        smooth(
            carried * carried,
            cosine * cosine * alpha,
            step,
            direction,
            change,
            image,
            old,
            r,
            step,
            change,
            new,
            r,
        )
        yield space.norm(r)
        before, rho = rho, divisor(space.dot(shadow_y, y))
        pair(rho / before, y, p, shadow_y, shadow_p, p, shadow_p)
