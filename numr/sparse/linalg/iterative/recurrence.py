"""Running a short recurrence, whose own idea of the residual drifts away from the truth.

A run solves for a correction, from a true residual scaled to about 1. When it claims to have arrived, or has
drifted, the true residual is measured, and if that is not good enough another run starts from it.
"""

from __future__ import annotations

import cmath
import math
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

from numr import ops
from numr.core.array import Array
from numr.sparse.linalg.iterative.arguments import as_count
from numr.sparse.linalg.iterative.result import IterativeResult, Reason
from numr.sparse.linalg.iterative.space import Term
from numr.sparse.linalg.iterative.system import System

#: Every so many iterations, one more product checks the recurrence.
_AUDIT_PERIOD = 64
#: A run is weak if it leaves more than this share of the residual, and so many in a row are stagnation.
_WEAK_SHARE, _MOST_WEAK_RUNS = 0.75, 3


class Halt(Exception):
    """A recurrence cannot go on."""

    def __init__(self, reason: Reason) -> None:
        self.reason = reason


def divisor(number: Any) -> Any:
    """Return a number by which a recurrence is about to divide, or halt."""
    if not cmath.isfinite(number):
        raise Halt("nan")
    if number == 0:
        raise Halt("breakdown")
    return number


def stepped(length: Term, x: Term, direction: Term, residual: Term, image: Term) -> tuple[Term, Term]:
    """The formula of a step along a direction, whose `image` is its product with the matrix."""
    return x + length * direction, residual - length * image


class Run:
    """What a recurrence sees: a `residual` that it may overwrite, and a correction that starts at zero."""

    def __init__(self, system: System, steps: Steps, limit: int, ends_on_last: bool) -> None:
        self._system, self._steps, self._limit, self._ends_on_last = system, steps, limit, ends_on_last
        self._base, self.residual = system.space.empty(), system.space.empty()
        self._current, self._spare = system.space.zeros(), system.space.empty()
        self._best, self._unit = self._current, 1.0
        #: The run ends when the recurrence's norm of `residual` falls to this.
        self.aim = 0.0

    def advance(self) -> tuple[Array, Array]:
        """Return the correction, and where the next one goes. Two vectors keep the best without copying."""
        old = self._current
        if old is self._best:
            self._current, self._spare = self._spare, old
        return old, self._current

    def keep(self) -> None:
        """Measure the best iterate now, since the later ones may only seem better."""
        self._measure(self._best)

    def iterate(self) -> Reason:
        system, weak_runs, goal = self._system, 0, self._system.target
        while True:
            before = system.least
            reason = self._run(goal)
            if system.is_solved:
                return "converged"
            if reason or system.history.iterations >= self._limit:
                return reason or "maxiter"
            weak_runs = weak_runs + 1 if system.least > _WEAK_SHARE * before else 0
            if system.least == before or weak_runs == _MOST_WEAK_RUNS:
                return "stagnation"
            # The next run leaves some of the tolerance for rounding.
            goal = system.target / 2
            system.measure(system.x)
            self._current[...] = 0

    def _run(self, goal: float) -> Reason | None:
        """Return None if a fresh run might get further."""
        system, space = self._system, self._system.space
        unit = self._unit = space.unit_near(start := system.least)
        space.copy(system.x, self._base)
        space.scale(1 / unit, system.residual, self.residual)
        rounding = min(space.eps * max(start, system.b_norm), start / 4)
        self._best, self.aim = self._current, max(goal, rounding) / unit
        try:
            reason = self._follow(start / unit)
        except Halt as halt:
            reason = halt.reason
        insists = self._ends_on_last and reason == "maxiter"
        chosen = self._current if insists else self._best
        norm = self._measure(chosen, insists)
        if not math.isfinite(norm):
            return "nan"
        if chosen is self._current and reason in (None, "maxiter"):
            system.history.correct(norm, system.goal)
        return reason

    def _follow(self, start: float) -> Reason | None:
        system, unit, aim, eps = self._system, self._unit, self.aim, self._system.space.eps
        note, goal, callback = system.history.note, system.goal, system.callback
        least = audited = previous = start
        # On a plateau the later iterates only gather rounding.
        better = 1 - math.sqrt(eps)
        allowed = self._limit - system.history.iterations
        for count, estimate in enumerate(self._estimates(), 1):
            if not estimate < math.inf:
                return "nan"
            note(estimate * unit, goal)
            if estimate < better * least or estimate <= aim:
                self._best, least = self._current, estimate
            if callback is not None:
                system.space.add(unit, self._base, self._current, x := ops.empty_like(self._base))
                callback(x)
            if estimate <= aim:
                return None
            if estimate * eps > start:  # its rounding alone now exceeds the first residual
                return "divergence"
            if count == allowed:
                return "maxiter"
            if count % _AUDIT_PERIOD == 0:
                if abs(estimate - previous) <= 4 * eps * estimate:
                    return "stagnation"
                if least < audited and not self._measure(self._best) <= 2 * least * unit:
                    return None
                audited, previous = least, estimate
        return None

    def _estimates(self) -> Iterator[float]:
        """A breakdown is an accident of the start vector, so only one at the very start is final."""
        while True:
            before = self._system.history.iterations
            try:
                yield from self._steps(self._system, self)
                return
            except Halt as halt:
                if halt.reason != "breakdown" or self._system.history.iterations == before:
                    raise

    def _measure(self, correction: Array, insists: bool = False) -> float:
        system = self._system
        system.space.add(self._unit, self._base, correction, system.trial)
        return system.measure(system.trial, insists)


#: Does one iteration for each norm of the residual that it yields, or raises `Halt`.
Steps: TypeAlias = Callable[[System, Run], Iterator[float]]


def solve(system: System, steps: Steps, maxiter: Any, ends_on_last: bool = False) -> IterativeResult:
    """With `ends_on_last`, running out of iterations returns the last iterate, and not the best."""
    limit = as_count(system.name, "maxiter", maxiter, 10 * system.order)
    return system.solve(lambda: Run(system, steps, limit, ends_on_last).iterate(), limit)
