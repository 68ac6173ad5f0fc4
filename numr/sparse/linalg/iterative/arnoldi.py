"""The restarted cycles of GMRES and LGMRES, which minimise the residual after `M` is applied to it."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from operator import mul
from typing import Any, NamedTuple

from numr.core.array import Array
from numr.sparse.linalg.iterative.basis import Basis
from numr.sparse.linalg.iterative.result import Reason
from numr.sparse.linalg.iterative.system import System

#: So many cycles in a row that gain nothing are stagnation.
_MOST_IDLE_CYCLES = 3
_CHANCE = 0.1


class Extra(NamedTuple):
    """A direction to search besides the Krylov ones, and its product with `M @ A` if that is known."""

    direction: Array
    image: Array | None


class _LeastSquares:
    """The small problem `min |e1 - H y|`, made triangular by a rotation for each column of `H`."""

    def __init__(self) -> None:
        self._rotations: list[tuple[Any, Any, float]] = []
        self._columns: list[list[Any]] = []
        self._right: list[Any] = []
        #: What is left of `e1`. It is real, since the sines are.
        self.remaining = 1.0

    def add(self, column: list[Any], below: float, negligible: float) -> bool:
        """Add a column, unless it depends on the others."""
        carry = column[0]
        for row, (cosine, conjugate, sine) in enumerate(self._rotations):
            entry = column[row + 1]
            column[row], carry = conjugate * carry + sine * entry, cosine * entry - sine * carry
        if (pivot := math.hypot(carry.real, carry.imag, below)) <= negligible:
            return False
        cosine, sine, column[-1] = carry / pivot, below / pivot, pivot
        self._rotations.append((cosine, cosine.conjugate(), sine))
        self._columns.append(column)
        self._right.append(cosine.conjugate() * self.remaining)
        self.remaining *= -sine
        return True

    def solution(self) -> list[Any]:
        columns, weights = self._columns, list(self._right)
        for row in reversed(range(len(weights))):
            known = sum(map(mul, [column[row] for column in columns[row + 1 :]], weights[row + 1 :]))
            weights[row] = (weights[row] - known) / columns[row][row]
        return weights


class Cycles:
    """`x` is the latest iterate, which with `M` need not be the best."""

    def __init__(self, system: System, size: int) -> None:
        space = self._space = system.space
        self._system, self._precondition = system, system.preconditioner()
        self._basis, self._work = Basis(space, min(size, system.order) + 1), space.empty()
        self.x, self._change = system.x.copy(), space.empty()
        self._norm, self._least_start, self._idle_cycles = system.least, math.inf, 0
        #: A bound on how far the basis is from orthonormal.
        self._loss = 0.0
        #: The norm that the last cycle should have left.
        self._promised = math.inf

    def multiply(self, x: Array, out: Array) -> None:
        """Write `M @ A @ x`."""
        if self._precondition is None:
            self._system.multiply(x, out)
        else:
            self._system.multiply(x, self._work)
            self._precondition(self._work, out)

    def keep_change(self, out: Array) -> bool:
        """Write the direction in which the last cycle moved `x`, unless it has none."""
        if moved := 0 < (size := self._space.norm(self._change)) < math.inf:
            self._space.normalise(self._change, size, out)
        return moved

    def run(
        self, plan: Iterable[Extra | None], on_step: Callable[[float], object] | None = None
    ) -> Reason | None:
        """Do one cycle, with a step for each item of the plan. None stands for a Krylov direction.

        `on_step` is given the norm that is minimised. Return None if another cycle is worth trying.
        """
        system, first = self._system, self._basis.vectors[0]
        (self._precondition or self._space.copy)(system.residual, first)
        start = self._space.norm(first)
        if not 0 < start < math.inf:
            return "breakdown" if start == 0 else "nan"
        # Where rounding undoes what a cycle promised, the residual wanders, and a small gain is mere chance.
        least_gain = _CHANCE if self._promised < _CHANCE * start else self._space.eps ** (2 / 3)
        gains = start < (1 - least_gain) * self._least_start
        self._idle_cycles, self._least_start = (
            0 if gains else self._idle_cycles + 1,
            min(start, self._least_start),
        )
        if self._idle_cycles == _MOST_IDLE_CYCLES:
            return "stagnation"
        self._space.normalise(first, start, first)
        reason = self._minimise(plan, start, on_step)
        if system.is_solved:
            return "converged"
        return reason if math.isfinite(self._norm) else "nan"

    def _minimise(
        self, plan: Iterable[Extra | None], start: float, on_step: Callable[[float], object] | None
    ) -> Reason | None:
        system, vectors, eps = self._system, self._basis.vectors, self._space.eps
        problem, self._loss = _LeastSquares(), 0.0
        sources: list[int | Array] = []
        # The estimate of the true residual is `ratio` times the share that remains.
        ratio, latest, measured = self._norm, 0, 0
        reason: Reason | None = None
        for extra in plan:
            count = len(sources) + 1
            self._multiply_next(vectors[latest], extra, vectors[count])
            column, below, size = self._orthogonalise(count)
            if not size < math.inf:
                reason = "nan"
                break
            if not problem.add(column, below, 4 * eps * size):
                if extra is None:
                    break
                continue
            sources.append(latest if extra is None else extra.direction)
            latest, share = count if extra is None else latest, abs(problem.remaining)
            system.history.note(ratio * share, system.goal)
            if on_step is not None:
                on_step(start * share)
            if share <= eps or count + 1 == len(vectors):
                break
            if ratio * share <= system.target:
                before, measured = self._norm, count
                self._measure(problem, sources, start)
                if system.is_solved or self._precondition is None or not self._norm < before:
                    break
                # M weighs the residual unevenly. The basis is still good, so the cycle goes on.
                ratio = self._norm / share
        if not sources:
            return reason or "breakdown"
        if measured != len(sources):
            self._measure(problem, sources, start)
        self._space.copy(system.trial, self.x)
        self._promised = start * abs(problem.remaining)
        return reason or ("stagnation" if abs(problem.remaining) >= 1 - eps else None)

    def _multiply_next(self, latest: Array, extra: Extra | None, out: Array) -> None:
        if extra is None or extra.image is None:
            self.multiply(latest if extra is None else extra.direction, out)
        else:
            self._space.copy(extra.image, out)

    def _orthogonalise(self, count: int) -> tuple[list[Any], float, float]:
        """Make vector `count` orthonormal to those before. Return its parts, what was left, and its norm.

        One pass of Gram-Schmidt magnifies the loss of orthogonality by as much as it shrinks the vector. A
        second is made only when that bound grows large, and it measures what the loss really was.
        """
        loss, tolerated = self._loss + self._space.eps, math.sqrt(self._space.eps) / 100
        whole, left, shed, passes = self._basis.orthonormalise(count, loss / tolerated)
        if left:
            self._loss = loss * math.hypot(1, shed / left) if passes == 1 else shed / left
        return self._basis.parts[:count].tolist(), left, whole

    def _measure(self, problem: _LeastSquares, sources: list[int | Array], start: float) -> None:
        system, space = self._system, self._space
        weights, extras = [0.0] * len(sources), []
        for source, weight in zip(sources, problem.solution(), strict=True):
            if isinstance(source, int):
                weights[source] = weight
            else:
                extras.append((weight, source))
        self._basis.combine(weights, self._change)
        for weight, direction in extras:
            space.add(weight, self._change, direction, self._change)
        space.add(start, self.x, self._change, system.trial)
        self._norm = system.measure(system.trial)
        if math.isfinite(self._norm):
            system.history.correct(self._norm, system.goal)
