"""Paige and Saunders' minimal residual method."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

from numr.core.array import Array, ArrayLike
from numr.sparse.linalg.iterative.arguments import as_real
from numr.sparse.linalg.iterative.probing import size_of
from numr.sparse.linalg.iterative.recurrence import Halt, Run, divisor, solve
from numr.sparse.linalg.iterative.result import IterativeResult
from numr.sparse.linalg.iterative.space import Space, Term
from numr.sparse.linalg.iterative.system import Callback, System
from numr.sparse.linalg.iterative.traced import through_the_equation
from numr.sparse.linalg.operators import Applier


@through_the_equation
def minres(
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
    shift: float = 0.0,
    show: bool = False,
    check: bool = False,
) -> IterativeResult:
    """Solve `(A - shift * I) @ x = b` by MINRES, for a Hermitian `A` that may be indefinite.

    Most arguments are those of `cg`, and so is the test of convergence, which is stricter than SciPy's. `M`
    must be Hermitian and definite. `check` tests that both are Hermitian, and `show` means `progress`.

    >>> minres([[1.0, 2.0], [2.0, -1.0]], [5.0, 0.0]).x.round(12)
    Array([1., 2.])
    """
    system = System("minres", A, b, x0, rtol, atol, callback, progress or show, M=M)
    if check:
        for what, multiply in (("A", system.multiply), ("M", system.preconditioner())):
            if multiply is not None:
                size_of("minres", what, multiply, system.space, is_hermitian=True)
    if offset := as_real("minres", "shift", shift):
        system.multiply = _shifted(system.multiply, offset, system.space)
    return solve(system, _steps, maxiter)


def _shifted(multiply: Applier, shift: float, space: Space) -> Applier:
    def write(x: Array, out: Array) -> None:
        multiply(x, out)
        space.add(-shift, out, x, out)

    return write


def _along_new_direction(
    inverse: Term, near: Term, far: Term, length: Term, z: Term, last: Term, older: Term, x: Term
) -> tuple[Term, Term]:
    direction = inverse * (z - near * last - far * older)
    return direction, x + length * direction


def _blended(kept: Term, taken: Term, r: Term, t: Term) -> tuple[Term]:
    return (kept * r + taken * t,)


class _Lanczos:
    """The three-term recurrence in the inner product of `M`. `z` is `M @ v`; `t` will be the next `v`."""

    def __init__(self, system: System, start: Array) -> None:
        space = self._space = system.space
        self._multiply, self._precondition = system.multiply, system.preconditioner()
        self.t, self._v, self._before = space.copy_of(start), space.zeros(), space.empty()
        self.is_preconditioned, self._sign = self._precondition is not None, 0.0
        self.z, self._weighed = (
            (space.empty(), space.empty()) if self.is_preconditioned else (self._v, self.t)
        )
        self.beta = divisor(self._length())

    def _length(self) -> float:
        if self._precondition is None:
            return self._space.norm(self.t)
        self._precondition(self.t, self._weighed)
        square = self._space.dot(self.t, self._weighed).real
        self._sign = self._sign or math.copysign(1, square)
        if self._sign * square < 0:
            raise Halt("indefinite")
        return math.sqrt(self._sign * square)

    def step(self) -> float:
        """Return the next diagonal element of the tridiagonal matrix. `beta` becomes the one below it."""
        space, t, beta = self._space, self.t, divisor(self.beta)
        self._before, self._v = self._v, self._before
        space.normalise(t, beta, self._v)
        if self.is_preconditioned:
            space.scale(self._sign / beta, self._weighed, self.z)
        else:
            self.z = self._v
        self._multiply(self.z, t)
        space.add(-beta, t, self._before, t)
        alpha = space.dot(self.z, t).real
        space.add(-alpha, t, self._v, t)
        self.beta = self._length()
        return alpha


def _steps(system: System, run: Run) -> Iterator[float]:
    space, r, lanczos = system.space, run.residual, _Lanczos(system, run.residual)
    step = space.update(_along_new_direction, 4)
    blend = space.update(_blended, 2) if lanczos.is_preconditioned else None
    last, older = space.zeros(), space.zeros()
    # `far` and `above` are what the earlier rotations leave above the diagonal of the next column.
    remaining, cosine, sine, far, above, size = lanczos.beta, 1.0, 0.0, 0.0, 0.0, 0.0
    flat = space.eps**0.25
    while True:
        alpha, beta = lanczos.step(), lanczos.beta
        near, diagonal = cosine * above + sine * alpha, cosine * alpha - sine * above
        size = max(size, math.hypot(alpha, beta))
        if (pivot := math.hypot(diagonal, beta)) <= 8 * space.eps * size:
            raise Halt("stagnation")  # the matrix is singular, and the residual is the least there is
        next_far, above = sine * beta, cosine * beta
        # This is |A r| / |r|. As it vanishes, so does all that can be gained, and soon x blows up.
        if (slope := math.hypot(diagonal, above) / size) < flat:
            flat = slope / 10
            run.keep()
        cosine, sine = diagonal / divisor(pivot), beta / pivot
        length, remaining = cosine * remaining, -sine * remaining
        old, new = run.advance()
        step(1 / pivot, near, far, length, lanczos.z, last, older, old, older, new)
        last, older, far = older, last, next_far
        if blend is None:
            yield abs(remaining)
        else:  # `remaining` is in the norm of M
            blend(sine * sine, -length / pivot, r, lanczos.t, r)
            yield space.norm(r)
