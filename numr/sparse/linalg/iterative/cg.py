"""Hestenes and Stiefel's conjugate gradients."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

from numr.core.array import Array, ArrayLike
from numr.sparse.linalg.iterative.recurrence import Halt, Run, divisor, solve, stepped
from numr.sparse.linalg.iterative.result import IterativeResult
from numr.sparse.linalg.iterative.space import Space
from numr.sparse.linalg.iterative.system import Callback, System
from numr.sparse.linalg.iterative.traced import through_the_equation


@through_the_equation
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
) -> IterativeResult:
    """Solve `A @ x = b` by conjugate gradients, for a Hermitian definite `A`.

    It has converged when `norm(b - A @ x) <= max(rtol * norm(b), atol)`. `M` approximates the inverse of
    `A`, and must be Hermitian and definite too. `callback(x)` is called after each iteration.

    >>> x, info = result = cg([[4.0, 1.0], [1.0, 3.0]], [6.0, 7.0])
    >>> x.round(12), info, result.reason, result.iterations
    (Array([1., 2.]), 0, 'converged', 2)
    """
    system = System("cg", A, b, x0, rtol, atol, callback, progress, M=M)
    return solve(system, cg_steps, maxiter, ends_on_last=True)


def cg_steps(system: System, run: Run) -> Iterator[float]:
    space, multiply, precondition = system.space, system.multiply, system.preconditioner()
    dot, step = space.dot, space.update(stepped, 1)
    r, direction, image = run.residual, space.empty(), space.empty()
    # The image is spent by the time that the residual is preconditioned.
    z = r if precondition is None else image
    square, previous, curvature = dot(r, r).real, 0.0, 0.0
    while True:
        if precondition is None:
            energy = square
        else:
            precondition(r, z)
            energy = _definite(dot(r, z), previous, z, space)
        if previous:
            space.add(energy / previous, z, direction, direction)
        else:
            space.copy(z, direction)
        multiply(direction, image)
        curvature = _definite(dot(direction, image), curvature, image, space)
        old, new = run.advance()
        step(energy / curvature, old, direction, r, image, new, r)
        square, previous = dot(r, r).real, energy
        yield math.sqrt(square)


def _definite(form: Any, before: Any, image: Array, space: Space) -> Any:
    """Return the value of a quadratic form, which must keep one sign. A negative one serves as well."""
    if before.real > 0 > form.real or before.real < 0 < form.real:
        raise Halt("indefinite")
    # A semidefinite form vanishes only where the image does, unless it underflows.
    if form.real == 0 and space.norm(image) * space.eps**2 > space.least_normal:
        raise Halt("indefinite")
    return divisor(form)
